"""Writes new lines in a file's own bytes: its line ends, byte-order mark and final newline."""

from collections import Counter
from collections.abc import Sequence

from onyx_chat._merge.lines import BOM, Line, as_seen, split
from onyx_chat._merge.matching import pairs


def restyled(original: str, whole: str) -> str:
    """`whole` as a replacement for `original`, whose unchanged lines keep their exact bytes."""
    if not original:
        return whole
    new = [line.text for line in split(whole)]
    return joined(original, reusing(split(original), new))


def reusing(old: Sequence[Line], new: Sequence[str]) -> list[Line | str]:
    """`new`, with the old line itself wherever one is repeated."""
    lines: list[Line | str] = list(new)
    for x, y in pairs([as_seen(line.text) for line in old], [as_seen(text) for text in new]):
        lines[y] = old[x]
    # A moved line is not paired, but must not lose the bytes that the model could not see.
    intact = {line.text for line in old}
    damaged = {as_seen(text): text for text in sorted(intact) if as_seen(text) != text}
    return [
        damaged.get(as_seen(line), line) if isinstance(line, str) and line not in intact else line
        for line in lines
    ]


def joined(original: str, lines: Sequence[Line | str]) -> str:
    ends = [line.end for line in split(original)]
    newline = next((end for end, _ in Counter(filter(None, ends)).most_common()), "\n")
    parts = [BOM * original.startswith(BOM)]
    for line in lines:
        parts += (line, newline) if isinstance(line, str) else (line.text, line.end or newline)
    if lines and ends[-1:] == [""]:
        parts.pop()
    return "".join(parts)
