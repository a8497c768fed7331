"""Shortens a passage to the lines that match a question best. Pure."""

from collections.abc import Mapping

from attrs import evolve

from onyx_kernel import Passage
from onyx_rag._text.terms import terms

_REPEAT_WEIGHT = 0.1


def snippet(passage: Passage, weights: Mapping[int, float], characters: int) -> Passage:
    """Whole lines, at least one. `weights` are those of the question's terms."""
    if len(passage.text) <= characters:
        return passage
    lines = passage.text.split("\n")
    held = [weights.keys() & terms(line).keys() for line in lines]

    def window(start: int) -> range:
        stop, size = start + 1, len(lines[start])
        while stop < len(lines) and (size := size + len(lines[stop]) + 1) <= characters:
            stop += 1
        return range(start, stop)

    def merit(rows: range) -> tuple[float, bool]:
        found = [term for row in rows for term in held[row]]
        weight = sum(map(weights.__getitem__, {*found}))
        repeats = _REPEAT_WEIGHT * sum(map(weights.__getitem__, found))
        opens_a_paragraph = not (rows.start and lines[rows.start - 1].strip())
        return weight + repeats, opens_a_paragraph

    best = max((window(row) for row, line in enumerate(lines) if line.strip()), key=merit)
    text = "\n".join(lines[best.start : best.stop]).rstrip("\n")
    first = passage.start_line + best.start
    return evolve(passage, start_line=first, end_line=first + text.count("\n"), text=text)
