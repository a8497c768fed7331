"""The logits of the last few drafts.

A key that disagrees with a draft starts another from one of its tokens, whose logits are known.
"""

from typing import Any

import numpy as np

_MOST = 24


class LogitCache:
    def __init__(self) -> None:
        self._logits: dict[tuple[int, ...], Any] = {}
        """The oldest first."""

    def get(self, tokens: list[int]) -> Any:
        """A copy of what followed `tokens`, or `None`."""
        found = self._logits.get(tuple(tokens))
        return None if found is None else found.copy()

    def put(self, tokens: list[int], logits: Any) -> None:
        self._logits[tuple(tokens)] = logits.copy()
        if len(self._logits) > _MOST:
            del self._logits[next(iter(self._logits))]

    def clear(self) -> None:
        self._logits.clear()


def keep_only(logits: Any, allowed: list[int]) -> None:
    chosen = np.array(allowed)
    kept = logits[chosen]
    logits[:] = -np.inf
    logits[chosen] = kept


def drawn(logits: Any, temperature: float, min_p: float) -> int:
    """llama.cpp's sampler reads only a context's own logits."""
    likely = np.flatnonzero(logits >= logits.max() + np.log(max(min_p, 1e-4)))
    noise = np.random.default_rng().gumbel(size=len(likely))
    return int(likely[(logits[likely] + temperature * noise).argmax()])


def probability(logits: Any, token: int) -> float:
    return float(1 / np.exp(np.minimum(logits - logits[token], 50)).sum())
