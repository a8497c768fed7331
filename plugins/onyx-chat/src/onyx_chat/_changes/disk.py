"""Writes several files as one step."""

import stat
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from attrs import evolve, frozen

from onyx_kernel import Workspace


@frozen
class Rewrite:
    """A file's text before and after. `None` stands for a file that does not exist."""

    path: str
    before: str | None
    after: str | None
    mode: int | None = None
    """The permissions of a deleted file, for when it is brought back."""


def text_of(workspace: Workspace, path: str) -> str | None:
    return workspace.read(path) if workspace.is_file(path) else None


def planned(workspace: Workspace, path: str, before: str | None, after: str | None) -> Rewrite:
    if before is not None and after is None:
        with suppress(FileNotFoundError):  # An editor's buffer that was never saved.
            mode = stat.S_IMODE((workspace.root / workspace.locate(path)).stat().st_mode)
            return Rewrite(path, before, after, mode)
    return Rewrite(path, before, after)


def write_all(workspace: Workspace, rewrites: Iterable[Rewrite]) -> None:
    """If one file cannot be written, those before it are put back."""
    with ExitStack() as rollback:
        for rewrite in rewrites:
            if rewrite.before != rewrite.after:
                _put(workspace, rewrite)
                reverse = evolve(rewrite, before=rewrite.after, after=rewrite.before)
                rollback.callback(_put, workspace, reverse)
        rollback.pop_all()


def _put(workspace: Workspace, rewrite: Rewrite) -> None:
    if rewrite.after is None:
        workspace.delete(rewrite.path)
        return
    workspace.rewrite(rewrite.path, rewrite.before, rewrite.after)
    if rewrite.mode is not None:
        (workspace.root / workspace.locate(rewrite.path)).chmod(rewrite.mode)
