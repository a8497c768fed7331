"""Makes, mends and removes what a worktree has on disk."""

import os
import shutil
import stat
from pathlib import Path

from onyx_agent._worktrees.git import EVERY_FILE
from onyx_agent._worktrees.layout import Worktree
from onyx_chat import Repository

# From the checkout, a worktree would be a second copy of each file, under a name that the
# project's own rules do not match.
_COVERS = (".gitignore", ".onyxnoai")


def make(git: Repository, worktree: Worktree, commit: str) -> None:
    worktree.path.parent.mkdir(exist_ok=True)
    for name in _COVERS:
        _rewrite(worktree.path.parent / name, "*")
    # A confined shell can write loose objects but not packs, so history is put in a pack.
    git.change("repack", "-q", "-n", "-l", "--no-write-bitmap-index")
    git.change("update-ref", worktree.base, commit)
    place = ("-b", worktree.branch, str(worktree.path), commit)
    git.change(*EVERY_FILE, "worktree", "add", "-q", *place)


def mend(worktree: Worktree) -> None:
    """Put back the files that tell git where its settings are, for when the user runs it there."""
    own, link = worktree.git_folder, worktree.path / ".git"
    if all(folder.is_dir() and not folder.is_symlink() for folder in (own, worktree.path)):
        _remove(own / "config.worktree")
        _rewrite(own / "commondir", "../..")
        _rewrite(own / "gitdir", link.as_posix())
        if link.is_symlink() or not link.is_dir():
            _rewrite(link, f"gitdir: {own.as_posix()}")


def remove(git: Repository, worktree: Worktree) -> None:
    """Not `git worktree remove`, which believes files that the agent could write."""
    # The folders of refs go first: through a link in there, git would delete another branch.
    for folder in (worktree.path, worktree.git_folder, *worktree.branch_folders):
        if folder.parent.is_dir():
            _remove(folder)
    packed = git.ask("for-each-ref", "--format=%(refname)", worktree.branches).splitlines()
    deletions = "".join(f"delete {ref}\n" for ref in (*packed, worktree.base))
    git.change("update-ref", "--no-deref", "--stdin", stdin=deletions)
    home = worktree.path.parent
    if home.is_dir() and {*os.listdir(home)} <= {*_COVERS}:
        _remove(home)


def set_aside(folder: Path) -> Path:
    """At the same depth, so that hiding rules still match from its root."""
    return folder.rename(folder.with_name(f".aside-{folder.name[:50]}-{os.urandom(3).hex()}"))


def _rewrite(file: Path, line: str) -> None:
    """Whatever stands there is replaced, and a link is not followed."""
    if file.is_dir():
        _remove(file)
    draft = file.with_name(f".onyx-{os.urandom(6).hex()}.tmp")
    draft.write_bytes(os.fsencode(f"{line}\n"))
    draft.replace(file)


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    # Build tools leave read-only folders, and on Windows a read-only file cannot be deleted.
    path.chmod(stat.S_IRWXU)
    for parent, folders, files in os.walk(path):
        for name in folders + files * (os.name == "nt"):
            if not (entry := Path(parent, name)).is_symlink():
                entry.chmod(stat.S_IRWXU)
    shutil.rmtree(path)
