"""The four modes, and which is in force."""

from enum import Enum

from onyx_agent._modes.choices import choice_of
from onyx_agent._modes.settings import MODE
from onyx_kernel import Onyx, OnyxError, Refused, Turn


class Mode(Enum):
    PLAN = "plan"
    ASK = "ask"
    EDIT = "edit"
    AUTO = "auto"


_FEATURES = {Mode.PLAN: "plan_mode", Mode.AUTO: "auto_mode"}


def mode_of(onyx: Onyx, turn: Turn) -> Mode:
    """The mode in force for this turn. Raises `Refused` if it may not be used here."""
    mode = named_mode(onyx, turn) or Mode.ASK
    require_mode(onyx, mode, has_worktree=in_worktree(onyx, turn))
    return mode


def named_mode(onyx: Onyx, turn: Turn) -> Mode | None:
    """What the turn, its session or the settings ask for. `None` if the user never said."""
    name = turn.mode or choice_of(onyx, turn.session).mode
    if name is None and onyx.settings.origin(MODE) != "default":
        name = onyx.settings[MODE]
    return None if name is None else parse_mode(name)


def parse_mode(name: str) -> Mode:
    try:
        return Mode.EDIT if name.lower() == "editauto" else Mode(name.lower())
    except ValueError:
        raise OnyxError(f"{name} is not a mode. Choose plan, ask, edit or auto.") from None


def require_mode(onyx: Onyx, mode: Mode, *, has_worktree: bool) -> None:
    if mode is Mode.AUTO and not has_worktree:
        raise Refused(
            "Auto mode runs only in a worktree, never in your checkout."
            " Pass --worktree, or type `/auto --worktree` in chat."
        )
    if feature := _FEATURES.get(mode):
        onyx.require_feature(feature)


def in_worktree(onyx: Onyx, turn: Turn) -> bool:
    return turn.workspace.root != onyx.workspace.root
