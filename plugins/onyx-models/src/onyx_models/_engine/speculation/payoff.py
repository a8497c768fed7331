"""What guessing has cost and gained, and so how far to guess next. Pure."""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import accumulate
from operator import mul

BATCH_SIZES = (1, 2, 3, 4, 8, 12, 16, 24, 32, 48, 64)
_WORTHWHILE_GAIN = 1.05
_TIMINGS_KEPT = 5
_STEPS_REMEMBERED = 128
_PRIOR_WEIGHT = 12
_FADING = 0.99


class Costs:
    """The seconds that a step takes, by the number of tokens in its batch.

    A size that has not been timed lately is taken to be cheap, so that it gets tried.
    """

    def __init__(self) -> None:
        self._timings: dict[int, deque[float]] = {}
        self._noted_at: dict[int, int] = {}
        self._steps = 0
        self._known: dict[int, float] = {}

    def note(self, size: int, seconds: float) -> None:
        self._steps += 1
        self._timings.setdefault(size, deque(maxlen=_TIMINGS_KEPT)).append(seconds)
        self._noted_at[size] = self._steps
        # Other programs only ever add to a timing. That of a single token is the yardstick for
        # all the rest, so it is taken twice.
        recent = {
            size: min(timings)
            for size, timings in self._timings.items()
            if self._steps - self._noted_at[size] < _STEPS_REMEMBERED
            and (size > 1 or len(timings) > 1)
        }
        # A batch that seems dearer than a larger one was timed at a busy moment.
        self._known = {
            size: seconds
            for size, seconds in recent.items()
            if size == 1 or all(seconds <= recent[other] for other in recent if other > size)
        }

    def of(self, size: int) -> float:
        known = self._known
        below = max((other for other in known if other <= size), default=0)
        above = min((other for other in known if other > size), default=0)
        if not below:
            return size * known[above] / above if above else size
        if not above:
            return known[below] + (size - below) * self._hoped_cost_of_a_guess(below)
        return known[below] + (known[above] - known[below]) * (size - below) / (above - below)

    def _hoped_cost_of_a_guess(self, largest: int) -> float:
        """A little less than the tokens of the largest batch so far have cost."""
        return self._known[largest] / largest * (0.8 if largest >= 8 else 0.2)


class Odds:
    """How often each kind of guess has been right of late."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, tuple[float, float]] = {}

    def note(self, kind: Hashable, right: bool) -> None:
        rights, tries = self._counts.get(kind, (0, 0))
        self._counts[kind] = (rights * _FADING + right, tries * _FADING + 1)

    def fade(self, kind: Hashable) -> None:
        """For a kind that costs time to try, and would otherwise never get a second chance."""
        rights, tries = self._counts.get(kind, (0, 0))
        self._counts[kind] = (rights * _FADING, tries * _FADING)

    def of(self, kind: Hashable, prior: float) -> float:
        rights, tries = self._counts.get(kind, (0, 0))
        # Only about a hundred tries are remembered, which cannot show that a miss is any rarer.
        return min((rights + prior * _PRIOR_WEIGHT) / (tries + _PRIOR_WEIGHT), _FADING)


def best_length(
    chances: Sequence[float], costs: Costs, seconds_a_guess: float = 0
) -> tuple[int, float]:
    """How many guesses to check, and the seconds that a token is then expected to take.

    Each of `chances` is that of a guess being right, if all before it were.
    """
    gains = list(accumulate(accumulate(chances, mul), initial=1.0))
    lengths = {min(size - 1, len(chances)) for size in BATCH_SIZES}
    seconds, length = min(
        ((costs.of(length + 1) + length * seconds_a_guess) / gains[length], length)
        for length in lengths
    )
    return (length, seconds) if seconds * _WORTHWHILE_GAIN < costs.of(1) else (0, costs.of(1))
