"""Finds the paths of a project that a command must not read, or must not change."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from attrs import Factory, define

from onyx_agent._tools.protected import protection
from onyx_agent._worktrees.layout import FOLDER
from onyx_kernel import Workspace

# Installed code has files such as cacert.pem, which hold no secret and which programs need.
_INSTALLED = ("node_modules", "site-packages", "__pycache__")
_MARKS_OF_A_CACHE = ("pyvenv.cfg", "CACHEDIR.TAG")
_STEER_GIT = ("hooks", "config", "config.worktree", "commondir", "gitdir", "info/attributes")


@define
class Survey:
    hidden: list[Path] = Factory(list)
    read_only: list[Path] = Factory(list)

    def add(self, view: Workspace, is_readable: Callable[[str], bool]) -> None:
        """Worktrees inside it are surveyed too, each from its own root."""
        is_hidden, is_protected = view.hider(), protection(view.root)
        self.read_only.append(view.root / ".onyx")
        folders = [""]
        for folder in folders:
            for entry in _entries(view.root / folder):
                name, path = folder + entry.name, Path(entry)
                is_folder = entry.is_dir(follow_symlinks=False)
                if entry.name == ".git":
                    self.add_git_folder(path)
                elif name == FOLDER and is_folder:
                    for worktree in (e for e in _entries(path) if e.is_dir(follow_symlinks=False)):
                        self.add(view.at(Path(worktree)), is_readable)
                elif entry.is_symlink() and not _leads_inside(path, view.root):
                    continue  # The workspace refuses all that is outside, /usr/bin/python too.
                elif is_hidden(name, is_folder) or not is_readable(name):
                    self.hidden.append(path)
                elif not is_folder:
                    self.read_only += [path] if is_protected(name) else []
                elif is_hidden(f"{name}/any name", False) and _hides_all_inside(view, name):
                    self.hidden.append(path)
                elif not _is_installed(path):
                    folders.append(f"{name}/")

    def add_git_folder(self, path: Path) -> None:
        """What would make the user's next git command run a program."""
        self.read_only += [path / name for name in _STEER_GIT] if path.is_dir() else [path]


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return iter(list(entries))
    except OSError:
        return iter([])


def _leads_inside(link: Path, root: Path) -> bool:
    return Path(os.path.realpath(link)).is_relative_to(root)


def _hides_all_inside(view: Workspace, folder: str) -> bool:
    """As `secrets/**` does. Hiding it whole spares the sandbox a mount for each file."""
    names = (f"{folder}/{entry.name}" for entry in _entries(view.root / folder))
    return not any(map(view.is_visible, names))


def _is_installed(folder: Path) -> bool:
    marks = (folder / mark for mark in _MARKS_OF_A_CACHE)
    return folder.name in _INSTALLED or any(map(os.path.exists, marks))
