"""A buffer's text, and the protocol's positions in it. Pure.

pygls's own document splits the whole text at each use, and at form feeds too, as no editor does.
"""

from typing import Self

from attrs import evolve, frozen
from lsprotocol.types import Position, Range

from onyx_kernel import decode, plain

CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
"""For each position encoding, its codec and the bytes in a unit."""


@frozen
class Text:
    string: str
    encoding: str = "utf-16"
    _landmark: tuple[int, int] = (0, 0)
    """The number and offset of the line last edited. Lines are counted from there."""

    def offset(self, position: Position) -> int:
        """Past a line's end is that end, and inside a character is its start."""
        start, end = self._line_start(position.line), len(self.string)
        if (line_end := self.string.find(self._line_end, start)) >= 0:
            end = line_end
        codec, unit = CODECS[self.encoding]
        line = self.string[start:end].encode(codec, "replace")
        if position.character * unit > len(line):
            return end - self.string.endswith("\r", start, end)
        return start + len(line[: position.character * unit].decode(codec, "ignore"))

    def position(self, offset: int) -> Position:
        (number, known), line_end = self._landmark, self._line_end
        number += self.string.count(line_end, known, offset)
        number -= self.string.count(line_end, offset, known)
        before = self.string[self.string.rfind(line_end, 0, offset) + 1 : offset]
        codec, unit = CODECS[self.encoding]
        return Position(number, len(before.encode(codec, "replace")) // unit)

    def range(self, start: int, end: int) -> Range:
        return Range(self.position(start), self.position(end))

    def edited(self, span: Range | None, new: str) -> tuple[Self, int]:
        """With `new` in place of `span`, or of everything; and where that leaves the cursor."""
        if span is None:
            end = difference(self.string, new)[2]
            return evolve(self, string=new, landmark=(0, 0)), end
        start, end = sorted((self.offset(span.start), self.offset(span.end)))
        string = f"{self.string[:start]}{new}{self.string[end:]}"
        line_start = self.string.rfind("\n", 0, start) + 1
        landmark = (self.position(start).line, line_start) if line_start else (0, 0)
        return evolve(self, string=string, landmark=landmark), start + len(new)

    @property
    def _line_end(self) -> str:
        """Editors take a bare carriage return for text, unless the file has no other line ends."""
        return "\n" if "\n" in self.string else "\r"

    def _line_start(self, wanted: int) -> int:
        (number, start), line_end = self._landmark, self._line_end
        for _ in range(number - wanted):
            start = self.string.rfind(line_end, 0, start - 1) + 1
        for _ in range(wanted - number):
            if not (start := self.string.find(line_end, start) + 1):
                return len(self.string)
        return start


def difference(old: str, new: str) -> tuple[int, int, int]:
    """Where the two begin to differ, and where that ends in each."""
    start = _shared_start(old, new)
    tail = _shared_start(old[start:][::-1], new[start:][::-1])
    return start, len(old) - tail, len(new) - tail


def changed_lines(old: str, new: str) -> tuple[int, int, str]:
    """The span of `old` to replace, and its replacement. Whole lines, so as never to split CRLF."""
    start, end, new_end = difference(old, new)
    start = old.rfind("\n", 0, start) + 1
    is_whole = old.endswith("\n", 0, end) and new.endswith("\n", 0, new_end)
    rest = 0 if is_whole else (old.find("\n", end) + 1 or len(old)) - end
    return start, end + rest, new[start : new_end + rest]


def is_garbled(shown: str, saved: bytes) -> bool:
    """Whether a buffer is only its file, misread as UTF-8 or with mixed line ends made the same.

    It then holds no unsaved work, and saving it would damage lines that nobody has edited.
    """
    is_mixed = 0 < saved.count(b"\r\n") < saved.count(b"\n")
    if not (is_mixed or "\ufffd" in shown):
        return False
    text = decode(saved)
    readings = plain(text), plain(saved.decode(errors="replace"))
    return shown != text and plain(shown) in readings


def _shared_start(first: str, second: str) -> int:
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        is_shared = first.startswith(second[low:middle], low)
        low, high = (middle, high) if is_shared else (low, middle - 1)
    return low
