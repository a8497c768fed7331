"""Guesses that a reply goes on as some earlier text did. Pure."""

import re
from collections.abc import Sequence

import numpy as np

LONGEST_MATCH = 32
_WORD = re.compile(r"\w*")


def continuation(source: Sequence[int], tokens: Sequence[int], most: int) -> tuple[int, list[int]]:
    """The length of the longest end of `tokens` that is in `source`, and what last followed it."""
    array = np.asarray(source)
    starts, matched = np.arange(1, len(array)), 0
    for token in reversed(tokens[-LONGEST_MATCH:]):
        longer = starts[starts > matched]
        longer = longer[array[longer - matched - 1] == token]
        if not longer.size:
            break
        starts, matched = longer, matched + 1
    return (matched, list(source[starts[-1] : starts[-1] + most])) if matched else (0, [])


def with_rename(expected: str, reply: str) -> str:
    """If `reply` has left `expected` by changing one word, expect that change from there on."""
    if expected.startswith(reply):
        return expected
    pairs = enumerate(zip(expected, reply, strict=False))
    agreed = next((index for index, (ours, theirs) in pairs if ours != theirs), len(expected))
    start = agreed - len(_word_at(expected[:agreed][::-1], 0))
    old, new = _word_at(expected, start), _word_at(reply, start)
    follows = reply[start + len(new) :][:1]
    if not (old and new and follows and expected.startswith(follows, start + len(old))):
        return expected
    return expected[:start] + re.sub(rf"\b{old}\b", new, expected[start:])


def _word_at(text: str, start: int) -> str:
    match = _WORD.match(text, start)
    return match[0] if match else ""
