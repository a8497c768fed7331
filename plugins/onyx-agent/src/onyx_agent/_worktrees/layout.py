"""Where a worktree's parts are. All follows from its path, and nothing from what it holds."""

import os
from pathlib import Path

from attrs import frozen

FOLDER = ".onyx-agents"


@frozen
class Worktree:
    id: str
    path: Path
    branch: str

    @property
    def checkout(self) -> Path:
        return self.path.parent.parent

    @property
    def git_folder(self) -> Path:
        """Its own HEAD and index."""
        return shared_git_folder(self.checkout) / "worktrees" / self.id

    @property
    def branches(self) -> str:
        """A folder of refs to itself: git writes a lock beside each ref that it moves."""
        return f"refs/heads/{self.branch.rpartition('/')[0]}"

    @property
    def branch_folders(self) -> tuple[Path, Path]:
        shared = shared_git_folder(self.checkout)
        return shared / self.branches, shared / "logs" / self.branches

    @property
    def base(self) -> str:
        """A ref to what the checkout already has of it, out of the agent's reach."""
        return f"refs/onyx-agents/{self.id}"


def worktree_of(checkout: Path, id: str) -> Worktree:
    return Worktree(id, checkout / FOLDER / id, f"onyx-agents/{id}/work")


def own_git_folder(checkout: Path) -> Path:
    """`.git`, or where that file leads in a linked worktree or a submodule."""
    link = checkout / ".git"
    return checkout / _line(link).removeprefix("gitdir: ") if link.is_file() else link


def shared_git_folder(checkout: Path) -> Path:
    """The folder with the objects, refs and configuration."""
    own = own_git_folder(checkout)
    link = own / "commondir"
    return (own / _line(link) if link.is_file() else own).resolve()


def _line(file: Path) -> str:
    return os.fsdecode(file.read_bytes().rstrip(b"\r\n"))
