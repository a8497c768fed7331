"""Where every edit ends, by whichever route: it is merged, judged, and staged or written."""

from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from attrs import evolve, frozen

from onyx_chat import events
from onyx_chat._changes.change import Change, Edit, protection
from onyx_chat._changes.danger import Danger, danger_in
from onyx_chat._changes.disk import Original, Rewrite, original_of, text_of
from onyx_chat._changes.history import History, Part
from onyx_chat._changes.knowledge import belief, remember
from onyx_chat._changes.proposals import Proposal, Proposals, Step
from onyx_chat._changes.redaction import unredacted
from onyx_chat._changes.revision import Revision, check_writable, writable_path
from onyx_chat._merge import Conflict, merged
from onyx_chat._modes import EditRuling, Modes
from onyx_kernel import Event, Onyx, Refused, Turn, Verdict


class Route(Enum):
    """Where an edit came from, which decides whether it needs review."""

    STAGE = auto()
    """It always waits."""
    BLOCK = auto()
    """Read out of a reply. Only a new file in Auto is written, and a destructive one asks."""
    FORCED_BLOCK = auto()
    TOOL = auto()
    """It goes as far as the mode and the rules allow."""
    APPROVED_TOOL = auto()
    """The tool call was allowed for these very paths."""


_TOOLS = (Route.TOOL, Route.APPROVED_TOOL)


class Destructive(Refused):
    """A block that the user has not agreed to, and that `Route.FORCED_BLOCK` would let through."""


@frozen
class _Judged:
    revision: Revision
    edit: Edit
    cautions: list[str]
    may_write: bool


class _Memory(NamedTuple):
    text: str | None
    is_whole: bool


def propose_edit(
    onyx: Onyx, turn: Turn, path: str, new: str | None, *, old: str | None = None
) -> str:
    """For a tool: replace the file with `new`, or only the text `old` in it. `None` deletes it.

    The edit goes to the turn's worktree, and is staged or written as the mode says. Returns the
    result for the model. Raises `OnyxError` with the reason if the edit is refused.
    """
    if new is None:
        revision = Revision.of_deletion(onyx, turn, path)
    elif old is None:
        revision = Revision.of_file(onyx, turn, path, new)
    else:
        revision = Revision.of_span(onyx, turn, path, old, new)
    return submit(onyx, turn, [revision], Route.TOOL)[0].report


def submit(onyx: Onyx, turn: Turn, revisions: Sequence[Revision], route: Route) -> list[Edit]:
    """All of `revisions` are written, or all are staged, or `OnyxError` refuses them all."""
    proposals = Proposals(onyx, turn.workspace)
    judged = [_judged(onyx, turn, proposals, revision, route) for revision in revisions]
    memories = [_memory(onyx, turn, each) for each in judged]
    effective = [each for each in judged if each.edit.old != each.edit.new]
    if effective:
        with proposals.editing() as files:
            land = _write if all(each.may_write for each in effective) else _stage
            land(onyx, turn, proposals, files, effective)
    for each, memory in zip(judged, memories, strict=True):
        edit = each.edit
        if edit.change and edit.change.status == "conflict":
            # Once it has been told that the file is gone, the model may create it anew.
            memory = None if proposals.disk.is_file(edit.path) else _Memory(None, True)
        if memory:
            remember(turn, edit.path, memory.text, is_whole=memory.is_whole)
        edit.report = _report(edit)
    for each in effective:
        _announce(onyx, turn, each)
        if route in _TOOLS and not _is_conflict(each.edit):
            heard = onyx.collect("after_edit", edit=each.edit, turn=turn)
            each.edit.report = "\n".join([each.edit.report, *filter(None, map(str, heard))])
    return [each.edit for each in judged]


