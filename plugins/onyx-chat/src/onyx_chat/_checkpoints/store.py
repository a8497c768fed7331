"""Where checkpoints are kept: for each session, a bare repository and a journal of steps.

The repository holds only loose blobs and no commit, so that any one content can be deleted.
"""

import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from attrs import Factory, define, evolve, frozen

from onyx_chat._changes.pending import Withdrawal
from onyx_chat._checkpoints import settings
from onyx_chat._checkpoints.versions import UNKNOWN, Contents, FileChange, blob_id
from onyx_chat._git.repository import Repository, is_repository
from onyx_kernel import Onyx, OnyxError, StoredFile

_BLOCK = 4096
_MOST_SECONDS = 600
_MOST_REWOUND = 500
_BLOB_ID = re.compile(r"[0-9a-f]{40}")


@frozen
class Step:
    """What one tool call, or one Keep, changed."""

    turn: str
    root: str
    """The folder that it worked in, from the project's root."""
    changes: list[FileChange]
    is_doubtful: bool = False
    """Nothing told the tool's writes from what the user saved while it ran."""


@frozen
class Rewound:
    """A rewind that `redo` can still reverse."""

    at: float
    turns: list[str]
    steps: list[str] = Factory(list)
    """The names of the steps that it took back."""
    writes: list[Step] = Factory(list)
    withdrawal: Withdrawal = Factory(Withdrawal)
    dropped_chat: bool = False


@define
class State:
    rewinds: list[Rewound] = Factory(list)
    heirs: list[tuple[str, str]] = Factory(list)
    """Each turn that left the chat while its files stayed, with the turn that now stands for it."""
    gaps: list[str] = Factory(list)
    """The turns of which some step was never saved, or has made room for newer ones."""


@define
class _Usage:
    size: int = 0
    paths: list[str] = Factory(list)
    """The files of which it has a copy."""


@define
class _Index:
    sessions: dict[str, _Usage] = Factory(dict)
    """The least recently changed first."""
    rewound: list[str] = Factory(list)
    """The latest turns whose files have been taken back."""


def room(onyx: Onyx) -> int:
    return onyx.settings[settings.MEGABYTES] << 20


def is_rewound(onyx: Onyx, turn: str) -> bool:
    return turn in (_index_file(onyx).read() or _Index()).rewound


def running_marks(onyx: Onyx) -> list[Path]:
    """What `Journal.running` has left, in any session."""
    return [*onyx.project_home.glob("checkpoints/*/*.running")]


def drop_hidden(onyx: Onyx, hider: Callable[[], Callable[[str, bool], bool]]) -> None:
    """Delete every copy of the files that are hidden by now. With none, it only reads the index."""
    sessions = (_index_file(onyx).read() or _Index()).sessions
    if paths := {path for usage in sessions.values() for path in usage.paths}:
        is_hidden = hider()
        hidden = {path for path in paths if is_hidden(path, False)}
        for session, usage in sessions.items():
            if not hidden.isdisjoint(usage.paths):
                Journal(onyx, session).drop_paths(hidden)


