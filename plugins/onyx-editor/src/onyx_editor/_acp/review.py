"""The question at the end of a turn: Keep or Discard."""

from collections.abc import Collection

from onyx_chat import Change, PendingChanges
from onyx_editor._acp import cards
from onyx_editor._acp.host import Stance, ThreadHost
from onyx_kernel import Workspace

_KEEP, _DISCARD = "Keep", "Discard"
_OPTIONS: dict[str, Stance] = {
    _KEEP: "allow_once",
    "Decide later": "reject_once",  # First, since an editor's Reject key takes the first.
    _DISCARD: "reject_once",
}


def review(
    host: ThreadHost, pending: PendingChanges, workspace: Workspace, paths: Collection[str]
) -> None:
    """The answer counts only for what was shown. If that has moved on, it is shown again."""
    while paths and (shown := pending.list(*paths)):
        diffs = [cards.diff(workspace.root / c.path, c.old, c.new) for c in shown]
        card = cards.card(f"Keep {', '.join(map(_name, shown))}?", "edit", content=diffs)
        choice = host.decide(card, _OPTIONS)
        if choice not in (_KEEP, _DISCARD):
            return
        if pending.list(*paths) == shown:
            settle = pending.keep if choice == _KEEP else pending.discard
            names = ", ".join(change.path for change in settle(*(c.path for c in shown)))
            host.notify(f"Kept {names}." if choice == _KEEP else f"Discarded {names}.")
            return
        host.notify("Nothing was done: the files changed while you were being asked.")


def _name(change: Change) -> str:
    remarks = [change.status] * (change.status != "modified") + ["protected"] * change.protected
    return f"{change.path} ({', '.join(remarks)})" if remarks else change.path
