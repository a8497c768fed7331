"""Drafts and earlier completions. Typing along one, or deleting back into one, needs no model."""

import threading
from collections import deque

from attrs import evolve, frozen

from onyx_fim._ghost import Ghost
from onyx_fim._window import closers_at
from onyx_kernel import Buffer

_MOST = 32
_BEFORE, _AFTER = 2000, 200


@frozen
class _Entry:
    path: str
    start: int
    before: str
    after: str
    ghost: Ghost

    def rest(self, buffer: Buffer) -> Ghost | None:
        text, cursor, whole = buffer.text, buffer.cursor, self.ghost.text
        if buffer.path != self.path or not 0 <= cursor - self.start <= 2 * len(whole):
            return None
        typed = text[self.start : cursor].replace("\r\n", "\n")
        if not (whole.startswith(typed) and text.endswith(self.before, 0, self.start)):
            return None
        rest = evolve(self.ghost, text=whole[len(typed) :])
        if whole and not rest.text.strip():
            return None
        for end in (cursor + count for count in closers_at(text, cursor)):
            if text[end : end + _AFTER] == self.after:
                return _before_closers(rest, text[cursor:end])
        return None


def _before_closers(rest: Ghost, closers: str) -> Ghost | None:
    """An editor closes brackets and quotes by itself, so the completion must no longer do it."""
    if not closers:
        return rest
    line = rest.text.partition("\n")[0].removesuffix(";")
    return Ghost(line.removesuffix(closers), True) if line.endswith(closers) else None


class Remembered:
    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque(maxlen=_MOST)
        self._lock = threading.RLock()

    def add(self, buffer: Buffer, ghost: Ghost) -> None:
        """Empty text records that the model had nothing to say there."""
        cursor = buffer.cursor
        before = buffer.text[max(0, cursor - _BEFORE) : cursor]
        after = buffer.text[cursor : cursor + _AFTER]
        with self._lock:
            self.forget(buffer)
            self._entries.appendleft(_Entry(buffer.path, cursor, before, after, ghost))

    def rest(self, buffer: Buffer) -> Ghost | None:
        """What is left to insert of the newest completion that fits, if any does."""
        with self._lock:
            return next(filter(None, (entry.rest(buffer) for entry in self._entries)), None)

    def forget(self, buffer: Buffer) -> None:
        with self._lock:
            kept = (entry for entry in self._entries if entry.rest(buffer) is None)
            self._entries = deque(kept, maxlen=_MOST)
