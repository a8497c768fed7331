"""Finds the lines that two texts share, or nearly share."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from onyx_chat._merge.lines import Line

Pair = tuple[int, int]
_MAX_PASSES = 8
_WORD = re.compile(r"\w+")
_INTRODUCERS = {"import", "from", "include", "use", "def", "self", "this", "const", "let", "var"}


def pairs(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Positions in `old` and `new` of the lines that they share, in order.

    This is a patience diff, since difflib's time is quadratic or worse on repeated lines.
    """
    return sorted(_pairs(old, new, range(len(old)), range(len(new)), _MAX_PASSES))


def _pairs(
    old: Sequence[str], new: Sequence[str], a: range, b: range, passes: int
) -> Iterator[Pair]:
    while a and b and old[a[0]] == new[b[0]]:
        yield a[0], b[0]
        a, b = a[1:], b[1:]
    while a and b and old[a[-1]] == new[b[-1]]:
        yield a[-1], b[-1]
        a, b = a[:-1], b[:-1]
    if not (a and b and passes):
        return
    here, there = _places(old, a), _places(new, b)
    shared = [(here[line], there[line]) for line in here if line in there]
    unique = [(xs[0], ys[0]) for xs, ys in shared if len(xs) == len(ys) == 1]
    pins = _longest_rising(unique or sorted(p for s in shared for p in zip(*s, strict=False)))
    yield from pins
    x, y = a.start, b.start
    for next_x, next_y in [*pins, (a.stop, b.stop)] if pins else []:
        yield from _pairs(old, new, range(x, next_x), range(y, next_y), passes - 1)
        x, y = next_x + 1, next_y + 1


def _places(lines: Sequence[str], within: range) -> dict[str, list[int]]:
    places = defaultdict(list)
    for at in within:
        places[lines[at]].append(at)
    return places


def _longest_rising(candidates: Sequence[Pair]) -> list[Pair]:
    tops: list[Pair] = []
    below: dict[Pair, Pair | None] = {}
    for pair in candidates:
        pile = bisect_left(tops, pair[1], key=lambda top: top[1])
        below[pair] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [pair]
    chain = tops[-1:]
    while chain and (previous := below[chain[-1]]):
        chain.append(previous)
    return chain[::-1]


def alike(new: Sequence[Line], old: Sequence[Line]) -> bool:
    """Whether any of a few new lines could be a changed copy of one of a few old ones."""
    ours, theirs = ([_WORD.findall(x.key[:200]) for x in _both_ends(side)] for side in (new, old))
    return any(_resembles(a, b) for a in ours for b in theirs if a and b)


def _both_ends(lines: Sequence[Line]) -> list[Line]:
    return [*lines[:8], *lines[8:][-8:]]


def _resembles(a: list[str], b: list[str]) -> bool:
    subject = 2 if a[0] in _INTRODUCERS else 1
    shared = len(set(a) & set(b))
    return a[:subject] == b[:subject] or shared > max(len(set(a)), len(set(b))) / 2
