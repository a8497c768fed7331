"""Brings a snapshot into the checkout, staged. Every check comes before the first write."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from onyx_agent._worktrees.git import commit_of, fields, joined
from onyx_agent._worktrees.layout import FOLDER, own_git_folder
from onyx_agent._worktrees.review import some_of
from onyx_agent._worktrees.snapshot import Entry, Snapshot, entries
from onyx_chat import Repository
from onyx_kernel import Cancelled, OnyxError

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_BY_GIT = "Commit in the worktree, and merge its branch with git."


def prepared(git: Repository, work: Snapshot) -> tuple[str, str]:
    """The tree that the index holds, and the one that it should. Raises if that cannot be."""
    own = own_git_folder(git.workspace.root)
    if any((own / name).exists() for name in _UNFINISHED) or git.ask("ls-files", "--unmerged"):
        raise OnyxError("Your checkout is in the middle of a merge or a rebase. Finish that first.")
    ours = git.change("write-tree").strip()
    merged = _merged(git, ours, work)
    git.change("update-index", "-q", "--ignore-submodules", "--refresh")
    for names, message in _obstacles(git, entries(git, ours, merged, renames=False)):
        if names:
            raise OnyxError(message.format(some_of(sorted(names))))
    _switch(git, ours, merged, "--dry-run")
    return ours, merged


def carry(git: Repository, ours: str, merged: str) -> None:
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
    git.change("read-tree", "--no-recurse-submodules", *options, "-m", "-u", ours, merged)


def _merged(git: Repository, ours: str, work: Snapshot) -> str:
    if not entries(git, work.base, ours, renames=False):
        return work.commit
    sides = (commit_of(git, ours, work.base), work.commit)
    tree, *rest = fields(git.change("merge-tree", "--write-tree", "--name-only", "-z", *sides))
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
        f"Onyx cannot carry a submodule or a nested repository: {{}}. {_BY_GIT}",
    )
    yield (
        [name for name in letters if name.partition("/")[0].lower() == FOLDER],
        "These would be written among your worktrees: {}. Delete them in the worktree.",
    )
    yield (
        _filtered(git, letters.keys() - deleted),
        f"These need a git filter, such as LFS, and Onyx runs none: {{}}. {_BY_GIT}",
    )
    unstaged = git.ask("diff-files", "--name-only", "-z", "--ignore-submodules=all")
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
        "You have no right to write to the folder of {}.",
    )


def _filtered(git: Repository, names: Collection[str]) -> list[str]:
    keys = fields(git.ask("config", "-z", "--name-only", "--get-regexp", r"^filter\."))
    if not (drivers := {key.removeprefix("filter.").rpartition(".")[0] for key in keys}):
        return []
    said = fields(git.change("check-attr", "-z", "--stdin", "filter", stdin=joined(names)))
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
