"""The last twenty edits. Keystrokes within a few lines of one another are one edit."""

import re
from collections import deque
from collections.abc import Callable

from attrs import evolve, frozen

from onyx_kernel import plain
from onyx_zeta._change import Change, difference, line_end, line_start

RING_SIZE = 20
_MERGED_LINES = 8
_CONTEXT_LINES = 3
_LONGEST_BURST = 1500
_LONGEST_EDIT = 8000
_LONGEST_KEY = 16_000
_KEY_EDGE = re.compile(r"(BEGIN|END) [A-Z0-9 ]{0,32}PRIVATE KEY")


@frozen
class Edit:
    """Whole lines, from number `line` on, with a few unchanged ones on each side."""

    path: str
    line: int
    old: str
    new: str
    was_accepted: bool = False


@frozen
class _Burst:
    """The newest edit, which may still grow. It alone holds whole texts."""

    path: str
    old: str
    new: str
    was_accepted: bool

    def takes(self, path: str, old: str, change: Change) -> bool:
        if self.was_accepted or path != self.path or old != self.new:
            return False
        span = difference(self.old, self.new)
        return (
            max(span.old_end, span.new_end, change.new_end) - span.start <= _LONGEST_BURST
            and change.old_end >= line_start(old, span.start, _MERGED_LINES)
            and change.start <= line_end(old, span.new_end, _MERGED_LINES)
        )

    def edits(self) -> list[Edit]:
        """Itself, unless it came to nothing, is too long for any prompt, or is inside a key."""
        span = difference(self.old, self.new)
        start = line_start(self.new, span.start, _CONTEXT_LINES)
        end = line_end(self.new, span.new_end, _CONTEXT_LINES)
        old_end = end + len(self.old) - len(self.new)
        if max(end, old_end) - start > _LONGEST_EDIT or _is_in_key(self.new, start):
            return []
        old, new = plain(self.old[start:old_end]), plain(self.new[start:end])
        line = self.new.count("\n", 0, start) + 1
        return [Edit(self.path, line, old, new, self.was_accepted)] if old != new else []


def _is_in_key(text: str, offset: int) -> bool:
    """Without its first line, no guard could know the rows of a private key."""
    before = _KEY_EDGE.findall(text, max(0, offset - _LONGEST_KEY), offset)
    after = _KEY_EDGE.findall(text, offset, offset + _LONGEST_KEY)
    return before[-1:] + after[:1] == ["BEGIN", "END"]


class Ring:
    def __init__(self) -> None:
        self._closed: deque[Edit] = deque(maxlen=RING_SIZE)
        self._burst: _Burst | None = None

    def add(self, path: str, old: str, new: str, change: Change, *, was_accepted: bool) -> None:
        if self._burst and not was_accepted and self._burst.takes(path, old, change):
            self._burst = evolve(self._burst, new=new)
        else:
            self._closed += self._burst.edits() if self._burst else []
            self._burst = _Burst(path, old, new, was_accepted)

    def edits(self) -> list[Edit]:
        """Oldest first."""
        return [*self._closed, *(self._burst.edits() if self._burst else [])][-RING_SIZE:]

    def before_last_edit(self, path: str, text: str) -> str:
        """`text` without the newest edit, if that is what made it."""
        burst = self._burst
        return burst.old if burst and (burst.path, burst.new) == (path, text) else text

    def keep(self, is_wanted: Callable[[str], bool]) -> None:
        """Forget the edits of every other path."""
        self._closed = deque((e for e in self._closed if is_wanted(e.path)), maxlen=RING_SIZE)
        if self._burst and not is_wanted(self._burst.path):
            self._burst = None
