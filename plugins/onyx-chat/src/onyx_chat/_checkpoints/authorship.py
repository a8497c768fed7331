"""Tells what a command changed from what the user saved while it ran."""

from collections.abc import Callable, Mapping, Sequence

from attrs import evolve

from onyx_chat._checkpoints.versions import FOLDER, MIXED, FileChange
from onyx_kernel import Write


def own_changes(
    changes: list[FileChange],
    writes: Mapping[str, Sequence[Write]],
    times: Callable[[str], tuple[int, int] | None],
) -> list[FileChange]:
    """Leaves out the files that only others changed, and marks those that both did.

    `times` gives a file's modification times before and after, or `None` if it is not followed.
    """
    mixed = {
        path: ends for path in writes if (ends := times(path)) and _has_gap(writes[path], *ends)
    }
    # The user's text may have been moved into any other file, and be there alone.
    has_moved = any(not after for _, after in mixed.values())
    return [
        evolve(change, before=MIXED)
        if FOLDER not in (change.before, change.after)
        and (change.path in mixed or (has_moved and change.after))
        else change
        for change in changes
        if change.path in writes
    ]


def _has_gap(writes: Sequence[Write], before: int, after: int) -> bool:
    """Whether the file changed between one write's end and the next one's start."""
    ends = [before, *(write.after for write in writes)]
    starts = [*(write.before for write in writes), after]
    return any(None not in pair and pair[0] != pair[1] for pair in zip(ends, starts, strict=True))