def _judged(
    onyx: Onyx, turn: Turn, proposals: Proposals, revision: Revision, route: Route
) -> _Judged:
    disk = proposals.disk
    path = writable_path(disk, revision.path)
    pending = [c.new for c in proposals.changes(path) if c.status != "conflict"]
    current = pending[0] if pending else text_of(disk, path)
    if revision.new not in (None, revision.old) and not revision.source:
        revision = evolve(revision, new=_storable(proposals, path, revision.new or ""))
    try:
        edit = Edit(path, current, merged(revision.old, current, revision.new))
    except Conflict:
        edit = Edit(path, revision.old, revision.new)
    if edit.old == edit.new:
        return _Judged(revision, edit, [], False)
    if edit.new and current and edit.old == current:
        edit.new = unredacted(edit.new, current)  # The base may be a stored, redacted copy.

    ruling = EditRuling(Verdict("allow"))
    if modes := onyx.find(Modes):
        ruling = modes.judge_edit(turn, path, approved=route is Route.APPROVED_TOOL)
    if ruling.verdict.decision == "deny":
        raise Refused(ruling.verdict.reason)
    cautions = _hooked(onyx, turn, proposals, edit)
    if revision.old == edit.old:
        revision = evolve(revision, new=edit.new)  # The next edit starts from the formatted text.
    cautions += _cautions(onyx, turn, revision, edit, route)

    may_write = ruling.creates if edit.old is None else ruling.changes
    if route not in _TOOLS:
        may_write &= route is not Route.STAGE and turn.mode == "auto" and edit.old is None
    if may_write and pending:
        cautions.append("It depends on a change that is still pending.")
    return _Judged(revision, edit, cautions, may_write and not cautions and edit.old == current)


def _hooked(onyx: Onyx, turn: Turn, proposals: Proposals, edit: Edit) -> list[str]:
    """Lets plugins format or refuse it. Returns their reasons for having it wait."""
    unformatted = edit.new
    verdicts = onyx.decide("on_edit", edit=edit, turn=turn)
    if denial := next((each for each in verdicts if each.decision == "deny"), None):
        raise Refused(denial.reason)
    if edit.new != unformatted:
        if not isinstance(edit.new, str):
            raise Refused(f"A plugin's on_edit left something other than text for {edit.path}.")
        edit.new = _storable(proposals, edit.path, edit.new)
    return [verdict.reason for verdict in verdicts if verdict.decision == "ask"]


def _cautions(onyx: Onyx, turn: Turn, revision: Revision, edit: Edit, route: Route) -> list[str]:
    """Why it must wait for a Keep in any mode, for the user to read."""
    cautions = []
    if protection(turn.workspace.root)(edit.path):
        cautions.append("This file is protected: it controls what Onyx or your editor may do.")
    if turn.workspace.is_read_only(edit.path):
        cautions.append("The file is read-only.")
    if revision.by_light_model:
        cautions.append("A small model rewrote the whole file, so review it for lost code.")
    # A deletion needs no guard: it is asked for in so many words, and listed as one.
    if edit.old and edit.new is not None and (danger := danger_in(edit.old, edit.new)):
        if route is Route.BLOCK and danger.trigger:
            _ask_about(onyx, turn, edit.path, danger)
        if danger.loses_code:
            cautions.append(f"It removes {danger.part}.")
    return cautions


def _storable(proposals: Proposals, path: str, text: str) -> str:
    """As the file would read afterwards. What its encoding cannot hold is refused now."""
    check_writable(text)
    return proposals.disk.check_write(path, text)


def _ask_about(onyx: Onyx, turn: Turn, path: str, danger: Danger) -> None:
    agreed = turn.host.confirm(f"{path} {danger.reason}. Stage the change anyway?")
    outcome = "staged" if agreed else "suppressed"
    onyx.emit(Event("chat_destructive_guard", name=danger.trigger, outcome=outcome))
    if not agreed:
        raise Destructive(f"It {danger.reason}, which looks destructive.")


