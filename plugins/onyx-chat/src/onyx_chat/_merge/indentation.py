"""Translates a snippet's indentation into its file's."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from attrs import frozen

from onyx_chat._merge.lines import Line

# The file's line and the snippet's copy of it, for each line that a block repeats.
Evidence = Sequence[tuple[Line, Line]]
_USUAL = ("\t", "  ", "   ", "    ")


@frozen
class Reindent:
    """Swap one step of indentation for another, then move the margin."""

    step: str
    file_step: str
    margin: str = ""
    file_margin: str = ""

    def __call__(self, line: Line) -> str:
        indent = line.indent.replace(self.step, self.file_step)
        shift = len(self.file_margin) - len(self.margin)
        return self.file_margin[:shift] + indent if shift >= 0 else indent[-shift:]

    def fitted(self, evidence: Evidence) -> "Reindent":
        """With the margin at which a block's first repeated line stays where it is."""
        for old, new in evidence[:1]:
            margin = new.indent.replace(self.step, self.file_step)
            return Reindent(self.step, self.file_step, margin, old.indent)
        return self


def choose(file: Sequence[Line], snippet: Sequence[Line], blocks: Sequence[Evidence]) -> Reindent:
    """The translation under which most repeated lines keep their indentation."""
    step, file_step = _step(snippet), _step(file)
    file_step = file_step or step or "    "
    if step == file_step:
        return Reindent(step, step)
    likely = [Reindent(step, file_step)] if step else []
    others = [Reindent(a, b) for a in ([step] if step else _USUAL) for b in (file_step, *_USUAL)]

    def agreement(way: Reindent) -> tuple[int, int]:
        fitted = [(way.fitted(block), block) for block in blocks]
        moved = sum(fit(new) == old.indent for fit, block in fitted for old, new in block)
        return moved, sum(way(new) == old.indent for block in blocks for old, new in block)

    return max([*likely, Reindent(file_step, file_step), *others], key=agreement)


def _step(lines: Sequence[Line]) -> str | None:
    """The usual rise in indentation from one line to the next."""
    if sum(line.indent[:1] == "\t" for line in lines) > sum(
        line.indent[:2] == "  " for line in lines
    ):
        return "\t"
    rises = Counter(
        b.indent[len(a.indent) :]
        for a, b in pairwise(lines)
        if a.key.endswith(tuple(":{([>)")) or a.key[-1].isalnum()
    )
    return next((rise for rise, _ in rises.most_common() if rise in _USUAL), None)
