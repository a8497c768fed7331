"""The difference between two texts, line by line."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from attrs import frozen

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_LONGEST_SEARCH = 1000  # difflib is quadratic or worse, so a longer stretch counts as one edit.


@frozen(order=True)
class Edit:
    """Puts `lines` in place of the old lines from `start` up to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]


def lines_of(text: str | None) -> list[str]:
    """With their ends. Unlike `str.splitlines`, a form feed ends no line."""
    return _LINE.findall(text or "")


def edits_between(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    edits: list[Edit] = []
    i = j = 0
    for next_i, next_j in [*_landmarks(old, new), (len(old), len(new))]:
        edits += _edits_in_stretch(old[i:next_i], new[j:next_j], i)
        i, j = next_i + 1, next_j + 1
    return edits


def edited(old: Sequence[str], edits: Iterable[Edit]) -> str:
    """`edits` must be in order, and must not overlap."""
    lines: list[str] = []
    position = 0
    for edit in edits:
        lines += [*old[position : edit.start], *edit.lines]
        position = edit.end
    return "".join([*lines, *old[position:]])


def _landmarks(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest series of lines that each text has once, in the same order: a patience diff."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    tails: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(tails, pair[1], key=lambda tail: tail[1])
        previous[pair] = tails[length - 1] if length else None
        tails[length : length + 1] = [pair]
    series = tails[-1:]
    while series and (earlier := previous[series[-1]]):
        series.append(earlier)
    return series[::-1]


def _edits_in_stretch(old: Sequence[str], new: Sequence[str], offset: int) -> Iterator[Edit]:
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    old, new, offset = old[head : len(old) - tail], new[head : len(new) - tail], offset + head
    if max(len(old), len(new)) > _LONGEST_SEARCH:
        yield Edit(offset, offset + len(old), tuple(new))
    elif old or new:
        for tag, i, end_i, j, end_j in SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                yield Edit(offset + i, offset + end_i, tuple(new[j:end_j]))


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
