"""Translates a snippet's indentation into its file's."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from attrs import evolve, frozen

from onyx_chat._merge.lines import Line

# The file's line and the snippet's copy of it, for each line that a block repeats.
Repeated = Sequence[tuple[Line, Line]]
_STEPS = ("\t", "    ", "  ", "   ")
_NEAR = 3


@frozen
class Reindent:
    """Swaps one step of indentation for another, then moves the margin."""

    step: str
    file_step: str
    added: str = ""
    removed: int = 0

    def __call__(self, line: Line) -> str:
        return self.added + line.indent.replace(self.step, self.file_step)[self.removed :]

    def aligning(self, old: Line, new: Line) -> "Reindent":
        """With the margin that puts the snippet's line where the file's is."""
        shift = len(old.indent) - len(new.indent.replace(self.step, self.file_step))
        return evolve(self, added=old.indent[: max(shift, 0)], removed=max(-shift, 0))


def translation(
    file: Sequence[Line], snippet: Sequence[Line], blocks: Sequence[Repeated]
) -> Reindent:
    """The translation under which most repeated lines keep their indentation."""
    step = _step(snippet)
    file_step = _step(file) or step or "    "
    unchanged = Reindent(file_step, file_step)
    if step == file_step:
        return unchanged

    # Only neighbours count: a body that is wrapped in a new block moves as a whole.
    neighbours = [
        (above, below)
        for block in blocks
        for above, below in pairwise(block)
        if below[0].number - above[0].number == below[1].number - above[1].number <= _NEAR
        and above[0].indent != below[0].indent
    ]
    firsts = [block[0] for block in blocks if block]

    def agreement(way: Reindent) -> tuple[int, int]:
        rises = sum(way.aligning(*above)(new) == old.indent for above, (old, new) in neighbours)
        return rises, sum(way(new) == old.indent for old, new in firsts)

    likely = Reindent(step or file_step, file_step)
    others = [Reindent(a, b) for a in ([step] if step else _STEPS) for b in (file_step, *_STEPS)]
    return max(dict.fromkeys([likely, unchanged, *others]), key=agreement)


def _step(lines: Sequence[Line]) -> str | None:
    """The usual rise in indentation from one line to the next."""
    starts = Counter(line.indent[:1] for line in lines if line.depth > 1)
    if starts["\t"] > starts[" "]:
        return "\t"
    opened = [pair for pair in pairwise(lines) if pair[0].key.endswith((":", "{"))]
    rises = Counter(below.indent[len(above.indent) :] for above, below in opened or pairwise(lines))
    return next((rise for rise, _ in rises.most_common() if rise in _STEPS), None)
