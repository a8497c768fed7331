"""The store of pending changes. Nothing reaches a project file but through `keep` and `undo`."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path, PurePosixPath

from attrs import define, evolve, field, frozen

from onyx_chat._changes.change import Change
from onyx_chat._changes.disk import Rewrite, planned, text_of, write_all
from onyx_chat._changes.three_way import Conflict, merged
from onyx_kernel import Event, OnyxError, StoredFile, Workspace

MOST_KEEPS = 20
MOST_HISTORY_CHARS = 16_000_000

_Changes = list[Change]
_Paths = list[str]
_Keeps = list[list[Rewrite]]


@frozen
class _Proposal:
    base: str | None
    text: str | None


@define
class _Proposals:
    files: dict[str, _Proposal] = field(factory=dict)


@frozen
class _History:
    keeps: _Keeps


class PendingChanges:
    """A project's pending changes, shared by all its processes.

    Methods that take `paths` act on those files or folders, or on everything if given none. A
    text of `None` stands for a file that does not exist. Hidden files are left out of all results.
    """

    def __init__(self, workspace: Workspace, home: Path, emit: Callable[[Event], None]) -> None:
        self._disk = workspace.at(workspace.root)
        self._home, self._emit = home, emit
        folder = home / "changes" / hashlib.sha256(os.fsencode(workspace.root)).hexdigest()[:8]
        self._proposals = StoredFile(folder / "pending.json", _Proposals)
        self._history = StoredFile(folder / "kept.json", _History)

    def at(self, workspace: Workspace) -> "PendingChanges":
        """The changes of another folder of the project: a worktree has its own."""
        return PendingChanges(workspace, self._home, self._emit)

    def list(self, *paths: str | Path) -> _Changes:
        """Each change against the file as it is now. One that the file already has is left out."""
        files = (self._proposals.read() or _Proposals()).files
        changes = [self._current(name, files[name]) for name in self._among(files, paths)]
        return [change for change in changes if change.old != change.new]

    def view(self, workspace: Workspace) -> Workspace:
        """`workspace` as it would be after a Keep. A file in conflict reads as it is on disk."""
        changes = self.at(workspace).list()
        return workspace.overlaid({c.path: c.new for c in changes if c.status != "conflict"})

    def diff(self, *paths: str | Path) -> str:
        return "".join(change.diff() for change in self.list(*paths))

    def stage(self, path: str | Path, text: str | None, *, base: str | None) -> Change:
        """Propose `text`, which was made from `base`: the file as read through `view`.

        Whatever has been saved or staged since that reading is merged in, or makes a conflict.
        """
        name = self._disk.locate(path)
        with self._editing() as files:
            saved = text_of(self._disk, name)
            earlier = files.get(name, _Proposal(saved, saved))
            pending = self._current(name, earlier)
            latest = saved if pending.status == "conflict" else pending.new
            try:
                files[name] = _Proposal(saved, merged(base, latest, text))
            except Conflict:
                if base != earlier.text and latest != saved:
                    raise OnyxError(
                        f"Another pending change edits the same lines of {name}."
                        " Keep or discard it first."
                    ) from None
                files[name] = _Proposal(earlier.base if base == earlier.text else base, text)
            change = self._current(name, files[name])
            if change.old == change.new:
                del files[name]
        self._emit(Event("change_staged", outcome=change.status))
        return change

    def keep(self, *paths: str | Path) -> _Changes:
        """Write all of the changes, or none."""
        with self._editing() as files:
            changes = self.list(*paths)
            self._write(changes)
            for name in self._among(files, paths):
                del files[name]
        self._report("changes_kept", changes)
        return changes

    def discard(self, *paths: str | Path) -> _Changes:
        with self._editing() as files:
            changes = self.list(*paths)
            for name in self._among(files, paths) if paths else [*files]:
                del files[name]
        self._report("changes_discarded", changes)
        return changes

    def _keep_hunks(self, change: Change, numbers: Collection[int]) -> None:
        chosen, _ = change.split(numbers)
        with self._narrowing(change, _Proposal(chosen, change.new)):
            self._write([evolve(change, new=chosen)])
        self._report("hunks_kept", numbers)

    def _discard_hunks(self, change: Change, numbers: Collection[int]) -> None:
        _, others = change.split(numbers)
        with self._narrowing(change, _Proposal(change.old, others)):
            pass
        self._report("hunks_discarded", numbers)

    def undo(self, *paths: str | Path) -> _Paths:
        """Reverse the latest Keep of these files, around whatever was done to them since."""
        with self._proposals.locked():
            keeps = self._keeps()
            for keep in reversed(keeps):
                if names := self._among([rewrite.path for rewrite in keep], paths):
                    write_all(self._disk, [self._reversal(r) for r in keep if r.path in names])
                    keep[:] = [rewrite for rewrite in keep if rewrite.path not in names]
                    self._history.write(_History([keep for keep in keeps if keep]))
                    break
            else:
                raise OnyxError("There is no Keep to undo.")
        self._report("changes_undone", names)
        return names

    def _current(self, path: str, proposal: _Proposal) -> Change:
        try:
            saved = text_of(self._disk, path)
            text = merged(proposal.base, saved, proposal.text)
        except (Conflict, OnyxError):
            return Change(path, "conflict", proposal.base, proposal.text)
        status = "added" if saved is None else "deleted" if text is None else "modified"
        return Change(path, status, saved, text)

    def _write(self, changes: Sequence[Change]) -> None:
        rewrites, conflicts = [], []
        for change in changes:
            saved = text_of(self._disk, change.path)
            try:
                text = merged(change.old, saved, change.new)
                rewrites.append(planned(self._disk, change.path, saved, text))
            except Conflict:
                conflicts.append(change.path)
        if conflicts:
            raise OnyxError(
                f"Nothing was kept, because of a conflict in {', '.join(conflicts)}: the same"
                " lines have changed on disk. Discard that change or ask for it again."
                " Other files can be kept by name."
            )
        if not rewrites:
            return
        # The record comes first, so that a Keep that is killed half-way can still be undone.
        keeps = self._keeps()
        self._history.write(_History(_bounded([*keeps, rewrites])))
        try:
            write_all(self._disk, rewrites)
        except BaseException:
            with suppress(OnyxError):
                self._history.write(_History(keeps))
            raise

    def _reversal(self, kept: Rewrite) -> Rewrite:
        saved = text_of(self._disk, kept.path)
        try:
            return evolve(kept, before=saved, after=merged(kept.after, saved, kept.before))
        except Conflict:
            raise OnyxError(
                f"Nothing was undone: it would overwrite later work in {kept.path}."
            ) from None

    def _keeps(self) -> _Keeps:
        return (self._history.read() or _History([])).keeps

    def _among(self, names: Collection[str], paths: Sequence[str | Path]) -> _Paths:
        wanted = [self._disk.locate(path) for path in paths] or ["."]
        named = (name for name in names if any(map(PurePosixPath(name).is_relative_to, wanted)))
        return sorted(filter(self._disk.is_visible, named))

    def _report(self, kind: str, items: Collection[object]) -> None:
        if items:
            self._emit(Event(kind, count=len(items)))

    @contextmanager
    def _editing(self) -> Iterator[dict[str, _Proposal]]:
        with self._proposals.locked():
            proposals = self._proposals.read() or _Proposals()
            yield proposals.files
            self._proposals.write(proposals)

    @contextmanager
    def _narrowing(self, shown: Change, rest: _Proposal) -> Iterator[None]:
        """Leave only `rest` pending. Hunk numbers mean nothing once the change has moved on."""
        with self._editing() as files:
            if self.list(shown.path) != [shown]:
                raise OnyxError(f"{shown.path} has changed since it was shown. Look again.")
            yield
            files[shown.path] = rest
            if rest.base == rest.text:
                del files[shown.path]


def _bounded(keeps: _Keeps) -> _Keeps:
    """The newest that fit, and always the last."""
    sizes = (sum(len(r.before or "") + len(r.after or "") for r in k) for k in reversed(keeps))
    fitting = sum(total <= MOST_HISTORY_CHARS for total in accumulate(sizes))
    return keeps[-max(1, min(fitting, MOST_KEEPS)) :]
