"""`onyx changes`, and its short forms."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
from attrs import evolve

from onyx_chat._changes.change import Change
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._commands.rewind import redo_rewind
from onyx_chat._conversation.chat import Chat
from onyx_chat._conversation.sessions import Sessions
from onyx_chat._modes import required_modes
from onyx_kernel import Onyx, OnyxError, StatusItem

_GLYPHS = {"added": "+", "modified": "~", "deleted": "-", "conflict": "!"}
_NONE = "There are no pending changes."

_paths = click.argument("paths", nargs=-1, metavar="[PATH]...")
_worktree = click.option("--worktree", metavar="ID", help="Use the changes in this worktree.")
_hunks = click.option(
    "--hunk", "hunks", type=int, multiple=True, metavar="N", help="Only this hunk of the diff."
)


@click.group(invoke_without_command=True)
@click.pass_context
def changes(context: click.Context) -> None:
    """Review, keep or discard pending edits."""
    if context.invoked_subcommand is None:
        context.invoke(list_)


@changes.command("list")
@_paths
@_worktree
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.pass_obj
def list_(onyx: Onyx, paths: Sequence[str], worktree: str | None, as_json: bool) -> None:
    """List the pending changes."""
    pending, located = _addressed(onyx, paths, worktree)
    found = pending.list(*located)
    if as_json:
        onyx.host.show(json.dumps([{"path": c.path, "status": c.status} for c in found]), "json")
    elif found:
        onyx.host.show("\n".join(map(_row, found)))
    else:
        onyx.host.notify(_NONE)


@changes.command()
@_paths
@_worktree
@click.pass_obj
def diff(onyx: Onyx, paths: Sequence[str], worktree: str | None) -> None:
    """Show the pending changes, in numbered hunks."""
    _, found = _selected(onyx, paths, worktree)
    for change in found:
        _show(onyx, change)
    if not found:
        onyx.host.notify(_NONE)


@changes.command()
@_paths
@_worktree
@_hunks
@click.option("--force", is_flag=True, help="Change read-only files too.")
@click.pass_obj
def keep(
    onyx: Onyx, paths: Sequence[str], worktree: str | None, hunks: Sequence[int], force: bool
) -> None:
    """Accept pending changes, and write them to disk."""
    pending, found = _selected(onyx, paths, worktree)
    if hunks:
        pending.keep_hunks(_single(found), hunks, force=force)
    else:
        found = pending.keep(*_addressed(onyx, paths, worktree)[1], force=force)
    _tell(onyx, "Kept", found, hunks)


@changes.command()
@_paths
@_worktree
@_hunks
@click.pass_obj
def discard(onyx: Onyx, paths: Sequence[str], worktree: str | None, hunks: Sequence[int]) -> None:
    """Drop pending changes."""
    pending, found = _selected(onyx, paths, worktree)
    if hunks:
        pending.discard_hunks(_single(found), hunks)
    else:
        found = pending.discard(*_addressed(onyx, paths, worktree)[1])
    _tell(onyx, "Discarded", found, hunks)


@changes.command()
@_paths
@_worktree
@click.option("--force", is_flag=True, help="Undo them even if another session kept them.")
@click.pass_obj
def undo(onyx: Onyx, paths: Sequence[str], worktree: str | None, force: bool) -> None:
    """Undo the last changes that you kept. Later work is never overwritten."""
    pending, located = _addressed(onyx, paths, worktree)
    names = pending.undo(*located, force=force)
    onyx.host.notify(f"Restored {', '.join(names)}. `redo` reverses that.")


@changes.command()
@_worktree
@click.pass_obj
def redo(onyx: Onyx, worktree: str | None) -> None:
    """Reverse the latest undo or rewind."""
    pending, _ = _addressed(onyx, (), worktree)
    if not redo_rewind(onyx, after=pending.undone_at):
        onyx.host.notify(f"Changed {', '.join(pending.redo())} again.")


@changes.command()
@_paths
@_worktree
@click.pass_obj
def review(onyx: Onyx, paths: Sequence[str], worktree: str | None) -> None:
    """Keep or discard each hunk in turn."""
    pending, found = _selected(onyx, paths, worktree)
    for path in [change.path for change in found]:
        number = 1
        # A hunk that is settled leaves the change, and the next one takes its number.
        while (left := pending.list(path)) and number <= len(left[0].hunks):
            _show(onyx, left[0], number)
            match onyx.host.choose(f"This hunk of {path}:", ["Skip", "Keep", "Discard", "Stop"]):
                case "Keep":
                    pending.keep_hunks(left[0], [number])
                case "Discard":
                    pending.discard_hunks(left[0], [number])
                case "Skip":
                    number += 1
                case "Stop":
                    return
                case _:
                    raise OnyxError("This needs a terminal. Use `changes keep PATH --hunk N`.")
    if not found:
        onyx.host.notify(_NONE)


def pending_pills(onyx: Onyx) -> list[StatusItem]:
    with suppress(OnyxError):  # With AI off no file can be read, and another pill says so.
        if count := len(onyx.get(PendingChanges).list()):
            return [StatusItem("changes", f"Changes: {count} pending")]
    return []


def _addressed(
    onyx: Onyx, paths: Sequence[str], worktree: str | None
) -> tuple[PendingChanges, list[Path]]:
    """A path is from the current folder; or from the root, as `changes list` prints it."""
    turn = onyx.new_turn()  # In a chat, it has the session, its worktree and the open buffers.
    if not onyx.find(Chat):
        turn = evolve(turn, session=next(iter(Sessions(onyx).ids()), None))
    root = required_modes(onyx).workspace(None, worktree).root if worktree else turn.workspace.root
    workspace = turn.workspace.at(root)
    pending = PendingChanges(onyx, turn, workspace)
    folder = workspace.root / onyx.folder.relative_to(onyx.workspace.root)

    def locate(path: str) -> Path:
        near, far = folder / path, workspace.root / path
        if workspace.is_visible(near) and not near.exists():
            return near if pending.list(near) else far
        return near

    return pending, [locate(path) for path in paths]


def _selected(
    onyx: Onyx, paths: Sequence[str], worktree: str | None
) -> tuple[PendingChanges, list[Change]]:
    pending, located = _addressed(onyx, paths, worktree)
    for typed, path in zip(paths, located, strict=True):
        if not pending.list(path):
            raise OnyxError(f"{typed} has no pending change. See `changes list`.")
    return pending, pending.list(*located)


def _single(found: list[Change]) -> Change:
    if len(found) != 1:
        raise click.UsageError("--hunk needs the path of one file with a pending change.")
    return found[0]


def _row(change: Change) -> str:
    row = f"{_GLYPHS[change.status]} {change.status:<8}  {change.path}"
    return f"{row}  (protected)" if change.protected else row


def _show(onyx: Onyx, change: Change, hunk: int | None = None) -> None:
    if change.status == "conflict":
        onyx.host.notify(f"Conflict: {change.path} has changed since this edit was made for it.")
    onyx.host.show(change.diff(hunk), "diff")


def _tell(onyx: Onyx, verb: str, found: list[Change], hunks: Sequence[int]) -> None:
    part = f"hunk {', '.join(map(str, hunks))} of " if hunks else ""
    onyx.host.notify(f"{verb} {part}{', '.join(c.path for c in found)}." if found else _NONE)


COMMANDS = (changes, keep, discard, undo, redo)