def _memory(onyx: Onyx, turn: Turn, judged: _Judged) -> _Memory | None:
    """What the model will believe afterwards: its own edit, and no save that it has not seen."""
    revision, edit = judged.revision, judged.edit
    if revision.source:
        known = belief(onyx, turn, revision.source, revision.new)
        return _Memory(known.text, known.is_whole) if known else None
    if revision.is_whole or revision.old is None or revision.new is None:
        return _Memory(revision.new, True)
    if known := belief(onyx, turn, edit.path, edit.old):
        for text in (known.text, known.pieced):
            with suppress(Conflict):
                text = merged(revision.old, text, revision.new)
                return None if known.is_lost else _Memory(text, known.is_whole)
    return None


def _write(
    onyx: Onyx,
    turn: Turn,
    proposals: Proposals,
    files: dict[str, Proposal],
    judged: Sequence[_Judged],
) -> None:
    edits = [each.edit for each in judged]
    if any(text_of(proposals.disk, edit.path) != edit.old for edit in edits):
        return _stage(onyx, turn, proposals, files, judged)  # It was saved while being judged.
    parts = [Part(turn.session, turn.id, Rewrite(e.path, e.old, e.new)) for e in edits]
    originals = {each.edit.path: _carried(proposals, files, each.revision) for each in judged}
    History(onyx, turn.workspace).keep(parts, originals, turn.session)
    for edit in edits:
        edit.written = True
        files.pop(edit.path, None)  # A conflict, which this edit makes again.
    return None


def _stage(
    onyx: Onyx,
    turn: Turn,
    proposals: Proposals,
    files: dict[str, Proposal],
    judged: Sequence[_Judged],
) -> None:
    for each in judged:
        edit, source = each.edit, each.revision.source
        step = Step(turn.id, turn.session, edit.old, edit.new)
        proposal = proposals.extended(edit.path, files.get(edit.path), step)
        if source:
            first = files[source].source if source in files else None
            original = _carried(proposals, files, each.revision)
            proposal = evolve(proposal, source=first or source, original=original)
        files[edit.path] = proposal
        if (change := proposals.change(edit.path, proposal)).old == change.new:
            del files[edit.path]
        else:
            edit.change = change


def _carried(
    proposals: Proposals, files: dict[str, Proposal], revision: Revision
) -> Original | None:
    """The encoding, mode and notebook outputs that a file takes along when it moves."""
    if not (source := revision.source):
        return None
    on_disk = original_of(proposals.disk, source, text_of(proposals.disk, source))
    return on_disk or (files[source].original if source in files else None)


def _is_conflict(edit: Edit) -> bool:
    return edit.change is not None and edit.change.status == "conflict"


def _report(edit: Edit) -> str:
    verb = "Created" if edit.old is None else "Deleted" if edit.new is None else "Changed"
    if edit.old == edit.new:
        return f"That would not change {edit.path}."
    if _is_conflict(edit):
        return (
            f"Not applied, because of a conflict: the same lines of {edit.path} have changed, or"
            " it was deleted, since you read it. Read it again, and then redo your edit."
        )
    if edit.written:
        return f"{verb} {edit.path}."
    if edit.change is None:
        return f"{edit.path} is now as it is on disk, and nothing waits for review."
    return f"{verb} {edit.path}. The user will review it."


def _announce(onyx: Onyx, turn: Turn, judged: _Judged) -> None:
    edit = judged.edit
    change = Change.between(edit.path, edit.old, edit.new)
    proposed, done = {
        "added": ("Proposed a new file, {} (+{}).", "Created {} (+{})."),
        "deleted": ("Proposed to delete {0} (-{2}).", "Deleted {0} (-{2})."),
        "modified": ("Proposed a change to {} (+{} -{}).", "Changed {} (+{} -{})."),
    }[change.status]
    said = (done if edit.written else proposed).format(edit.path, change.added, change.removed)
    conflict = ["It is in conflict: the same lines have changed on disk meanwhile."]
    caution = " ".join([*conflict * _is_conflict(edit), *judged.cautions])
    text, is_pending = f"{said} {caution}".rstrip(), not edit.written
    events.emit(
        turn.host,
        events.Edited(edit.path, edit.old, edit.new, change.diff(), is_pending, text, caution),
    )
    if edit.change:
        onyx.emit(Event("change_staged", outcome=edit.change.status))
