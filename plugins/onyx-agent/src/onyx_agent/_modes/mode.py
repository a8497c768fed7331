"""The four modes."""

from enum import Enum

from onyx_kernel import Onyx, Turn


class Mode(Enum):
    PLAN = "plan"
    ASK = "ask"
    EDIT = "edit"
    AUTO = "auto"


def mode_of(onyx: Onyx, turn: Turn) -> Mode:
    """The mode in force for this turn."""
    return Mode(turn.mode or "ask")


def in_worktree(onyx: Onyx, turn: Turn) -> bool:
    return turn.workspace.root != onyx.workspace.root
