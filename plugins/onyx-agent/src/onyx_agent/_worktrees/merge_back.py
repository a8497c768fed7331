"""Apply: brings a worktree's work into the checkout. Every check comes before the first write."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from onyx_agent._worktrees import review
from onyx_agent._worktrees.layout import FOLDER, Worktree, own_git_folder
from onyx_agent._worktrees.plumbing import (
    Entry,
    checkout_of,
    commit_of,
    current_branch,
    entries,
    fields,
    joined,
)
from onyx_agent._worktrees.review import some_of
from onyx_agent._worktrees.snapshot import Snapshot
from onyx_agent._worktrees.worktrees import Worktrees
from onyx_chat import PendingChanges, Repository
from onyx_kernel import Cancelled, Host, Onyx, OnyxError, Workspace, replace_file

_MOST_MESSAGES = 200
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_BY_GIT = "Commit in the worktree, and merge its branch with git."


def apply(onyx: Onyx, worktree: Worktree, host: Host, *, any_branch: bool = False) -> None:
    """Stage its work in the checkout. It is then removed, unless it holds more than that."""
    worktrees, git = onyx.get(Worktrees), checkout_of(onyx)
    view = onyx.workspace.at(worktree.path)
    with worktrees.using(worktree):
        with worktrees.alone():
            try:
                if not any_branch:
                    _check_branch(git, worktrees.origin(worktree))
                work = worktrees.snapshot(git, worktree)
                ours, merged = _prepared(git, work)
            except OnyxError as error:
                raise type(error)(f"Nothing was applied, and nothing deleted. {error}") from error
            changes = entries(git, ours, merged)
            cautions = review.cautions(
                changes, review.hidden_among(changes, view), worktree.checkout
            )
            # What the agent merged in from the user's branch is not its own to describe.
            known = filter(None, (work.base, git.commit("HEAD")))
            messages = git.messages(work.tip, "--not", *known, most=_MOST_MESSAGES)[::-1]
            _carry(git, ours, merged)
            if changes and messages:
                cautions.insert(0, _keep_messages(git, messages))
            git.write.update_ref(worktree.base, work.commit)
        if changes:
            host.show(review.summary(changes))
        done = "Staged in your checkout, for you to commit." if changes else "Nothing to stage."
        host.notify("\n".join([done, *cautions]))
        if left := [*work.left_behind, *_hand_over_pending(onyx, view, host)]:
            host.notify(f"Not applied: {some_of(left)}.")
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
    ours = onyx.get(PendingChanges).at(onyx.workspace)
    theirs = ours.at(view)
    moved, stuck = [], []
    for change in theirs.list():
        try:
            ours.adopt(theirs, change.path)
        except OnyxError as error:
            stuck.append(f"the pending change to {change.path} ({error})")
        else:
            moved.append(change.path)
    if moved:
        host.notify(f"Still waiting for your review: {some_of(moved)}. See `onyx changes`.")
    return stuck


def _keep_messages(git: Repository, messages: list[str]) -> str:
    """Where `git merge --squash` leaves them, so that the next `git commit` starts from them."""
    file = own_git_folder(git.workspace.root) / "SQUASH_MSG"
    earlier = file.read_bytes().rstrip() + b"\n\n" if file.is_file() else b""
    replace_file(file, earlier + "\n\n".join(messages).encode() + b"\n", private=False)
    subjects = (f"  {message.partition(chr(10))[0]}" for message in messages)
    return "\n".join(["`git commit` will start from the agent's commit messages:", *subjects])


def _prepared(git: Repository, work: Snapshot) -> tuple[str, str]:
    """The tree that the index holds, and the one that it should. Raises if that cannot be."""
    own, unmerged = own_git_folder(git.workspace.root), git.read.ls_files(unmerged=True)
    if any((own / name).exists() for name in _UNFINISHED) or unmerged:
        raise OnyxError("Your checkout is in the middle of a merge or a rebase. Finish that first.")
    ours = git.write.write_tree()
    merged = _merged(git, ours, work)
    git.write.update_index("-q", "--ignore-submodules", "--refresh")
    for names, message in _obstacles(git, entries(git, ours, merged, renames=False)):
        if names:
            raise OnyxError(message.format(some_of(sorted(names))))
    _switch(git, ours, merged, "--dry-run")
    return ours, merged


def _carry(git: Repository, ours: str, merged: str) -> None:
    """As in a change of branch, files that are the same in both trees are left as they are."""
    try:
        _switch(git, ours, merged)
    except Cancelled:
        raise
    except OnyxError as error:
        names = [entry.paths[0] for entry in entries(git, ours, merged, renames=False)]
        raise OnyxError(
            f"{error}\nApply stopped part of the way, so these may be half written:"
            f" {some_of(names)}. Git's index still has your text, and the worktree is whole."
            " Make room, `git restore` them, delete those that are new, and apply again."
        ) from error


def _switch(git: Repository, ours: str, merged: str, *options: str) -> None:
    git.write.read_tree("--no-recurse-submodules", *options, "-m", "-u", ours, merged)


def _merged(git: Repository, ours: str, work: Snapshot) -> str:
    if not entries(git, work.base, ours, renames=False):
        return work.commit
    sides = (commit_of(git, ours, work.base), work.commit)
    tree, *rest = fields(git.write.merge_tree(*sides, write_tree=True, name_only=True, z=True))
    if rest:
        names = rest[: rest.index("")] if "" in rest else rest
        raise OnyxError(
            f"The worktree conflicts with your own changes to {some_of(names) or 'its folders'}."
            " Edit either side until they agree, or commit both and use `git merge`."
        )
    return tree


def _obstacles(git: Repository, changes: list[Entry]) -> Iterator[tuple[Collection[str], str]]:
    root = git.workspace.root
    letters = {entry.paths[0]: entry.letter for entry in changes}
    deleted = {name for name, letter in letters.items() if letter == "D"}
    yield (
        [entry.paths[0] for entry in changes if entry.is_repository],
        f"Onyx cannot apply a submodule or a nested repository: {{}}. {_BY_GIT}",
    )
    yield (
        [name for name in letters if name.partition("/")[0].lower() == FOLDER],
        "These would be written among your worktrees: {}. Delete them in the worktree.",
    )
    yield (
        _filtered(git, letters.keys() - deleted),
        f"These need a git filter, such as LFS, and Onyx runs none: {{}}. {_BY_GIT}",
    )
    unstaged = git.read.diff_files(name_only=True, z=True, ignore_submodules="all")
    yield (
        letters.keys() & fields(unstaged),
        "You have unstaged changes to {}. Stage them with `git add`, and they will be merged.",
    )
    # Git itself would overwrite an ignored file without a word.
    added = (name for name, letter in letters.items() if letter == "A")
    yield (
        {found for name in added for found in _in_the_way(root, name)} - deleted,
        "Your untracked or ignored files would be overwritten: {}. Move them away.",
    )
    yield (
        [name for name in letters if not _can_be_replaced(root / name)],
        "You lack permission to write to the folder of {}.",
    )


def _filtered(git: Repository, names: Collection[str]) -> list[str]:
    keys = fields(git.read.config("--get-regexp", r"^filter\.", z=True, name_only=True))
    if not (drivers := {key.removeprefix("filter.").rpartition(".")[0] for key in keys}):
        return []
    said = fields(git.read.check_attr("filter", z=True, stdin=True, istream=joined(names)))
    return [name for name, driver in zip(said[::3], said[2::3], strict=True) if driver in drivers]


def _in_the_way(root: Path, name: str) -> Iterator[str]:
    """The files and links that must go before `name` can be a file."""
    for part in (*reversed(PurePosixPath(name).parents[:-1]), PurePosixPath(name)):
        if os.path.islink(root / part) or os.path.isfile(root / part):
            yield str(part)
            return
    for parent, folders, files in os.walk(root / name):
        links = [folder for folder in folders if os.path.islink(Path(parent, folder))]
        yield from (Path(parent, file).relative_to(root).as_posix() for file in files + links)


def _can_be_replaced(path: Path) -> bool:
    return os.access(next(folder for folder in path.parents if os.path.isdir(folder)), os.W_OK)
