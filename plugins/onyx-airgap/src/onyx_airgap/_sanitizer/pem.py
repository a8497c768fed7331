"""Finds PEM keys and certificates: whole, quoted in code, in a diff, or cut off at either end."""

import re
from collections.abc import Iterator

from onyx_airgap._sanitizer.finding import Finding
from onyx_airgap._sanitizer.patterns import CERTIFICATE, PRIVATE_KEY

_EDGE = re.compile(r"----[- ](BEGIN|END) ([A-Z0-9 ]{1,48}?)[- ]----")
_ROW = r"[A-Za-z0-9+/=\\]{32,}+"
# Between rows there may be quotes, line numbers or a diff's signs; before the first, headers.
_ROWS = re.compile(rf"(?s)(?>.{{0,256}}?{_ROW})(?>.{{0,96}}?{_ROW})*+")
_CUT_ROW = re.compile(r"(?m)\r?\n[ \t+\"'-]{0,32}[A-Za-z0-9+/=]{8,}+(?=\r?$)")
_LAST_ROW_AND_CHECKSUM = 160


def pem_blocks(text: str) -> Iterator[Finding]:
    """An edge with no rows beside it is code about keys, and no secret."""
    opening: re.Match[str] | None = None
    position = 0
    for edge in _EDGE.finditer(text):
        between = text[position : edge.start()]
        length = _rows(between) if opening else 0
        closes = edge[1] == "END"
        if opening and length and closes and len(between) - length < _LAST_ROW_AND_CHECKSUM:
            yield from _named(opening, opening.start(), edge.end())
        else:
            if opening:
                yield from _unfinished(opening, between)
            if closes and (length := _rows(between[::-1])):
                yield from _named(edge, edge.start() - length, edge.end())
        opening, position = None if closes else edge, edge.end()
    if opening:
        yield from _unfinished(opening, text[position:])


def _rows(text: str) -> int:
    """The length of the rows of base64 with which `text` starts."""
    rows = _ROWS.match(text)
    return rows.end() if rows and re.search(r"[A-Z][a-z0-9]+[A-Z]", rows[0][-4096:]) else 0


def _unfinished(opening: re.Match[str], rest: str) -> Iterator[Finding]:
    length = _rows(rest)
    if length := cut.end() if (cut := _CUT_ROW.match(rest, length)) else length:
        yield from _named(opening, opening.start(), opening.end() + length)


def _named(edge: re.Match[str], start: int, end: int) -> Iterator[Finding]:
    if "PRIVATE KEY" in edge[2]:
        yield Finding(start, end, PRIVATE_KEY)
    elif "CERTIFICATE" in edge[2]:
        yield Finding(start, end, CERTIFICATE)
