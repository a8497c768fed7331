"""Records what a turn's tools and Keeps change. It never stands in their way."""

from __future__ import annotations

import os
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from attrs import Factory, define

from onyx_chat._checkpoints import store
from onyx_chat._checkpoints.authorship import own_changes
from onyx_chat._checkpoints.saves import Saves, has_text, reported
from onyx_chat._checkpoints.store import Journal, Step
from onyx_chat._checkpoints.versions import FOLDER, Contents, FileChange
from onyx_kernel import Cancelled, Effect, Host, Onyx, OnyxError, Write, WriteTracker

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from pathlib import Path

    from onyx_chat._changes.history import Part
    from onyx_chat._checkpoints.authorship import Writes
    from onyx_chat._checkpoints.baseline import Baseline
    from onyx_kernel import Tool, ToolCall, Turn, Workspace


@define
class _OpenTurn:
    baseline: Baseline | None = None
    closing: ExitStack = Factory(ExitStack)


@define
class _Witnesses:
    """What can tell who changed a file during a call."""

    logged: Callable[[], Writes | None]
    mark: Path
    typed: dict[str, str]


class Recorder:
    """A service. It is also the `Journal` that the edit pipeline reports its writes to."""

    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._open: dict[str, _OpenTurn] = {}
        self._watching: dict[Baseline, Workspace] = {}
        self._warned: set[str] = set()

    @contextmanager
    def checkpoint(self, turn: Turn, replacing: str | None = None) -> Iterator[None]:
        """Around a turn. `replacing` is the id of the turn that it takes again."""
        journal = Journal(self._onyx, turn.session or "none")
        with self._sparing(turn.host, None, turn.id):
            store.drop_hidden(self._onyx, turn.workspace.hider)
            if replacing:  # Whichever of the two stays in the chat answers for both.
                with journal.editing() as state:
                    state.heirs += [(replacing, turn.id), (turn.id, replacing)]
        self._open[turn.id] = own = _OpenTurn()
        try:
            with own.closing:
                yield
        finally:
            del self._open[turn.id]
        with self._sparing(turn.host, None, turn.id):
            journal.end_redo()

    @contextmanager
    def around(self, call: ToolCall, tool: Tool, turn: Turn) -> Iterator[None]:
        """Around a tool's run alone: what the user saves at other times is not the turn's."""
        with ExitStack() as after:
            if tool.effect is not Effect.READ and turn.session and turn.id in self._open:
                with self._sparing(turn.host, turn.session, turn.id):
                    baseline = self._baseline(call, tool, turn, after)
                    typed = self._onyx.get(Saves).typed(turn.workspace)
                    baseline.take()
                    mark = after.enter_context(Journal(self._onyx, turn.session).running(turn.id))
                    self._watching[baseline] = turn.workspace
                    tracker = self._onyx.find(WriteTracker) if tool.logs_writes else None
                    logged = after.enter_context(tracker.watch()) if tracker else lambda: None
                    witnesses = _Witnesses(logged, mark, typed)
                    after.callback(self._record, baseline, turn, turn.session, witnesses)
            yield

    @contextmanager
    def writing(self, workspace: Workspace, parts: Sequence[Part]) -> Iterator[None]:
        contents, paths = Contents(), [part.rewrite.path for part in parts]
        parents = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
        new_folders = sorted(name for name in parents if not (workspace.root / name).exists())
        before = {path: contents.add_path(workspace.root / path) for path in paths}
        yield
        for baseline, watched in list(self._watching.items()):
            if watched.root == workspace.root:
                with suppress(OSError):
                    baseline.accept([*new_folders, *before])
        for (session, turn), own in groupby(parts, key=lambda part: part[:2]):
            if not (session and turn):
                continue
            with self._sparing(self._onyx.host, session, turn):
                changes = []
                for _, _, rewrite in own:
                    path = rewrite.path
                    change = FileChange(
                        path, before[path], contents.add_path(workspace.root / path)
                    )
                    # It went to an editor's buffer, or the disk never had this turn's share alone.
                    if change.before == change.after or paths.count(path) > 1:
                        texts = map(contents.add_text, (rewrite.before, rewrite.after))
                        change = FileChange(path, next(texts), next(texts), as_text=True)
                    made = [name for name in new_folders if path.startswith(f"{name}/")]
                    changes += [*(FileChange(name, None, FOLDER) for name in made), change]
                self._add(session, turn, workspace, changes, contents)

    def forget(self, session: str) -> None:
        Journal(self._onyx, session).delete()

    def is_rewound(self, turn: str) -> bool:
        with suppress(OnyxError):
            return store.is_rewound(self._onyx, turn)
        return False

    def _baseline(self, call: ToolCall, tool: Tool, turn: Turn, after: ExitStack) -> Baseline:
        from onyx_chat._checkpoints.baseline import Baseline

        if not (room := store.room(self._onyx)):
            raise _TurnedOff
        if _names_its_files(tool):
            baseline = Baseline(self._onyx, turn, room, _declared(call, tool, turn.workspace))
            after.callback(baseline.close)
            return baseline
        if not turn.workspace.is_project:
            raise OnyxError(f"{turn.workspace.root} is not a project, so its files are not copied.")
        own = self._open[turn.id]
        if not own.baseline:
            own.baseline = Baseline(self._onyx, turn, room)
            own.closing.callback(own.baseline.close)
        return own.baseline

    def _record(self, baseline: Baseline, turn: Turn, session: str, witnesses: _Witnesses) -> None:
        """Also after a failure or a stop, which leave files half changed."""
        del self._watching[baseline]
        with self._sparing(turn.host, session, turn.id):
            contents, view = Contents(), turn.workspace
            changes = baseline.changes(contents)
            writes = witnesses.logged() if changes else None
            saves, typed = _in(view, reported(witnesses.mark)), witnesses.typed
            for path in (change.path for change in changes if writes is None):
                if path in typed and has_text(view, path, typed[path]):
                    saves[path] = [Write(None, None)]  # All of its text came from the editor.
            changes = own_changes(changes, writes and _in(view, writes), saves, baseline.times)
            self._add(session, turn.id, view, changes, contents, is_doubtful=writes is None)

    def _add(
        self,
        session: str,
        turn: str,
        workspace: Workspace,
        changes: list[FileChange],
        contents: Contents,
        *,
        is_doubtful: bool = False,
    ) -> None:
        if not store.room(self._onyx):
            raise _TurnedOff
        root = self._onyx.workspace.root
        if changes and workspace.root.is_relative_to(root):
            step = Step(turn, workspace.root.relative_to(root).as_posix(), changes, is_doubtful)
            Journal(self._onyx, session).add(step, contents)

    @contextmanager
    def _sparing(self, host: Host, session: str | None, turn: str) -> Iterator[None]:
        """The work goes on without its checkpoint. The user is told, now and at a rewind."""
        try:
            yield
        except Cancelled:
            raise
        except (OnyxError, OSError) as error:
            if not isinstance(error, _TurnedOff) and str(error) not in self._warned:
                self._warned.add(str(error))
                host.notify(f"No checkpoint was saved, so `rewind` cannot restore this. {error}")
            if session:
                with suppress(OnyxError), Journal(self._onyx, session).editing() as state:
                    state.gaps = sorted({*state.gaps, turn})


class _TurnedOff(OnyxError):
    pass


def _in(workspace: Workspace, writes: Writes) -> dict[str, Sequence[Write]]:
    """By their paths from its root."""
    top = os.path.join(workspace.root, "")
    inside = (path for path in writes if path.startswith(top))
    return {path[len(top) :].replace(os.sep, "/"): writes[path] for path in inside}


def _names_its_files(tool: Tool) -> bool:
    return tool.effect is Effect.WRITE and bool(tool.writes)


def _declared(call: ToolCall, tool: Tool, workspace: Workspace) -> list[str]:
    given = (call.arguments.get(argument) for argument in tool.writes)
    paths = (path for value in given for path in (value if isinstance(value, list) else [value]))
    named = (path for path in paths if isinstance(path, str) and workspace.is_visible(path))
    return ["" if name == "." else name for name in map(workspace.locate, named)]
