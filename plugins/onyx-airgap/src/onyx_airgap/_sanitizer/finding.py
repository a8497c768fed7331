"""Where a secret is in a text, and the marker that takes its place."""

from collections.abc import Callable, Iterable
from typing import NamedTuple


class Finding(NamedTuple):
    start: int
    end: int
    pattern: str


def marker(pattern: str) -> str:
    return f"<REDACTED:{pattern}>"


def redacted(text: str, findings: Iterable[Finding]) -> str:
    return replaced(text, findings, lambda finding: marker(finding.pattern))


def replaced(text: str, findings: Iterable[Finding], by: Callable[[Finding], str]) -> str:
    """`findings` are in order, and do not overlap."""
    parts, position = list[str](), 0
    for finding in findings:
        parts += [text[position : finding.start], by(finding)]
        position = finding.end
    return "".join([*parts, text[position:]])
