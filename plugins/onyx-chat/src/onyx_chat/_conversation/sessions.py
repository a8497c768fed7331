"""The saved sessions of one project: a file for each, and the file versions that it has seen."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from attrs import frozen

from onyx_chat._conversation.migration import from_version_1
from onyx_chat._conversation.session import FORMAT_VERSION, Exchange, Session
from onyx_chat._settings import MAX_SESSIONS
from onyx_kernel import Excerpt, Onyx, OnyxError, StoredFile, Turn, replace_file

# Each turn rewrites the whole file. Half the limit of an import, so any export can be imported.
MOST_BYTES = 32 << 20
_LARGEST_VERSION = 1 << 20


@frozen
class SavedSession:
    """One entry of `Conversation.saved`."""

    id: str
    started: str
    """In ISO 8601."""
    turns: int
    title: str
    updated: int
    """When it was last used, in seconds since 1970."""


def session_file(path: Path) -> StoredFile[Session]:
    return StoredFile(path, Session, FORMAT_VERSION, migrate=from_version_1)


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
        return session_file(self._path(id)).read() or Session(exchanges=[])

    def stamp(self, id: str) -> tuple[int, ...]:
        """It differs after each write. The first number is the time, in seconds."""
        with suppress(FileNotFoundError):
            status = self._path(id).stat()
            return int(status.st_mtime), status.st_mtime_ns, status.st_ino, status.st_size
        return (0,)

    def check_room(self, id: str) -> None:
        path = self._path(id)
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
    def editing(self, id: str, *, one_shot: bool = False, is_use: bool = True) -> Iterator[Session]:
        """Read afresh and written back under a lock, so two processes lose no turn.

        Unless it `is_use`, the session keeps its place in the list.
        """
        path = self._path(id)
        with session_file(self._folder / "all").locked():
            before, session = path.stat() if path.exists() else None, self.read(id)
            yield session
            session_file(path).write(session)
            if before and not is_use:
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            marker = path.with_suffix(".once")
            if one_shot and not before:
                replace_file(marker, b"")
            elif len(session.exchanges) > 1:
                marker.unlink(missing_ok=True)
            if not before:
                self._prune(id)

    def delete(self, id: str) -> None:
        path = self._path(id)
        shutil.rmtree(path.with_suffix(".versions"), ignore_errors=True)
        path.unlink(missing_ok=True)
        path.with_suffix(".once").unlink(missing_ok=True)
        self._onyx.collect("forget_session", session=id)

    def seen(self, id: str, exchanges: Iterable[Exchange]) -> list[Excerpt]:
        """What the model came to know in these turns, each with its stored text."""
        texts: dict[str, str | None] = {"": None}
        seen = []
        for exchange in exchanges:
            for excerpt in exchange.seen:
                if excerpt.version not in texts:
                    texts[excerpt.version] = self._text_of(id, excerpt.version, exchange)
                seen.append(excerpt.with_text(texts[excerpt.version]))
        return seen

    def keep_versions(self, id: str, excerpts: Iterable[Excerpt]) -> None:
        """They are the bases of later merges. Like all that is stored, they hold no secret."""
        new = {
            path: text
            for excerpt in excerpts
            if (text := excerpt.file_text) is not None
            and len(text) <= _LARGEST_VERSION
            and not (path := self._version(id, excerpt.version)).exists()
        }
        # With no session, so that what the user agreed to send is still redacted here.
        turn = Turn(workspace=self._onyx.workspace, host=self._onyx.host)
        for path, text in zip(new, self._onyx.redact([*new.values()], turn), strict=True):
            replace_file(path, text.encode(errors="replace"))

    def forget_versions(self, id: str, excerpts: Iterable[Excerpt]) -> None:
        for version in {excerpt.version for excerpt in excerpts} - {""}:
            self._version(id, version).unlink(missing_ok=True)

    def _text_of(self, id: str, version: str, exchange: Exchange) -> str | None:
        with suppress(OSError, OnyxError, UnicodeError):
            return self._version(id, version).read_bytes().decode()
        # An import has no stored versions, but a file that was attached whole is in the turn.
        texts = (item.text for item in exchange.context)
        return next((text for text in texts if Excerpt.version_of(text) == version), None)

    def _prune(self, newest: str) -> None:
        """One-shot questions have a quota of their own, so that they never push out a chat."""
        most, once = (
            self._onyx.settings[MAX_SESSIONS],
            {p.stem for p in self._folder.glob("*.once")},
        )
        peers = [id for id in self.ids() if id != newest and (id in once) == (newest in once)]
        for id in peers[most - 1 :]:
            if id not in once:
                self._onyx.host.notify(
                    f"Deleted the least recently used chat, {id}, since this project has over"
                    f" {most}. To keep more, raise {MAX_SESSIONS.key}."
                )
            self.delete(id)

    def _version(self, id: str, version: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{1,64}", version):
            raise OnyxError(f"{version[:80]!r} is not a version of a file.")
        return self._path(id).with_suffix(".versions") / version

    def _path(self, id: str) -> Path:
        if not re.fullmatch(r"[\w -]{1,200}", id):
            raise OnyxError(f"{id!r} is not a session id.")
        return self._folder / f"{id}.json"
