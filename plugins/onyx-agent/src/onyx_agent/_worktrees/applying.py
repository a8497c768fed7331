"""Apply: the one way that a worktree's work reaches the checkout."""

from onyx_agent._tools.pending import pending_changes
from onyx_agent._worktrees import carrying, review
from onyx_agent._worktrees.git import checkout_of, current_branch
from onyx_agent._worktrees.layout import Worktree
from onyx_agent._worktrees.snapshot import entries, snapshot
from onyx_agent._worktrees.worktrees import Worktrees
from onyx_chat import Repository
from onyx_kernel import Host, Onyx, OnyxError, Workspace


def apply(onyx: Onyx, worktree: Worktree, host: Host, *, any_branch: bool = False) -> None:
    """Stage its work in the checkout. It is then removed, unless it holds more than that."""
    worktrees, git = onyx.get(Worktrees), checkout_of(onyx)
    view = onyx.workspace.at(worktree.path)
    with worktrees.using(worktree):
        with worktrees.alone():
            try:
                if not any_branch:
                    _check_branch(git, worktrees.origin(worktree))
                work = snapshot(git, worktree)
                ours, merged = carrying.prepared(git, work)
            except OnyxError as error:
                raise type(error)(f"Nothing was applied, and nothing deleted. {error}") from error
            changes = entries(git, ours, merged)
            cautions = review.cautions(changes, review.hidden_among(changes, view))
            carrying.carry(git, ours, merged)
            git.change("update-ref", worktree.base, work.commit)
        if changes:
            host.show(review.summary(changes))
        done = "Staged in your checkout, for you to commit." if changes else "Nothing to stage."
        host.notify("\n".join([done, *cautions]))
        if left := [*work.left_behind, *_hand_over_pending(onyx, view, host)]:
            host.notify(f"Not carried over: {review.some_of(left)}.")
            if not host.confirm("Delete the worktree, and these with it?"):
                host.notify(f"Kept {worktree.path} until `onyx worktree discard {worktree.id}`.")
                return
        worktrees.remove(worktree)


def _check_branch(git: Repository, origin: str | None) -> None:
    if (current := current_branch(git)) != origin:
        raise OnyxError(
            f"The worktree was made from {origin or 'a detached HEAD'}, and your checkout is now"
            f" on {current or 'a detached HEAD'}. Switch back, or pass --here."
        )


def _hand_over_pending(onyx: Onyx, view: Workspace, host: Host) -> list[str]:
    """Edits that wait for a Keep go on waiting, in the checkout. Returns those that cannot."""
    theirs, ours = pending_changes(onyx, view), pending_changes(onyx, onyx.workspace)
    moved, stuck = [], []
    for change in theirs.list():
        try:
            ours.stage(change.path, change.new, base=change.old)
        except OnyxError as error:
            stuck.append(f"the pending change to {change.path} ({error})")
        else:
            theirs.discard(change.path)
            moved.append(change.path)
    if moved:
        host.notify(f"Still waiting for your Keep: {review.some_of(moved)}. See `onyx changes`.")
    return stuck
