"""Looks up where runs of lines and definitions occur in a file."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from attrs import frozen

from onyx_chat._merge.lines import Line, keys
from onyx_chat._merge.outline import Definition, assignments, definitions


@frozen
class Anchor:
    """The longest run of a block's first or last lines that the file holds."""

    start: int
    end: int
    unique: bool

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def firm(self) -> bool:
        """One line can be unique by chance."""
        return self.unique and self.size > 1


class File:
    """A file's solid lines, spelt one character a line so that `str.find` can search them."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.everywhere = range(len(lines))
        self.definitions = definitions(lines)
        self.assignments = assignments(lines)
        self._letters = {key: chr(at + 1) for at, key in enumerate(keys(lines))}
        self._text = self._spelt(lines)
        self._named = defaultdict(list)
        for found in {d.header: d for d in [*self.assignments, *self.definitions]}.values():
            self._named[found.name].append(found)
        self._headed = defaultdict(list)
        for found in definitions(lines, nested=True):
            self._headed[lines[found.header].key].append(found)

    def head(self, block: Sequence[Line], within: range) -> Anchor:
        return self._longest(self._spelt(block), within, from_end=False)

    def tail(self, block: Sequence[Line], within: range) -> Anchor:
        return self._longest(self._spelt(block), within, from_end=True)

    def holds(self, block: Sequence[Line]) -> bool:
        return self._spelt(block) in self._text

    def knows(self, line: Line) -> bool:
        return line.key in self._letters

    def namesakes(self, name: str, within: range | None = None) -> list[Definition]:
        named = self._named.get(name, [])
        return named if within is None else [found for found in named if found.header in within]

    def twin(self, name: str, header: Line, within: range) -> Definition | None:
        """The file's own version of a definition: the only one of that name, or that header."""
        twins = self.namesakes(name, within)
        if len(twins) != 1:
            twins = [twin for twin in self._headed.get(header.key, []) if twin.header in within]
        return twins[0] if len(twins) == 1 else None

    def around(self, at: int) -> list[Definition]:
        """The definitions that a line is part of, outermost first."""
        return [found for found in self.definitions if found.start <= at < found.end]

    def _spelt(self, lines: Sequence[Line]) -> str:
        return "".join(self._letters.get(line.key, "\0") for line in lines)

    def _longest(self, block: str, within: range, from_end: bool) -> Anchor:
        text = self._text[within.start : within.stop]

        def run(size: int) -> str:
            return block[len(block) - size :] if from_end else block[:size]

        size = bisect_left(range(1, len(block) + 1), True, key=lambda n: run(n) not in text)
        at = text.find(run(size))
        unique = size > 0 and text.find(run(size), at + 1) < 0
        return Anchor(within.start + at, within.start + at + size, unique)
