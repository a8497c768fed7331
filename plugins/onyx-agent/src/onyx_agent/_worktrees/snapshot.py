"""A worktree as git would store it: commits, edits and untracked files together."""

import os
from pathlib import Path

from attrs import frozen

from onyx_agent._worktrees.git import commit_of, fields, joined, spare_index
from onyx_agent._worktrees.layout import Worktree
from onyx_chat import Repository
from onyx_kernel import OnyxError

_SUBMODULE = "160000"
PLAIN_DIFF = ("-r", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none")


@frozen
class Entry:
    """A changed path. `letter` is git's: A, D, M, R or T. Only a rename has two paths."""

    letter: str
    paths: tuple[str, ...]
    is_repository: bool


@frozen
class Snapshot:
    base: str
    commit: str
    left_behind: tuple[str, ...]
    """What git cannot carry, in words."""


def snapshot(git: Repository, worktree: Worktree) -> Snapshot:
    """The worktree's own index and `.git` are not read, and nothing in it is changed."""
    if not (base := git.commit(worktree.base)):
        raise OnyxError(f"Git has lost {worktree.base}. Copy what you need from {worktree.path}.")
    tip = git.commit(f"worktrees/{worktree.id}/HEAD") or git.commit(worktree.branch) or base
    others = git.ask("for-each-ref", f"--no-merged={tip}", "--format=%(refname)", worktree.branches)
    left = [f"the commits on {ref}" for ref in others.splitlines()]
    tree = f"{tip}^{{tree}}"
    if worktree.path.is_dir() and not worktree.path.is_symlink():
        try:
            tree, files = _stored(git, worktree.path, tip)
        except OSError as error:
            raise OnyxError(f"Could not read {error.filename}: {error.strerror}.") from error
        left += files
    elif git.ask("rev-list", "-1", base, f"^{tip}"):
        # What an earlier Apply carried from the folder would now read as deleted.
        raise OnyxError(
            f"{worktree.path} has gone since it was last applied. Use `git merge {worktree.branch}`"
            " for any later commits, and then discard it."
        )
    return Snapshot(base, commit_of(git, tree, base), tuple(left))


def entries(git: Repository, old: str, new: str, *, renames: bool = True) -> list[Entry]:
    option = "--find-renames" if renames else "--no-renames"
    items = iter(fields(git.ask("diff-tree", *PLAIN_DIFF, option, "--raw", "-z", old, new)))
    found = []
    for header in items:
        old_mode, new_mode, _, _, status = header.removeprefix(":").split()
        paths = (next(items), next(items)) if status[0] == "R" else (next(items),)
        found.append(Entry(status[0], paths, _SUBMODULE in (old_mode, new_mode)))
    return found


def _stored(git: Repository, root: Path, tip: str) -> tuple[str, list[str]]:
    with spare_index(git, root) as run:
        run("read-tree", tip)
        staged = fields(run("ls-files", "-z", "--stage"))
        submodules = [line.partition("\t")[2] for line in staged if line.startswith(_SUBMODULE)]
        # Or `add` would run git inside each, under settings that the agent may have written.
        run("update-index", "--skip-worktree", "-z", "--stdin", stdin=joined(submodules))
        run("add", "--update")
        untracked = ("ls-files", "-z", "--others", "--exclude-standard")
        new = fields(run(*untracked))
        files = [name for name in new if not name.endswith("/")]
        run("update-index", "--add", "-z", "--stdin", stdin=joined(files))
        ignored = fields(run(*untracked, "--ignored", "--directory", "--no-empty-directory"))
        tree = run("write-tree").strip()
    # In a folder that it tracks, git passes over a `.git` in silence.
    tracked = {folder for line in staged for folder in Path(line.partition("\t")[2]).parents}
    nested = [
        f"{(f / '.git').as_posix()}/" for f in sorted(tracked) if (root / f / ".git").is_dir()
    ]
    nested += [name for name in new if name.endswith("/")]
    return tree, [
        *(f"{name} (a repository of its own)" for name in nested),
        *(f"{name} (a submodule)" for name in submodules if _holds_anything(root / name)),
        *(f"{name} (ignored by git)" for name in ignored if not _is_cache(root / name)),
    ]


def _holds_anything(path: Path) -> bool:
    return bool(os.listdir(path)) if path.is_dir() else os.path.lexists(path)


def _is_cache(path: Path) -> bool:
    """Compiled Python, a folder that its maker has tagged as safe to delete, or only such."""
    if any(f.name == "__pycache__" or (f / "CACHEDIR.TAG").is_file() for f in (path, path.parent)):
        return True
    return path.is_dir() and not path.is_symlink() and all(map(_is_cache, path.iterdir()))
