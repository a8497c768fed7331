"""Pairs the equal lines of two texts: a patience diff, as difflib is cubic on repeated lines."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

Pair = tuple[int, int]
_MAX_PASSES = 8


def pairs(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Positions in `old` and `new` of the lines that they share, in order."""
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
