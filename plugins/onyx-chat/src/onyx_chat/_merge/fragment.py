"""Tells a part of a file from a new version of all of it."""

from onyx_chat._merge.lines import keys, solid, split
from onyx_chat._merge.markers import inline_markers, markers
from onyx_chat._merge.outline import definitions


def is_fragment(original: str, snippet: str, path: str) -> bool:
    """Whether `snippet` is clearly only a part of `original`. The rules hold for any `path`."""
    old, new = solid(split(original)), solid(split(snippet))
    if not old or not new:
        return False
    if markers(old, new) or inline_markers(old, new) or new[0].depth > old[0].depth:
        return True
    outline = definitions(old)
    had, has = {found.name for found in outline}, {found.name for found in definitions(new)}
    head = old[: outline[0].decorators if outline else 1]
    if set(keys(new)).intersection(keys(head)):
        return False
    if had & has:
        return bool(had - has)
    # No definition in common: a few lines from the middle, between unchanged ones.
    return len(new) < len(old) and {new[0].key, new[-1].key} <= set(keys(old[1:-1]))
