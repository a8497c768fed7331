"""A project's worktrees, from their making to their end. Any number of processes can share them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from onyx_agent._worktrees import environment, folders
from onyx_agent._worktrees.layout import FOLDER, Worktree, exclude_from_git, shell_home, worktree_of
from onyx_agent._worktrees.plumbing import checkout_of, current_branch
from onyx_agent._worktrees.snapshot import Snapshot, ignored_files, snapshot
from onyx_chat import PendingChanges, Repository
from onyx_kernel import Host, Onyx, OnyxError, StoredFile, Turn

if TYPE_CHECKING:
    from filelock import BaseFileLock

__all__ = ["Worktree", "Worktrees"]

_Worktrees = list[Worktree]


@frozen
class _Origin:
    branch: str | None
    set_up: tuple[str, ...] = ()
    """The ignored files that the set-up command made."""


class Worktrees:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._root = onyx.workspace.root
        self._records = onyx.project_home / "worktrees"

    def create(self, turn: Turn) -> Worktree:
        """A new worktree, on a branch of its own, at the checkout's last commit."""
        git = checkout_of(self._onyx, turn)
        if not (head := git.commit("HEAD")):
            raise OnyxError("A worktree starts from a commit, and there is none yet. Commit first.")
        if self._root.parent.name == FOLDER:
            raise OnyxError(f"This is a worktree already. Start in {self._root.parent.parent}.")
        if (self._root / FOLDER).is_symlink() or git.read.ls_files("--", FOLDER):
            raise OnyxError(f"Worktrees go in {FOLDER}, which here is a link or is tracked by git.")
        worktree = worktree_of(self._root, os.urandom(4).hex())
        origin = _Origin(current_branch(git))
        with self.alone(), turn.host.progress("Making a worktree"):
            exclude_from_git(self._onyx, f"{FOLDER}/")
            self._set_strays_aside(turn.host)
            try:
                self._partial(worktree).touch()
                self._record(worktree).write(origin)
                folders.make(git, worktree, head)
                if environment.set_up(self._onyx, turn, worktree):
                    made = tuple(ignored_files(git, worktree.path, head))
                    self._record(worktree).write(evolve(origin, set_up=made))
                self._partial(worktree).unlink()
            except BaseException:
                with suppress(OnyxError, OSError):
                    self._delete(worktree)
                raise
        if git.read.status(porcelain=True, ignore_submodules="all"):
            turn.host.notify("The worktree starts from your last commit, without your other edits.")
        return worktree

    def list(self) -> _Worktrees:
        """Oldest first. Git is told where they are now, if the project has moved."""
        found = []
        for record in self._records.glob("*.json"):
            with suppress(FileNotFoundError):
                found.append((record.stat().st_mtime_ns, record.stem))
        every = [worktree_of(self._root, id) for _, id in sorted(found)]
        for worktree in every:
            with suppress(OSError):
                if folders.has_moved(worktree) and not self._partial(worktree).exists():
                    folders.mend(worktree)
        return every

    def find(self, id: str | None) -> Worktree:
        """By its id, the start of its id, or its branch. Given nothing, the only one."""
        every = self.list()
        if not every:
            raise OnyxError("There are no worktrees. `onyx ask --worktree` makes one.")
        typed = (id or "").strip().lower()
        found = [w for w in every if id is None or typed == w.branch or _begins(w.id, typed)]
        if len(found) == 1:
            return found[0]
        problem = "There are several worktrees" if found else f"There is no worktree {id!r}"
        raise OnyxError(f"{problem}. Name one of: {', '.join(w.id for w in found or every)}.")

    @contextmanager
    def using(self, worktree: Worktree) -> Iterator[Worktree]:
        """Mark it as live, so that nobody else uses, applies or discards it. A crash unmarks it."""
        with self._holding(worktree):
            if self._partial(worktree).exists():
                raise OnyxError(
                    f"Onyx was stopped while it made or removed worktree {worktree.id}, so files"
                    f" are missing from it. `onyx worktree discard {worktree.id}` removes it."
                )
            yield worktree

    def is_live(self, worktree: Worktree) -> bool:
        from filelock import Timeout

        with suppress(Timeout), self._lock(worktree.id).acquire(timeout=0):
            return False
        return True

    def discard(self, worktree: Worktree) -> None:
        with self._holding(worktree):
            self.remove(worktree)

    def remove(self, worktree: Worktree) -> None:
        """`discard`, for the one who is `using` it."""
        with self.alone():
            self._delete(worktree)
        with suppress(OSError):  # Whoever locks it next finds no record, and gives up.
            os.unlink(self._lock(worktree.id).lock_file)
        with suppress(OnyxError):  # With AI off they cannot be reached, and will never be again.
            self._onyx.get(PendingChanges).at(self._onyx.workspace.at(worktree.path)).erase()

    def origin(self, worktree: Worktree) -> str | None:
        """The branch that it was made from. `None` for a detached HEAD."""
        return self._origin(worktree).branch

    def snapshot(self, git: Repository, worktree: Worktree) -> Snapshot:
        return snapshot(git, worktree, self._origin(worktree).set_up)

    def offer_leftovers(self, host: Host) -> None:
        """Ask about the worktrees that no run is using. With nobody to ask, they are named."""
        if not (left := [worktree for worktree in self.list() if not self.is_live(worktree)]):
            return
        found = f"Worktrees left from earlier runs: {', '.join(w.id for w in left)}."
        match host.choose(found, ["Keep", "Discard all"]):
            case "Discard all":
                for worktree in left:
                    try:
                        self.discard(worktree)
                    except OnyxError as error:
                        host.notify(str(error))
            case None:
                host.notify(f"{found} See `onyx worktree --help`.")

    @contextmanager
    def alone(self) -> Iterator[None]:
        """One change at a time to the checkout and to the folder of worktrees."""
        try:
            with self._lock("all"):
                yield
        except OSError as error:
            raise OnyxError(f"Could not change {error.filename}: {error.strerror}.") from error

    @contextmanager
    def _holding(self, worktree: Worktree) -> Iterator[None]:
        from filelock import Timeout

        with ExitStack() as held:
            try:
                held.enter_context(self._lock(worktree.id).acquire(timeout=0.2))
            except Timeout:
                raise OnyxError(f"Worktree {worktree.id} is in use. End its run first.") from None
            if worktree not in self.list():
                raise OnyxError(f"Worktree {worktree.id} has been applied or discarded.")
            try:
                yield
            finally:
                with suppress(OSError):
                    folders.mend(worktree)

    def _delete(self, worktree: Worktree) -> None:
        with suppress(OSError):  # A full disk must not stop what would make room on it.
            self._partial(worktree).touch()
        folders.remove(checkout_of(self._onyx), worktree)
        folders.delete(shell_home(self._onyx, worktree.id))
        self._record(worktree).path.unlink(missing_ok=True)
        self._partial(worktree).unlink(missing_ok=True)

    def _partial(self, worktree: Worktree) -> Path:
        """It exists while files are missing, which Apply would take for the agent's deletions."""
        return self._records / f"{worktree.id}.partial"

    def _set_strays_aside(self, host: Host) -> None:
        known = self.list()
        for folder in sorted((self._root / FOLDER).glob("[!.]*")):
            stray = worktree_of(self._root, folder.name)
            if stray not in known and not stray.git_folder.exists():
                host.notify(f"Git does not know {folder}. It is now {folders.set_aside(folder)}.")

    def _lock(self, name: str) -> "BaseFileLock":
        from filelock import FileLock

        self._records.mkdir(parents=True, exist_ok=True)
        return FileLock(self._records / f"{name}.lock", thread_local=False)

    def _origin(self, worktree: Worktree) -> _Origin:
        return self._record(worktree).read() or _Origin(None)

    def _record(self, worktree: Worktree) -> StoredFile[_Origin]:
        return StoredFile(self._records / f"{worktree.id}.json", _Origin)


def _begins(id: str, typed: str) -> bool:
    return bool(typed) and id.startswith(typed)
