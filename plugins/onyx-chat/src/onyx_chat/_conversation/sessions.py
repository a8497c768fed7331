"""The saved sessions of one project, a file for each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from attrs import frozen

from onyx_chat._conversation.session import FORMAT_VERSION, Session
from onyx_chat._settings import MAX_SESSIONS
from onyx_kernel import Onyx, OnyxError, StoredFile

# Each turn rewrites the whole file. Half the limit of an import, so any export can be imported.
MOST_BYTES = 32 << 20


@frozen
class SavedSession:
    id: str
    started: str
    """In ISO 8601."""
    turns: int
    title: str


def session_file(path: Path) -> StoredFile[Session]:
    return StoredFile(path, Session, FORMAT_VERSION)


class Sessions:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._folder = onyx.project_home / "sessions"

    def ids(self) -> list[str]:
        """The most recently used first."""
        used = {}
        for path in self._folder.glob("*.json"):
            with suppress(FileNotFoundError):  # Another process has pruned it.
                used[path.stem] = path.stat().st_mtime_ns
        return sorted(used, key=used.__getitem__, reverse=True)

    def find(self, start: str) -> str:
        """The one id that begins with `start`."""
        matches = [id for id in self.ids() if id.startswith(start.strip().lower())]
        if len(matches) != 1:
            count = "More than one session" if matches else "No session"
            raise OnyxError(f"{count} has the id {start}. `onyx sessions` lists them.")
        return matches[0]

    def read(self, id: str) -> Session:
        return self._file(id).read() or Session(exchanges=[])

    def check_room(self, id: str) -> None:
        path = self._file(id).path
        if path.exists() and path.stat().st_size > MOST_BYTES:
            raise OnyxError(
                f"Session {id} is over the limit of {MOST_BYTES >> 20} MB. Start a new one."
                " This one can still be exported."
            )

    def readable(self, count: int | None = None) -> dict[str, Session]:
        """The most recent, by id. A damaged one is named to the user, and left out."""
        sessions = {}
        for id in self.ids()[:count]:
            try:
                sessions[id] = self.read(id)
            except OnyxError as error:
                self._onyx.host.notify(str(error))
        return sessions

    @contextmanager
    def editing(self, id: str) -> Iterator[Session]:
        """Read afresh and written back under a lock, so two processes lose no turn."""
        with session_file(self._folder / "all").locked():
            is_new, session = not self._file(id).path.exists(), self.read(id)
            yield session
            self._file(id).write(session)
            if is_new:
                others = [other for other in self.ids() if other != id]
                for old in others[self._onyx.settings[MAX_SESSIONS] - 1 :]:
                    self.delete(old)

    def delete(self, id: str) -> None:
        self._file(id).path.unlink(missing_ok=True)

    def _file(self, id: str) -> StoredFile[Session]:
        if not re.fullmatch(r"[\w -]{1,200}", id):
            raise OnyxError(f"{id!r} is not a session id.")
        return session_file(self._folder / f"{id}.json")
