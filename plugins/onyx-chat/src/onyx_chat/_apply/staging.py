"""Stages the edits that a reply proposes, and tells the user."""

import os
from collections.abc import Mapping
from types import MappingProxyType

from attrs import define, field, frozen

from onyx_chat._apply.blocks import Block, code_blocks
from onyx_chat._apply.destructive import danger_in
from onyx_chat._apply.origin import Origin
from onyx_chat._apply.patches import Patch
from onyx_chat._apply.paths import check_writable, writable_path
from onyx_chat._apply.rewriting import Draft, rewritten
from onyx_chat._apply.routing import Routed, Router
from onyx_chat._changes.change import Change
from onyx_chat._changes.disk import text_of
from onyx_chat._changes.pending import PendingChanges
from onyx_kernel import Event, Onyx, OnyxError, Refused, ToolCall, Turn, Workspace

MOST_BLOCKS = 200


@frozen
class Refusal:
    path: str
    reason: str
    by_policy: bool = False


@define
class Staged:
    changes: list[Change] = field(factory=list)
    refusals: list[Refusal] = field(factory=list)
    unchanged: list[str] = field(factory=list)
    """Files that already are as the reply would have them."""


def stage_reply(
    onyx: Onyx,
    turn: Turn,
    reply: str,
    origin: Origin = Origin(),  # noqa: B008 - it is frozen
    bases: Mapping[str, str] = MappingProxyType({}),
    only: int | None = None,
    *,
    force: bool = False,
) -> Staged:
    """`bases` holds files as the model was shown them, so that later saves are merged and not lost.

    `only` picks one block, counted from 1. `force` is a yes to the destructive-edit guard.
    """
    blocks = _chosen(code_blocks(reply), only)
    staged = Staged()
    if not blocks:
        return staged
    pending = onyx.get(PendingChanges).at(turn.workspace)
    seen = pending.view(turn.workspace).overlaid(bases)
    router = Router(seen, origin, picked=only is not None)
    for path, edits in _by_file(blocks, router, staged.refusals).items():
        try:
            draft = _drafted(seen, path, edits, origin, force)
            if draft.text == draft.base:
                staged.unchanged.append(path)
                continue
            if turn.mode == "auto" and draft.base is None:
                _create(onyx, turn, draft)
                staged.changes += pending.list(path)
                continue
            if not force:
                _guard(onyx, turn, draft)
            change = pending.stage(path, draft.text, base=draft.base)
        except OnyxError as error:
            staged.refusals.append(Refusal(path, str(error), isinstance(error, Refused)))
            continue
        if change.old == change.new:
            staged.unchanged.append(path)
        else:
            staged.changes.append(change)
            turn.host.notify(_announcement(change, origin.light and draft.replaced))
    for refusal in staged.refusals:
        turn.host.notify(f"Not staged: {refusal.path}. {refusal.reason}")
    return staged


def _chosen(blocks: list[Block], only: int | None) -> list[Block]:
    if only is None:
        return blocks
    if not 1 <= only <= len(blocks):
        raise OnyxError(f"There is no code block {only}: the reply has {len(blocks)}.")
    return [blocks[only - 1]]


def _by_file(
    blocks: list[Block], router: Router, refusals: list[Refusal]
) -> dict[str, list[Routed]]:
    if len(blocks) > MOST_BLOCKS:
        refusals.append(Refusal("the reply", f"It has over {MOST_BLOCKS} code blocks."))
        return {}
    edits = [edit for block in blocks for edit in router.route(block)]
    if not all(block.closed for block in blocks):
        if edits or router.origin.mentioned or router.origin.target:
            paths = ", ".join(dict.fromkeys(edit.path for edit in edits)) or "the reply"
            refusals.append(Refusal(paths, "The reply was cut off inside a code block."))
        return {}
    files: dict[str, list[Routed]] = {}
    for edit in edits:
        try:
            files.setdefault(_located(router.workspace, edit), []).append(edit)
        except Refused as error:
            refusals.append(Refusal(edit.path, str(error), by_policy=True))
    return files


def _located(workspace: Workspace, edit: Routed) -> str:
    name = writable_path(workspace, edit.path)
    deletes = isinstance(edit.content, Patch) and edit.content.deletes
    if deletes and os.path.islink(workspace.root / edit.path):
        raise Refused("It is a link. Delete it by hand.")
    return name


def _drafted(seen: Workspace, path: str, edits: list[Routed], origin: Origin, force: bool) -> Draft:
    base = text_of(seen, path)
    draft = Draft(path, base, base)
    for edit in edits:
        draft = rewritten(draft, edit.content, origin, force)
    check_writable(draft.text or "")
    return draft


def _create(onyx: Onyx, turn: Turn, draft: Draft) -> None:
    """Auto makes new files unasked. It goes through the tool, so that the permissions apply."""
    result = onyx.call_tool(
        ToolCall("write_file", {"path": draft.path, "content": draft.text}), turn
    )
    if result.failed:
        raise Refused(result.text)
    turn.host.notify(result.text)


def review_hint(onyx: Onyx, turn: Turn) -> str:
    hint = "Read it with `changes diff`, then `changes keep` or `changes discard`."
    if (root := turn.workspace.root) != onyx.workspace.root:
        return f"{hint} From a shell, add `--worktree {root.name}`."
    return hint


def _guard(onyx: Onyx, turn: Turn, draft: Draft) -> None:
    """A deletion needs no guard: it is asked for in so many words, and listed as one."""
    if draft.base and draft.text is not None and (danger := danger_in(draft.base, draft.text)):
        agreed = turn.host.confirm(f"{draft.path} {danger.reason}. Stage the change anyway?")
        outcome = "staged" if agreed else "suppressed"
        onyx.emit(Event("chat_destructive_guard", name=danger.trigger, outcome=outcome))
        if not agreed:
            raise Refused(
                f"It {danger.reason}, which looks destructive. To stage it anyway, pipe the reply"
                " to `onyx apply --force`, or type `/apply --force` in chat."
            )


def _announcement(change: Change, by_light_model: bool) -> str:
    notes = [f"Staged {change.path} ({change.status})."]
    if change.status == "conflict":
        notes.append("The same lines were changed on disk meanwhile.")
    if change.protected:
        notes.append("This file is protected: it controls what Onyx or your editor may do.")
    if by_light_model and change.status == "modified":
        notes.append("A light model rewrote the whole file, so review it for lost code.")
    return " ".join(notes)
