"""Puts back the secrets that the model was shown only as `<REDACTED:pattern-id>`."""

import re

from onyx_kernel import OnyxError

_MARKER = re.compile(r"<REDACTED:[^<>\s]{1,80}>")
_MOST_MARKERS = 200


def unredacted(text: str, original: str) -> str:
    """`text`, with each line that has a marker as it stands in `original`."""
    if not (markers := _MARKER.findall(text)):
        return text
    if len(markers) > _MOST_MARKERS:
        raise OnyxError(f"The block has over {_MOST_MARKERS} <REDACTED:...> markers.")
    known = {line.strip() for line in original.removeprefix("\ufeff").split("\n")}
    return "\n".join(_restored(line, known) for line in text.split("\n"))


def _restored(line: str, known: set[str]) -> str:
    shown = line.strip()
    if shown in known or not (marker := _MARKER.search(shown)):
        return line
    parts = _MARKER.split(shown)
    matches = [candidate for candidate in known if _fits(parts, candidate)]
    # One marker stands for all the lines of a private key.
    if len(matches) != 1 or matches[0].count("-----BEGIN") > matches[0].count("-----END"):
        raise OnyxError(
            f"The block has {marker[0]} in place of a real value, and no single line of the file"
            " matches it. Make this edit by hand."
        )
    return line.replace(shown, matches[0])


def _fits(parts: list[str], line: str) -> bool:
    """Whether `line` is `parts` with something between each two."""
    position = len(parts[0])
    for part in parts[1:-1]:
        if (found := line.find(part, position + 1)) < 0:
            return False
        position = found + len(part)
    return line.startswith(parts[0]) and line[position + 1 :].endswith(parts[-1]) and any(parts)
