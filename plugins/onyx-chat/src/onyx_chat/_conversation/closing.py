"""The end of a turn: its code blocks are staged, and all that it left waiting is listed."""

from collections.abc import Mapping, Sequence

from onyx_chat._apply.settings import APPLY_MODE
from onyx_chat._apply.staging import review_hint, stage_reply
from onyx_chat._changes.change import Change
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._conversation.session import Exchange
from onyx_kernel import Onyx, Turn


def staged_changes(
    onyx: Onyx, turn: Turn, exchange: Exchange, bases: Mapping[str, str], before: Sequence[Change]
) -> dict[str, str]:
    """The status of each, by path. `before` is what was pending when the turn began."""
    found = [*_from_tools(onyx, turn, exchange, before), *_from_blocks(onyx, turn, exchange, bases)]
    if found:
        turn.host.notify(review_hint(onyx, turn))
    return {change.path: change.status for change in found}


def _from_tools(
    onyx: Onyx, turn: Turn, exchange: Exchange, before: Sequence[Change]
) -> list[Change]:
    """Only files that its calls named, since another session may have staged others meanwhile."""
    named = (call.arguments.get("path") for said in exchange.messages for call in said.tool_calls)
    workspace, earlier = turn.workspace, {(change.path, change.new) for change in before}
    paths = {workspace.locate(p) for p in named if isinstance(p, str) and workspace.is_visible(p)}
    pending = onyx.get(PendingChanges).at(workspace).list() if paths else []
    return [c for c in pending if c.path in paths and (c.path, c.new) not in earlier]


def _from_blocks(
    onyx: Onyx, turn: Turn, exchange: Exchange, bases: Mapping[str, str]
) -> list[Change]:
    if exchange.finish_reason == "cancelled":
        return []
    is_manual = onyx.settings[APPLY_MODE] == "manual" and not exchange.origin.target
    if not is_manual and turn.mode != "plan":
        return stage_reply(onyx, turn, exchange.reply, exchange.origin, bases).changes
    if "```" in exchange.reply:
        turn.host.notify("`/apply` stages the reply's code blocks, and `/apply N` one.")
    return []
