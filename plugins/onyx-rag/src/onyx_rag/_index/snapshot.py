"""The entries on disk. SQLite keeps them whole through a crash, and among several processes."""

from __future__ import annotations

import os
import shutil
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import astuple

from onyx_kernel import Host, Onyx, OnyxError
from onyx_rag._settings import PERSIST

if TYPE_CHECKING:
    from onyx_rag._index.entry import Entry

# In the files' names. Raise the first when terms, signatures or the decoding of files change,
# and both when chunks or the text that is embedded do.
_ENTRIES_FORMAT, _VECTORS_FORMAT = 3, 1
_INTO_ENTRIES = "INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
_SETUP = """
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS entries (
    path PRIMARY KEY, checksum, stamp, digest, keys, terms, counts, lengths, signature
);
CREATE TABLE IF NOT EXISTS notes (name PRIMARY KEY, text);
"""


class Snapshot:
    """It is only a cache, so a failure costs a notice and some time."""

    def __init__(self, onyx: Onyx, notices: Host) -> None:
        self._onyx = onyx
        self._notices = notices
        self._folder = onyx.project_home / "index"
        self._path = self._folder / f"files-{_ENTRIES_FORMAT}.sqlite"
        self._notes: dict[str, str] = {}

    def file(self, stem: str, suffix: str) -> Path | None:
        """Where to keep another part of the index. `None` if nothing is to be stored."""
        path = self._folder / f"{stem}-{_VECTORS_FORMAT}{suffix}"
        return path if self._onyx.settings[PERSIST] else None

    def files(self, stem: str, suffix: str) -> list[Path]:
        """The stored parts that `file` gave for any longer stem."""
        return sorted(self._folder.glob(f"{stem}*{suffix}"))

    def load(self) -> dict[str, Entry]:
        from onyx_rag._index.entry import Entry

        entries = {}
        if self._is_stored():
            with self._tolerating(), self._connected() as database:
                for path, checksum, *fields in database.execute("SELECT * FROM entries"):
                    entries[os.fsdecode(path)] = Entry(*fields)
                    if checksum != _checksum(path, *fields):
                        raise ValueError("an entry does not match its checksum")
                return entries
        return {}

    def save(self, changed: Mapping[str, Entry], removed: Iterable[str] = ()) -> None:
        gone = [(os.fsencode(path),) for path in removed]
        rows = [_row(os.fsencode(path), *astuple(entry)) for path, entry in changed.items()]
        if (rows or gone) and self._onyx.settings[PERSIST]:
            with self._tolerating(), self._connected() as database:
                database.executemany(f"REPLACE {_INTO_ENTRIES}", rows)
                database.executemany("DELETE FROM entries WHERE path = ?", gone)

    def note(self, name: str) -> str:
        """A short text about the index, which can be read without loading it."""
        if name not in self._notes and self._is_stored():
            with self._tolerating(), self._connected() as database:
                self._notes = dict(database.execute("SELECT * FROM notes")) | self._notes
        return str(self._notes.get(name, ""))

    def set_note(self, name: str, text: str) -> bool:
        """True if it is news."""
        is_news, self._notes[name] = self.note(name) != text, text
        if is_news and self._onyx.settings[PERSIST]:
            with self._tolerating(), self._connected() as database:
                database.execute("REPLACE INTO notes VALUES (?, ?)", (name, text))
        return is_news

    def summary(self) -> str:
        return ", ".join(filter(None, map(self.note, ("files", "vectors")))) or "not built"

    def clear(self) -> None:
        self._notes = {}
        shutil.rmtree(self._folder, ignore_errors=True)
        if self._path.exists():
            raise OnyxError(f"Could not delete {self._folder}. Check its permissions.")

    def _is_stored(self) -> bool:
        if not self._onyx.settings[PERSIST]:
            return False
        for number in reversed(range(1, _ENTRIES_FORMAT)):
            if (old := self._folder / f"files-{number}.sqlite").exists():
                self._migrate(old)
        return self._path.exists()

    def _migrate(self, old: Path) -> None:
        """The words are indexed again. The keys are kept, and with them the vectors."""
        rows, notes = [], []
        with suppress(sqlite3.Error, TypeError), closing(sqlite3.connect(old)) as database:
            found = database.execute("SELECT path, digest, keys FROM entries")
            rows = [
                _row(path, "", digest, keys, b"", b"", b"", b"")
                for path, digest, keys in found
                if len(keys) % 8 == 0
            ]
            notes = database.execute("SELECT * FROM notes").fetchall()
        with self._tolerating():
            with self._connected() as database:
                database.executemany(f"INSERT OR IGNORE {_INTO_ENTRIES}", rows)
                database.executemany("INSERT OR IGNORE INTO notes VALUES (?, ?)", notes)
            old.unlink(missing_ok=True)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """For one transaction, since another process may delete the file between two."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
            database.executescript(_SETUP)
            yield database

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ValueError, TypeError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            is_damage = code in (
                sqlite3.SQLITE_CORRUPT,
                sqlite3.SQLITE_NOTADB,
                sqlite3.SQLITE_ERROR,
            )
            if is_damage and not isinstance(error, OSError):
                self._path.unlink(missing_ok=True)
                self._notices.notify("The stored index was damaged, so it is being rebuilt.")
            else:
                self._notices.notify(f"Could not keep the index in {self._folder}: {error}.")


def _row(path: bytes, stamp: str, digest: int, *arrays: bytes) -> tuple[object, ...]:
    return path, _checksum(path, stamp, digest, *arrays), stamp, digest, *arrays


def _checksum(path: bytes, stamp: str, digest: int, *arrays: bytes) -> int:
    return zlib.crc32(b"".join([path, f"{stamp} {digest}".encode(), *arrays]))
