"""The part of a buffer that the model reads.

An engine keeps what it has read only up to the first change. So the window's edges stay where
they are for as long as they can: moving its start by one line would have all of it read again.
"""

import re

from attrs import evolve, frozen

from onyx_fim._templates import Gap

_MOST_GROWTH = 3
_LEAST_SHARE = 0.5
_SUFFIX_SHARE = 0.4
_LANDMARK = 80
_AUTO_CLOSED = re.compile(r"""[)\]}"'`]{0,8}""")


@frozen
class Window:
    """`gap` starts at this offset of the buffer, and is exactly the buffer's text."""

    start: int
    gap: Gap
    size: int
    closers: int = 0
    """How many the editor has added after the cursor. They would change the suffix at each
    bracket, so they are left out, and the model writes them itself."""

    @property
    def cursor(self) -> int:
        return self.start + len(self.gap.prefix) + len(self.gap.typed)

    @property
    def end(self) -> int:
        return self.cursor + self.closers + len(self.gap.suffix)

    def starts_like(self, other: "Window | None") -> bool:
        return other is not None and self.gap.prefix[:_LANDMARK] == other.gap.prefix[:_LANDMARK]


def place(text: str, cursor: int, size: int, earlier: Window | None = None) -> Window:
    """A window with nearly `size` characters before the cursor, as like `earlier` as may be."""
    if earlier and (window := _typed_in(text, cursor, earlier)):
        return window
    start = _kept_start(text, cursor, size, earlier)
    if start is None:
        start = _fresh_start(text, cursor, size)
    return Window(start, Gap(text[start:cursor], "", _suffix(text, cursor, size)), size)


def closers_at(text: str, cursor: int) -> range:
    """How many characters after the cursor an editor may have added, to close what was typed."""
    closers = _AUTO_CLOSED.match(text, cursor)
    return range(len(closers[0]) + 1 if closers else 1)


def _kept_start(text: str, cursor: int, size: int, earlier: Window | None) -> int | None:
    if earlier is None or cursor - earlier.cursor > size:  # A fresh start is less to read.
        return None
    lowest = max(0, cursor - size * _MOST_GROWTH)
    landmark = earlier.gap.prefix[:_LANDMARK]
    start = earlier.start
    if not text.startswith(landmark, start):  # An edit above the window has shifted it.
        start = text.rfind(landmark, lowest, cursor)
    highest = max(0, cursor - size * _LEAST_SHARE)
    return start if lowest <= start <= highest else None


def _typed_in(text: str, cursor: int, earlier: Window) -> Window | None:
    """`earlier`, if the user has only typed in its gap."""
    start, gap = _kept_start(text, cursor, earlier.size, earlier), earlier.gap
    if start is None or not text.startswith(gap.prefix, start, cursor):
        return None
    for closers in closers_at(text, cursor):
        if text.startswith(gap.suffix, cursor + closers) and (
            gap.suffix or cursor + closers == len(text)
        ):
            typed = text[start + len(gap.prefix) : cursor]
            return Window(start, evolve(gap, typed=typed), earlier.size, closers)
    return None


def _fresh_start(text: str, cursor: int, size: int) -> int:
    """The start of a line, and of a paragraph if one is near."""
    ideal = cursor - size
    if ideal <= 0:
        return 0
    for ending in ("\n\n", "\n\r\n", "\n", " "):
        if (found := text.find(ending, ideal, ideal + size // 4)) >= 0:
            return found + len(ending)
    return ideal


def _suffix(text: str, cursor: int, size: int) -> str:
    end = cursor + int(size * _SUFFIX_SHARE)
    if end < len(text):
        end = text.rfind("\n", (cursor + end) // 2, end) + 1 or end
    return text[cursor:end]
