"""What a user can do with pending changes: look, keep, discard, undo and redo."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from attrs import evolve, field, frozen

from onyx_chat._changes.change import Change
from onyx_chat._changes.disk import Rewrite, text_of
from onyx_chat._changes.history import Entry, History, Part
from onyx_chat._changes.proposals import UNKNOWN_TURN, Proposal, Proposals, Step
from onyx_chat._changes.storage import among, folder_of
from onyx_chat._merge import Conflict, merged
from onyx_kernel import Event, Onyx, OnyxError, Refused, Turn, Workspace

_Changes = list[Change]
_Paths = list[str]


@frozen
class Withdrawal:
    """What `withdraw` took out, for `restore`."""

    taken: dict[str, Proposal] = field(factory=dict)
    left: dict[str, Proposal | None] = field(factory=dict)
    stuck: _Paths = field(factory=list)
    """Files that stay as they are, because a later edit has changed the same lines."""

    @property
    def paths(self) -> _Paths:
        return sorted(self.taken)


class PendingChanges:
    """The changes that wait for review in a checkout or a worktree. All processes share them.

    A method that takes `paths` acts on those files or folders, or on everything if given none. A
    text of `None` stands for no file. Hidden files are left out of all results.
    """

    def __init__(
        self, onyx: Onyx, turn: Turn | None = None, workspace: Workspace | None = None
    ) -> None:
        self._onyx, self._turn = onyx, turn
        self._workspace = workspace or (turn or onyx).workspace
        self._host = (turn or onyx).host
        self._session = turn.session if turn else None
        self._proposals = Proposals(onyx, self._workspace)
        self._history = History(onyx, self._workspace)
        self._disk = self._proposals.disk

    def at(self, workspace: Workspace) -> Self:
        """The changes of another folder of the project: a worktree has its own."""
        return type(self)(self._onyx, self._turn, workspace)

    def during(self, turn: Turn) -> Self:
        """The changes in the turn's worktree. What you stage or keep counts as that turn's."""
        return type(self)(self._onyx, turn)

    def list(self, *paths: str | Path) -> _Changes:
        """Each change against the file as it is now. One that the file already has is left out."""
        return self._proposals.changes(*paths)

    def staged_by(self, turn: str) -> _Changes:
        """The changes that the turn of this id has had a hand in."""
        files = self._proposals.read()
        names = {name for name in files if any(s.turn == turn for s in files[name].steps)}
        return [change for change in self.list() if change.path in names] if names else []

    def view(self, workspace: Workspace) -> Workspace:
        """`workspace` with the changes applied. A file in conflict reads as it is on disk."""
        return Proposals(self._onyx, workspace).view(workspace)

    def diff(self, *paths: str | Path) -> str:
        """The changes as a unified diff."""
        return "".join(change.diff() for change in self.list(*paths))

    def stage(self, path: str | Path, text: str | None, *, base: str | None) -> Change:
        """Propose `text`, which was made from `base`: the file as read through `view`.

        Whatever has been saved or staged since that reading is merged in, or makes a conflict.
        The rules and the `on_edit` hook judge it like any other edit.
        """
        from onyx_chat._changes.pipeline import Route, submit
        from onyx_chat._changes.revision import Revision

        turn = evolve(self._turn or self._onyx.new_turn(mode="ask"), workspace=self._workspace)
        [edit] = submit(self._onyx, turn, [Revision(str(path), base, text)], Route.STAGE)
        return next(iter(self.list(edit.path)), Change.between(edit.path, edit.new, edit.new))

    def keep(self, *paths: str | Path, force: bool = False) -> _Changes:
        """Write all of the changes, or none. `force` is a yes to changing read-only files."""
        return self._keep(paths, None, force)

    def discard(self, *paths: str | Path) -> _Changes:
        """Drop the changes, and return them."""
        return self._discard(paths, None)

    def keep_hunks(self, shown: Change, numbers: Collection[int], *, force: bool = False) -> None:
        """`shown` is the change as the user saw it. If it has moved on, nothing is done."""
        chosen, others = shown.split(numbers)
        if others == shown.old:
            self._keep([shown.path], shown, force)
            return
        if not force:
            self._ask_about_read_only([shown])
        with self._as_shown(shown) as files:
            self._write([evolve(shown, new=chosen)], files)
            earlier = evolve(files[shown.path], base=shown.old)
            files[shown.path] = earlier.after_keeping(chosen, shown.new)
        self._report("hunks_kept", numbers)

    def discard_hunks(self, shown: Change, numbers: Collection[int]) -> None:
        _, others = shown.split(numbers)
        if others == shown.old:
            self._discard([shown.path], shown)
            return
        with self._as_shown(shown) as files:
            earlier = files[shown.path]
            self._history.note("discarded", _reversed(shown.path, earlier, shown.new, others))
            files[shown.path] = evolve(earlier, base=shown.old, text=others)
        self._report("hunks_discarded", numbers)

    def undo(self, *paths: str | Path, force: bool = False) -> _Paths:
        """Reverse the latest Keep of these files, around whatever was done to them since.

        All the Keeps of one turn count as one. Another session's is shown, and needs the user's
        yes or `force`.
        """
        if not (entry := self._history.latest("kept", paths)):
            raise OnyxError("There is nothing to undo.")
        is_older = entry.sessions is not None and self._session not in (None, *entry.sessions)
        if is_older and not force:
            self._ask_about_older(entry)
        return self._reverse(entry, paths, "changes_undone")

    def redo(self) -> _Paths:
        """Reverse the latest undo."""
        if not (entry := self._history.latest("undone")):
            raise OnyxError("There is nothing to redo.")
        return self._reverse(entry, (), "changes_redone")

    @property
    def undone_at(self) -> float | None:
        """The time of the undo that `redo` would reverse."""
        entry = self._history.latest("undone")
        return entry.at if entry else None

    def withdraw(self, *turns: str, paths: Collection[str] = (), tell: bool = False) -> Withdrawal:
        """Take out what the turns of these ids have staged, and leave every other edit.

        Onyx 0.1 did not record turns, so what it staged in `paths` counts as theirs too. `tell`
        is for turns that stay in the conversation: the model then hears of it as a discard.
        """
        done = Withdrawal()
        with self._proposals.editing() as files:
            parts = []
            for name, proposal in [*files.items()]:
                own = {*turns, *([UNKNOWN_TURN] if name in paths else [])}
                if not any(step.turn in own for step in proposal.steps):
                    continue
                try:
                    rest = proposal.without(own)
                except Conflict:
                    done.stuck.append(name)
                    continue
                done.taken[name], done.left[name] = files.pop(name), rest
                files.update({name: rest} if rest else {})
                text = rest.text if rest else proposal.base
                parts += _reversed(name, proposal, proposal.text, text)
            self._history.note("discarded" if tell else "withdrawn", parts)
        return done

    def restore(self, withdrawal: Withdrawal) -> _Paths:
        """Put back what was withdrawn. Returns the files where a later edit is now in its way."""
        stuck = []
        with self._proposals.editing() as files:
            for name, taken in withdrawal.taken.items():
                left, now = withdrawal.left[name], files.get(name)
                base = left.text if left else taken.base
                try:
                    files[name] = taken if now == left else self._joined(name, now, taken, base)
                except OnyxError:
                    stuck.append(name)
        return stuck

    def adopt(self, other: "PendingChanges", path: str) -> None:
        """Take over a change from another folder. It was judged when it was staged there."""
        [change], proposal = other.list(path), other._proposals.read()[path]
        with self._proposals.editing() as files:
            proposal = evolve(proposal, text=change.new)
            files[path] = self._joined(path, files.get(path), proposal, change.old)
        with other._proposals.editing() as files:
            files.pop(path, None)

    def forget(self, session: str) -> None:
        """Drop the stored text of what a deleted session discarded."""
        if folder_of(self._onyx, self._workspace).is_dir():
            with self._proposals.locked():
                self._history.forget(session)

    def erase(self) -> None:
        """Drop the changes and their history, for a worktree that is being removed."""
        import shutil

        shutil.rmtree(folder_of(self._onyx, self._workspace), ignore_errors=True)

    def _keep(self, paths: Sequence[str | Path], shown: Change | None, force: bool) -> _Changes:
        paths = self._with_moves(paths)
        if not force:
            self._ask_about_read_only(self.list(*paths))
        with self._as_shown(shown) as files:
            changes = self.list(*paths)
            self._write(changes, files)
            for name in among(self._disk, files, paths):
                del files[name]
        self._report("changes_kept", changes)
        return changes

    def _discard(self, paths: Sequence[str | Path], shown: Change | None) -> _Changes:
        paths = self._with_moves(paths)
        with self._as_shown(shown) as files:
            changes = self.list(*paths)
            parts = [p for c in changes for p in _reversed(c.path, files[c.path], c.new, c.old)]
            self._history.note("discarded", parts)
            for name in among(self._disk, files, paths) if paths else [*files]:
                del files[name]
        self._report("changes_discarded", changes)
        return changes

    def _joined(
        self, path: str, waiting: Proposal | None, other: Proposal, base: str | None
    ) -> Proposal:
        step = evolve(other.steps[-1], before=base, after=other.text)
        joined = self._proposals.extended(path, waiting, step)
        return evolve(joined, source=other.source, original=other.original)

    def _with_moves(self, paths: Sequence[str | Path]) -> tuple[str | Path, ...]:
        """The two halves of a move are settled together."""
        files = self._proposals.read() if paths else {}
        named = set(among(self._disk, files, paths))
        moves = [
            {name, source}
            for name in files
            if (source := files[name].source) in files and files[source].text is None
        ]
        halves = (name for move in moves if move & named for name in move)
        return (*paths, *filter(self._disk.is_visible, halves))

    def _write(self, changes: Sequence[Change], files: dict[str, Proposal]) -> None:
        parts: list[Part] = []
        conflicts = []
        for change in changes:
            saved = text_of(self._disk, change.path)
            try:
                rewrite = Rewrite(change.path, saved, merged(change.old, saved, change.new))
                parts += _by_turn(rewrite, files[change.path].steps)
            except Conflict:
                conflicts.append(change.path)
        if conflicts:
            raise OnyxError(
                f"Nothing was kept, because of a conflict in {', '.join(conflicts)}: the same"
                " lines have changed on disk. Discard that change or ask for it again."
                " Other files can be kept by name."
            )
        if parts:
            originals = {c.path: files[c.path].original for c in changes if c.old is None}
            self._history.keep(parts, originals, self._session)

    def _reverse(self, entry: Entry, paths: Sequence[str | Path], kind: str) -> _Paths:
        with self._proposals.locked():
            if self._history.latest(entry.kind, paths) != entry:
                raise OnyxError(
                    "Nothing was done: another keep or undo ran at the same time. Try again."
                )
            self._history.reverse(entry, self._session)
        self._report(kind, entry.paths)
        return entry.paths

    def _ask_about_read_only(self, changes: Sequence[Change]) -> None:
        existing = (c.path for c in changes if c.status in ("modified", "deleted"))
        names = ", ".join(filter(self._disk.is_read_only, existing))
        if names and not self._host.confirm(f"Read-only: {names}. Keep the change anyway?"):
            raise Refused(
                f"Nothing was kept, because of a read-only file: {names}."
                " Make it writable, or use `changes keep --force`."
            )

    def _ask_about_older(self, entry: Entry) -> None:
        host, names = self._host, ", ".join(entry.paths)
        reversal = self._history.reversal(entry)
        host.show(
            "".join(Change.between(r.path, r.before, r.after).diff() for r in reversal), "diff"
        )
        if not host.confirm(f"The last change kept, to {names}, is from another session. Undo it?"):
            raise Refused(
                f"Nothing was undone: the last change kept, to {names}, is from another session."
                " To undo it anyway, use `changes undo --force`."
            )

    def _report(self, kind: str, items: Collection[object]) -> None:
        if items:
            self._onyx.emit(Event(kind, count=len(items)))

    @contextmanager
    def _as_shown(self, shown: Change | None) -> Iterator[dict[str, Proposal]]:
        """Hunk numbers mean nothing once the change has moved on."""
        with self._proposals.editing() as files:
            if shown and self.list(shown.path) != [shown]:
                raise OnyxError(f"{shown.path} has changed since it was shown. Look again.")
            yield files


def _reversed(path: str, proposal: Proposal, before: str | None, after: str | None) -> list[Part]:
    return [Part(step.session, step.turn, Rewrite(path, before, after)) for step in proposal.steps]


def _by_turn(rewrite: Rewrite, steps: Sequence[Step]) -> list[Part]:
    """One write, as a chain with a link for each turn. Turns that overlap count as the later."""
    parts: list[Part] = []
    after = rewrite.after
    for step in reversed(steps):
        before = rewrite.before
        if step is not steps[0]:
            with suppress(Conflict):
                before = merged(step.after, after, step.before)
        if before != after:
            parts.append(Part(step.session, step.turn, Rewrite(rewrite.path, before, after)))
        after = before
        if before == rewrite.before:
            break
    return parts[::-1]
