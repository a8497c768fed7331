"""The stored edits that wait for a Keep, with the turn that made each part of them."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from attrs import define, evolve, field, frozen

from onyx_chat._changes.change import Change
from onyx_chat._changes.disk import Original, encoded, text_of
from onyx_chat._changes.storage import among, as_written, folder_of, upgraded
from onyx_chat._merge import Conflict, merged
from onyx_kernel import Onyx, OnyxError, StoredFile, Workspace

FORMAT = 2
UNKNOWN_TURN = ""


@frozen
class Step:
    """What one turn did to a file's pending text."""

    turn: str
    session: str | None
    before: str | None
    after: str | None


@frozen
class Proposal:
    """`text` was made from `base`. It is merged with the file afresh whenever it is looked at."""

    base: str | None
    text: str | None
    steps: tuple[Step, ...] = ()
    source: str | None = None
    """The file that moves here."""
    original: Original | None = None

    def without(self, turns: Collection[str]) -> "Proposal | None":
        """Raises `Conflict` if another turn has edited the same lines since."""
        if not (others := tuple(step for step in self.steps if step.turn not in turns)):
            return None
        text = self.text
        for step in reversed(self.steps):
            if step.turn in turns:
                text = merged(step.after, text, step.before)
        return evolve(self, text=text, steps=others)

    def after_keeping(self, kept: str | None, text: str | None) -> "Proposal":
        """What stays pending. The hunks on disk are no longer any turn's to withdraw."""
        steps = []
        for step in self.steps:
            before, after = step.before, step.after
            with suppress(Conflict):
                before, after = (merged(self.base, kept, each) for each in (before, after))
            steps += [evolve(step, before=before, after=after)] if before != after else []
        return evolve(self, base=kept, text=text, steps=tuple(steps or self.steps))


@define
class _Proposals:
    files: dict[str, Proposal] = field(factory=dict)


class Proposals:
    """Those of one folder, a checkout or a worktree, shared by all processes."""

    def __init__(self, onyx: Onyx, workspace: Workspace) -> None:
        self.disk = workspace.at(workspace.root)
        path = folder_of(onyx, workspace) / "pending.json"
        self._file = StoredFile(path, _Proposals, FORMAT, migrate=self._migrated)

    def read(self) -> dict[str, Proposal]:
        return (self._file.read() or _Proposals()).files

    def locked(self) -> AbstractContextManager[None]:
        """The lock also covers the folder's history."""
        return self._file.locked()

    @contextmanager
    def editing(self) -> Iterator[dict[str, Proposal]]:
        with self.locked():
            files = self.read()
            yield files
            self._file.write(_Proposals(files))

    def changes(self, *paths: str | Path) -> list[Change]:
        files = self.read()
        found = [self.change(name, files[name]) for name in among(self.disk, files, paths)]
        return [change for change in found if change.old != change.new]

    def view(self, workspace: Workspace) -> Workspace:
        return workspace.overlaid({c.path: c.new for c in self.changes() if c.status != "conflict"})

    def change(self, path: str, proposal: Proposal) -> Change:
        try:
            base, saved = proposal.base, text_of(self.disk, path)
            if base is None and not proposal.source and saved in ("", "\n", "\r\n"):
                base = saved  # The user has opened the new file, which an editor holds as empty.
            return Change.between(path, saved, merged(base, saved, proposal.text))
        except (Conflict, OnyxError):
            return Change(path, "conflict", proposal.base, proposal.text)

    def extended(self, path: str, earlier: Proposal | None, step: Step) -> Proposal:
        """What has been saved or staged since `step.before` is merged in, or makes a conflict."""
        saved = text_of(self.disk, path)
        earlier = earlier or Proposal(saved, saved)
        if (pending := self.change(path, earlier)).status == "conflict":
            if step.before == earlier.text:
                return evolve(earlier, text=step.after, steps=_joined(earlier.steps, step))
            earlier = Proposal(saved, saved)  # It is made again, for the file as it is now.
        latest = saved if pending.status == "conflict" else pending.new
        try:
            base, text = saved, merged(step.before, latest, step.after)
            step = evolve(step, before=latest, after=text)
        except Conflict:
            base, text = _beside_pending(path, saved, latest, step)
        return evolve(earlier, base=base, text=text, steps=_joined(earlier.steps, step))

    def _migrated(self, stored: dict[str, Any]) -> dict[str, Any]:
        files: dict[str, dict[str, Any]] = {}
        for path, old in dict(stored.get("files", {})).items():
            base, text = upgraded(self.disk, path, old["base"], old["text"])
            step = {"turn": UNKNOWN_TURN, "session": None, "before": base, "after": text}
            files[path] = {"base": base, "text": text, "steps": [step]}
            if base is None:
                files[path]["original"] = {"data": encoded(as_written(old["text"]), text or "")}
        return {"files": files}


def _beside_pending(
    path: str, saved: str | None, latest: str | None, step: Step
) -> tuple[str | None, str | None]:
    """The base and text of an edit that collides with a save, with what was pending carried on."""
    try:
        base = merged(latest, step.before, saved)
        return base, merged(step.before, merged(saved, base, latest), step.after)
    except Conflict:
        raise OnyxError(
            f"Another pending change edits the same lines of {path}. Keep or discard it first."
        ) from None


def _joined(steps: tuple[Step, ...], step: Step) -> tuple[Step, ...]:
    if steps and (steps[-1].turn, steps[-1].after) == (step.turn, step.before):
        return (*steps[:-1], evolve(steps[-1], after=step.after))
    return (*steps, step)
