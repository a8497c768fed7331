"""Edits that wait for a Keep, as commands and worktrees meet them."""

from onyx_chat import PendingChanges
from onyx_kernel import Onyx, Refused, Turn, Workspace

_MOST_LINES_SHOWN = 80


def pending_changes(onyx: Onyx, workspace: Workspace) -> PendingChanges:
    """Those of the checkout, or of a worktree: `onyx.workspace.at(worktree.path)`."""
    return onyx.get(PendingChanges).at(workspace)


def pending_view(onyx: Onyx, turn: Turn) -> Workspace:
    """The turn's files as they would be after a Keep."""
    return onyx.get(PendingChanges).view(turn.workspace)


def settle_pending(onyx: Onyx, turn: Turn) -> None:
    """A command would run against old code, so ask to Keep first. Raises `Refused` on a no."""
    pending = pending_changes(onyx, turn.workspace)
    if not (changes := pending.list()):
        return
    names = ", ".join(c.path + " (protected)" * c.protected for c in changes)
    lines = "".join(change.diff() for change in changes).splitlines()
    if (more := len(lines) - _MOST_LINES_SHOWN) > 0:
        lines[_MOST_LINES_SHOWN:] = [f"[{more:,} more lines. `changes diff` shows them all.]"]
    question = f"The command would not see the pending changes to {names}. Keep them first?"
    if not turn.host.confirm("\n".join([*lines, question])):
        raise Refused(
            f"The changes to {names} wait for the user's Keep, so a command would run against"
            " old code. Finish your reply, and leave the command to the user."
        )
    if pending.list() != changes:
        raise Refused("The pending changes were altered while the user was being asked.")
    pending.keep(*(change.path for change in changes))
