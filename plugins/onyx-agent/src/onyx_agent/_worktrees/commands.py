"""`onyx worktree`."""

import json

import click

from onyx_agent._worktrees.worktrees import Worktrees
from onyx_chat import Conversation, Modes, PendingChanges
from onyx_kernel import Onyx

_id = click.argument("id", required=False)


@click.group("worktree", invoke_without_command=True)
@click.pass_context
def group(context: click.Context) -> None:
    """Review, apply or discard the agent's work in a worktree.

    A prefix of ID is enough. With only one worktree, you can omit it.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_)


@group.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.pass_obj
def list_(onyx: Onyx, as_json: bool) -> None:
    """List the worktrees, oldest first."""
    worktrees = onyx.get(Worktrees)
    found = worktrees.list()
    if as_json:
        rows = [
            {"id": w.id, "path": str(w.path), "branch": w.branch, "in_use": worktrees.is_live(w)}
            for w in found
        ]
        onyx.host.show(json.dumps(rows), "json")
    elif found:
        lines = (
            f"{w.id}  {w.branch}  {w.path}{'  (in use)' * worktrees.is_live(w)}" for w in found
        )
        onyx.host.show("\n".join(lines))
    else:
        onyx.host.notify("There are no worktrees.")


@group.command()
@_id
@click.pass_obj
def diff(onyx: Onyx, id: str | None) -> None:
    """Show the work: commits, edits and new files together."""
    from onyx_agent._worktrees import review
    from onyx_agent._worktrees.plumbing import checkout_of, entries

    worktrees = onyx.get(Worktrees)
    worktree, git = worktrees.find(id), checkout_of(onyx)
    view, work = onyx.workspace.at(worktree.path), worktrees.snapshot(git, worktree)
    changes = entries(git, work.base, work.commit)
    hidden = review.hidden_among(changes, view)
    if text := review.patch(git, work, hidden):
        onyx.host.show(text, "diff")
    if waiting := onyx.get(PendingChanges).at(view).diff():
        onyx.host.notify("These will still wait for your Keep after Apply:")
        onyx.host.show(waiting, "diff")
    elif not changes:
        onyx.host.notify(f"Worktree {worktree.id} has no changes to apply.")
    for caution in review.cautions(changes, hidden, worktree.checkout):
        onyx.host.notify(caution)
    if work.left_behind:
        onyx.host.notify(f"Apply will skip: {review.some_of(work.left_behind)}.")


@group.command()
@_id
@click.option(
    "--here", is_flag=True, help="Apply it even if your checkout is now on another branch."
)
@click.pass_obj
def apply(onyx: Onyx, id: str | None, here: bool) -> None:
    """Stage the work in your checkout, and remove the worktree."""
    from onyx_agent._worktrees import merge_back

    merge_back.apply(onyx, onyx.get(Worktrees).find(id), onyx.host, any_branch=here)
    _return_to_checkout(onyx)


@group.command()
@_id
@click.pass_obj
def discard(onyx: Onyx, id: str | None) -> None:
    """Delete a worktree, its branch and all the work in it."""
    worktrees = onyx.get(Worktrees)
    worktree = worktrees.find(id)
    worktrees.discard(worktree)
    onyx.host.notify(f"Discarded worktree {worktree.id}.")
    _return_to_checkout(onyx)


def _return_to_checkout(onyx: Onyx) -> None:
    """A chat that worked there says so now, and not whenever it next looks."""
    if conversation := onyx.find(Conversation):
        onyx.get(Modes).workspace(conversation.id)


COMMANDS = (group,)
