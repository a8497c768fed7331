"""Measures how fast the model prefills, and so how large a window it can afford."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from statistics import median

from onyx_kernel import RawReply

USUAL_SIZE = 1000
_SIZES = {0: 500, 200: USUAL_SIZE, 3000: 2000, 6000: 4000, 12_000: 8000}
"""By characters a second. Beyond the usual size, a prefill after a jump takes about a second."""
_LEAST_MEASURED = 400


class Speedometer:
    def __init__(self) -> None:
        self._model = ""
        self._cached = ""
        self._speeds: deque[float] = deque(maxlen=5)

    def window_size(self, model: str) -> int:
        if model != self._model:
            self._model, self._cached = model, ""
            self._speeds.clear()
        if not (speeds := list(self._speeds)):
            return USUAL_SIZE
        return max(size for least, size in _SIZES.items() if median(speeds) >= least)

    def timed(self, reply: RawReply) -> Iterator[str]:
        """The reply's pieces. The wait for the first is the prefill of what was not cached."""
        text, earlier, started = reply.request.question.text, self._cached, time.perf_counter()
        self._cached, pieces = text, iter(reply)
        first = next(pieces, "")
        seconds = time.perf_counter() - started
        if first:
            self._note(len(text) - sum(takewhile(bool, map(eq, text, earlier))), seconds)
            yield first
            yield from pieces
        elif (done := reply.read()).finish_reason != "cancelled":
            # A server skips a request that only prefills, and then the count is an estimate.
            if done.tokens_in == sum(part.tokens for part in reply.request.usage):
                self._cached = earlier
            else:
                self._note(len(text) * (1 - done.tokens_cached / done.tokens_in), seconds)

    def _note(self, characters: float, seconds: float) -> None:
        if characters >= _LEAST_MEASURED and seconds:
            self._speeds.append(characters / seconds)
