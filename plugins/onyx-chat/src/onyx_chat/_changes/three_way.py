"""Joins two sets of edits that were made to the same text."""

from itertools import pairwise

from onyx_chat._changes.lines import Edit, edited, edits_between, lines_of


class Conflict(Exception):
    """Both sides changed the same lines, in different ways."""


def merged(base: str | None, ours: str | None, theirs: str | None) -> str | None:
    """`base` with the edits of both sides. `None` stands for a file that does not exist."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if base is None or ours is None or theirs is None:
        raise Conflict
    old = lines_of(base)
    edits = sorted({*edits_between(old, lines_of(ours)), *edits_between(old, lines_of(theirs))})
    if any(_collide(first, second) for first, second in pairwise(edits)):
        raise Conflict
    return edited(old, edits)


def _collide(first: Edit, second: Edit) -> bool:
    # Lines that are inserted right beside an edit may belong on either side of it.
    inserts = first.start == first.end or second.start == second.end
    return first.end > second.start or (inserts and first.end == second.start)
