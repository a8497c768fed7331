"""Tells what a command changed from what the user saved while it ran."""

from collections.abc import Callable, Mapping, Sequence

from attrs import evolve

from onyx_chat._checkpoints.versions import FOLDER, MIXED, UNKNOWN, FileChange
from onyx_kernel import Write

Writes = Mapping[str, Sequence[Write]]
Times = Callable[[str], tuple[int, int] | None]
"""Gives a file's modification times before and after, or `None` if it is not followed."""


def own_changes(
    changes: list[FileChange], writes: Writes | None, saves: Writes, times: Times
) -> list[FileChange]:
    """Leaves out the files that only others changed, and marks those that both did.

    `writes` are all of the command's, if those are known. `saves` are some of the user's.
    """
    if writes is not None:
        changes = [change for change in changes if change.path in writes]
        saves = {path: saves[path] for path in saves if path in writes}
    saves = {
        path: new
        for path in saves  # A save from just before the command may be reported late.
        if (ends := times(path)) and (new := [s for s in saves[path] if s.after != ends[0]])
    }
    mixed = _with_gaps({**(writes or {}), **saves}, times)
    # The user's text may have been moved into any other file, and be there alone.
    has_moved = any(not after for _, after in mixed.values())
    return [
        evolve(change, before=MIXED)
        if FOLDER not in (change.before, change.after)
        and (change.path in mixed or change.path in saves or (has_moved and change.after))
        else change
        for change in changes
        if change.path not in saves or change.path in mixed or _has_new_mode(change)
    ]


def _has_new_mode(change: FileChange) -> bool:
    """A save keeps the mode, and a change of mode keeps the modification time."""
    before, after = change.before, change.after
    return bool(before and after and before != UNKNOWN and before.mode != after.mode)


def _with_gaps(writes: Writes, times: Times) -> dict[str, tuple[int, int]]:
    return {
        path: ends for path in writes if (ends := times(path)) and _has_gap(writes[path], *ends)
    }


def _has_gap(writes: Sequence[Write], before: int, after: int) -> bool:
    """Whether the file changed between one write's end and the next one's start."""
    ends = [before, *(write.after for write in writes)]
    starts = [*(write.before for write in writes), after]
    return any(None not in pair and pair[0] != pair[1] for pair in zip(ends, starts, strict=True))