class Journal:
    def __init__(self, onyx: Onyx, session: str) -> None:
        if not re.fullmatch(r"[\w -]{1,200}", session):
            raise OnyxError(f"{session!r} is not a session id.")
        self._onyx, self._session = onyx, session
        self._folder = onyx.project_home / "checkpoints" / session
        self._aside = self._folder / "replaced"
        self._state = StoredFile(self._folder / "state.json", State)

    def state(self) -> State:
        return self._state.read() or State()

    @contextmanager
    def editing(self) -> Iterator[State]:
        with self._locked():
            yield (state := self.state())
            self._state.write(state)

    def has_gap(self, turns: Collection[str]) -> bool:
        """Whether any of these turns has changed files that no step tells of."""
        unfinished = (mark.name.partition(".")[0] for mark in self._folder.glob("*.running"))
        return any(turn in turns for turn in (*self.state().gaps, *unfinished))

    @contextmanager
    def running(self, turn: str) -> Iterator[Path]:
        """Leaves a mark if Onyx is killed, and so never learns what a command did."""
        self._folder.mkdir(parents=True, exist_ok=True)
        # Calls nest, so each has its own.
        (mark := self._folder / f"{turn}.{os.urandom(4).hex()}.running").touch(0o600)
        try:
            yield mark
        finally:
            with suppress(OSError):  # On Windows, an editor that has it open prevents this.
                mark.unlink()

    def steps(self, turns: Collection[str]) -> dict[str, Step]:
        """Those of these turns that have not been rewound, by name, oldest first."""
        rewound = {name for rewind in self.state().rewinds for name in rewind.steps}
        names = (n for n in self._names() if n.partition("-")[2] in turns and n not in rewound)
        return {name: step for name in names if (step := self._step(name).read())}

    def add(self, step: Step, contents: Contents) -> None:
        with self._locked() as index:
            self._keep(index, [step], contents)
            file = self._step(f"{time.time_ns():020}-{step.turn}")
            file.write(step)
            index.sessions[self._session].size += _on_disk(file.path.stat().st_size)
            index.rewound = [turn for turn in index.rewound if turn != step.turn]
            self._make_room(index)

    def push(self, rewind: Rewound, contents: Contents) -> None:
        with self._locked() as index:
            self._keep(index, rewind.writes, contents, rewind.withdrawal.paths)
            state = self.state()
            self._state.write(evolve(state, rewinds=[*state.rewinds, rewind]))
            index.rewound = [*index.rewound, *rewind.turns][-_MOST_REWOUND:]

    def set_aside(self, files: dict[str, bytes | Path]) -> Path:
        """Plain copies of what a rewind replaces. They outlast its `redo`. Returns their folder."""
        folder = self._aside / datetime.now().strftime("%Y%m%d-%H%M%S-%f")
        with self._locked() as index:
            usage = index.sessions.setdefault(self._session, _Usage())
            usage.paths = sorted({*usage.paths, *files})
            usage.size += sum(
                _on_disk(len(data) if isinstance(data, bytes) else data.stat().st_size)
                for data in files.values()
            )
            _index_file(self._onyx).write(index)
            for path, data in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(data, bytes):
                    (folder / path).write_bytes(data)
                else:
                    shutil.copyfile(data, folder / path)
        return folder

    def pop(self) -> None:
        """Forget the latest rewind. The steps that it took back count again."""
        with self._locked() as index:
            state = self.state()
            for turn in state.rewinds.pop().turns if state.rewinds else ():
                if turn in index.rewound:
                    index.rewound.remove(turn)
            self._state.write(state)

    def end_redo(self) -> None:
        """A new turn has been taken, so what was rewound stays so."""
        if self.state().rewinds:
            with self._locked() as index:
                self._forget_rewinds()
                self._sweep(index)

    def drop_paths(self, paths: set[str]) -> None:
        """Contents go by their ids, since a file may have had another name."""
        with self._locked() as index:
            steps = {name: step for name in self._names() if (step := self._step(name).read())}
            every = [*steps.values(), *(s for r in self.state().rewinds for s in r.writes)]
            banned = {id for s in every for c in s.changes if c.path in paths for id in c.ids}
            for name, step in steps.items():
                rest = [
                    # A file that was moved from a hidden name may now be the only copy.
                    evolve(c, before=UNKNOWN) if not c.before and c.ids & banned else c
                    for c in step.changes
                    if c.path not in paths
                ]
                if rest != step.changes:
                    self._step(name).write(evolve(step, changes=rest))
            for file, path in self._set_aside().items():
                if path in paths or blob_id(file.read_bytes()) in banned:
                    file.unlink()
            self._forget_rewinds()
            self._sweep(index, banned)

    def delete(self) -> None:
        """The copies go first, so that a damaged index cannot keep them."""
        if self._folder.exists():
            for file in self._folder.glob("objects/*/*") if os.name == "nt" else ():
                file.chmod(0o600)
            shutil.rmtree(self._folder)
            with self._locked() as index:
                index.sessions.pop(self._session, None)

    @contextmanager
    def reading(self) -> Iterator[Callable[[str], bytes | None]]:
        """Gives the content for an id, from this store or else from the project's repository."""
        turn = self._onyx.new_turn()
        project = Repository(self._onyx, turn) if is_repository(turn) else None
        used = set()

        def content(id: str) -> bytes | None:
            if not _BLOB_ID.fullmatch(id):
                return None
            if repository := self._repository if self._blob(id).exists() else project:
                used.add(repository)
                with suppress(ValueError, OSError):  # How GitPython says that it is not there.
                    return repository.read.get_object_data(id)[3]
            return None

        try:
            yield content
        finally:
            for repository in used:
                repository.read.clear_cache()

    @cached_property
    def _repository(self) -> Repository:
        return Repository(self._onyx, self._onyx.new_turn(), _MOST_SECONDS, bare=self._folder)

    def _keep(
        self, index: _Index, steps: list[Step], contents: Contents, also: Collection[str] = ()
    ) -> None:
        """The index comes first: a copy that it did not name would never be dropped."""
        changes = [change for step in steps for change in step.changes]
        ids = {id for change in changes for id in change.ids} - {UNKNOWN.id}
        usage = index.sessions[self._session] = index.sessions.pop(self._session, _Usage())
        held = {id for id in ids if id in contents or (id.isalnum() and self._blob(id).exists())}
        usage.paths = sorted({*usage.paths, *also, *(c.path for c in changes if c.ids & held)})
        _index_file(self._onyx).write(index)
        new = sorted(
            (id for id in held if not self._blob(id).exists()), key=lambda id: len(contents[id])
        )
        limit = room(self._onyx)
        del new[sum(total <= limit for total in accumulate(len(contents[id]) for id in new)) :]
        if not new:
            return
        self._folder.mkdir(exist_ok=True)
        self._folder.chmod(0o700)
        git = self._repository.write
        if not (self._folder / "HEAD").exists():
            git.init(bare=True, quiet=True, template="", object_format="sha1")
        blobs = (b"blob\ndata %d\n%s\n" % (len(contents[id]), contents[id]) for id in new)
        loose = [f"fastimport.unpackLimit={len(new) + 1}", "core.compression=1"]
        git(c=loose).fast_import(quiet=True, depth=0, istream=b"".join(blobs))
        usage.size += sum(_on_disk(self._blob(id).stat().st_size) for id in new)

    def _make_room(self, index: _Index) -> None:
        """Other sessions' steps go first, oldest first, and then this one's."""
        limit = room(self._onyx)
        for session in list(index.sessions):
            journal = Journal(self._onyx, session)
            while sum(usage.size for usage in index.sessions.values()) > limit:
                if not (names := journal._names()) and not journal._aside.exists():
                    break
                journal._forget_rewinds()
                if names:
                    journal._expire(names[: len(names) // 4 + 1])
                else:
                    shutil.rmtree(journal._aside)
                journal._sweep(index)

    def _expire(self, names: list[str]) -> None:
        state = self.state()
        state.gaps = sorted({*state.gaps, *(name.partition("-")[2] for name in names)})
        self._state.write(state)
        for name in names:
            self._step(name).path.unlink(missing_ok=True)

    def _forget_rewinds(self) -> None:
        if (state := self.state()).rewinds:
            for name in (name for rewind in state.rewinds for name in rewind.steps):
                self._step(name).path.unlink(missing_ok=True)
            self._state.write(evolve(state, rewinds=[]))

    def _sweep(self, index: _Index, banned: Collection[str] = ()) -> None:
        """Delete the contents that no step needs, and count again. No rewind may be on record."""
        files = [self._step(name) for name in self._names()]
        changes = [change for file in files if (step := file.read()) for change in step.changes]
        needed = {id for change in changes for id in change.ids}.difference(banned)
        held = {}
        for file in self._folder.glob("objects/*/*"):  # With what a killed git has left.
            if (id := file.parent.name + file.name) in needed:
                held[id] = file.stat().st_size
            else:
                file.chmod(0o600)  # Windows deletes no read-only file.
                file.unlink()
        aside = self._set_aside()
        sizes = [*held.values(), *(f.stat().st_size for f in (*aside, *(f.path for f in files)))]
        copied = (change.path for change in changes if not change.ids.isdisjoint(held))
        paths = sorted({*copied, *aside.values()})
        index.sessions[self._session] = _Usage(sum(map(_on_disk, sizes)), paths)

    @contextmanager
    def _locked(self) -> Iterator[_Index]:
        file = _index_file(self._onyx)
        try:
            with file.locked():
                yield (index := file.read() or _Index())
                file.write(index)
        except OSError as error:
            raise OnyxError(f"Could not change {self._folder}: {error.strerror}.") from error

    def _set_aside(self) -> dict[Path, str]:
        """Each copy, with the path that it had in the project."""
        return {
            file: file.relative_to(folder).as_posix()
            for folder in self._aside.glob("*")
            for file in folder.rglob("*")
            if file.is_file()
        }

    def _names(self) -> list[str]:
        return sorted(file.stem for file in self._folder.glob("steps/*.json"))

    def _step(self, name: str) -> StoredFile[Step]:
        return StoredFile(self._folder / "steps" / f"{name}.json", Step)

    def _blob(self, id: str) -> Path:
        return self._folder / "objects" / id[:2] / id[2:]


def _index_file(onyx: Onyx) -> StoredFile[_Index]:
    return StoredFile(onyx.project_home / "checkpoints" / "index.json", _Index)


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
