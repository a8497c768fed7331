"""What a confined shell must be able to write, outside its worktree, to commit there."""

from contextlib import suppress
from pathlib import Path

from onyx_agent._worktrees.layout import FOLDER, shared_git_folder, worktree_of


def git_writable_paths(worktree_root: Path) -> tuple[Path, ...]:
    """Its own HEAD, index and branch, and loose objects: no hook, setting, pack or other ref.

    Ask before each command, since git removes empty folders. Any other folder gets nothing.
    """
    if worktree_root.parent.name != FOLDER:
        return ()
    worktree = worktree_of(worktree_root.parent.parent, worktree_root.name)
    if not worktree.git_folder.is_dir():
        return ()
    objects = shared_git_folder(worktree.checkout) / "objects"
    loose = [objects / f"{prefix:02x}" for prefix in range(256)]
    folders = [worktree.git_folder, *worktree.branch_folders, *loose]
    for folder in folders:
        with suppress(OSError):  # A reftable repository has no folders of refs.
            folder.mkdir(parents=True, exist_ok=True)
    return tuple(folder for folder in folders if folder.is_dir() and not folder.is_symlink())
