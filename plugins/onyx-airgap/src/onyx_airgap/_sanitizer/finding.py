"""Where a secret is in a text, and the marker that takes its place."""

from collections.abc import Iterable
from typing import NamedTuple


class Finding(NamedTuple):
    start: int
    end: int
    pattern: str


def marker(pattern: str) -> str:
    return f"<REDACTED:{pattern}>"


def redacted(text: str, findings: Iterable[Finding]) -> str:
    """`findings` are in order, and do not overlap."""
    parts, position = list[str](), 0
    for start, end, pattern in findings:
        parts += [text[position:start], marker(pattern)]
        position = end
    return "".join([*parts, text[position:]])
