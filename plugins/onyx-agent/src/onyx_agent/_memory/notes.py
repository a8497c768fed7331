"""A project's memory: Markdown files in one folder under `ONYX_HOME`, and their index."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from onyx_kernel import Onyx, OnyxError, Refused, StoredFile, decode, plain, replace_file

INDEX = "MEMORY.md"
MOST_NOTES = 100
MOST_CHARACTERS = 16_000
_FORMAT_VERSION = 1
_LONGEST_SUMMARY = 100
_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)\.)\w[\w .-]{0,79}\.md")
_TYPE = re.compile(r"[A-Za-z][\w-]{0,39}")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@frozen
class Note:
    name: str
    text: str

    @property
    def fields(self) -> dict[str, str]:
        found = _FRONT_MATTER.match(self.text)
        pairs = (line.partition(":") for line in (found[1] if found else "").split("\n"))
        return {key.strip().lower(): value.strip(" \t\"'") for key, _, value in pairs}

    @property
    def sources(self) -> list[str]:
        """The project's files that it seems to draw on."""
        with suppress(ValueError, TypeError):
            return [str(path) for path in json.loads(self.fields.get("sources", "[]"))]
        return []

    @property
    def summary(self) -> str:
        found = _FRONT_MATTER.match(self.text)
        words = self.text[found.end() if found else 0 :].lstrip("# \n").split()
        summary = " ".join(words)
        if len(summary) > _LONGEST_SUMMARY:
            summary = summary[:_LONGEST_SUMMARY].rpartition(" ")[0] + " …"
        return summary

    @property
    def entry(self) -> str:
        """Its line in the index."""
        return f"- {self.name} ({self.fields.get('type') or 'note'}): {self.summary}"


class Memory:
    """`for_model` leaves out each note that draws on a file which is hidden now."""

    def __init__(self, onyx: Onyx, *, for_model: bool = False) -> None:
        self._workspace = onyx.workspace if for_model else None
        self._folder = onyx.project_home / "memory"
        self._lock = StoredFile(onyx.project_home / "memory", Note)

    def notes(self) -> list[Note]:
        notes = []
        for path in self._paths():
            with suppress(FileNotFoundError):  # Another process has deleted it.
                notes.append(_read(path))
        return notes

    def index(self) -> str:
        """Made from the notes as they are, since the user may edit them."""
        return "".join(f"{note.entry}\n" for note in self.notes())

    def read(self, filename: str) -> str:
        if _file_name(filename) == INDEX.lower():
            return self.index() or "Nothing has been saved yet."
        return _read(self._existing(filename)).text

    def write(self, filename: str, kind: str, body: str, sources: Sequence[str] = ()) -> str:
        """Create or replace a note. Returns its name."""
        if not _TYPE.fullmatch(kind := "-".join(kind.split())):
            raise OnyxError("`type` must be one word, such as user, project or feedback.")
        if not 0 < len(body.strip()) <= MOST_CHARACTERS:
            raise OnyxError(f"`body` must have from 1 to {MOST_CHARACTERS:,} characters.")
        with self._lock.locked():
            path, now = self._path(filename), datetime.now(UTC).isoformat(timespec="seconds")
            earlier = _read(path).fields if path.is_file() else {}
            if not path.is_file() and len(self._paths()) >= MOST_NOTES:
                raise OnyxError(f"The memory is full at {MOST_NOTES} notes. Replace one.")
            fields = {
                "version": _FORMAT_VERSION,
                "id": path.stem,
                "type": kind,
                "created_at": earlier.get("created_at") or now,
                "updated_at": now,
            } | ({"sources": json.dumps(list(sources))} if sources else {})
            head = "".join(f"{key}: {value}\n" for key, value in fields.items())
            text = f"---\n{head}---\n\n{body.strip()}\n".replace("\0", "\ufffd")
            replace_file(path, text.encode(errors="replace"))
            self._write_index()
        return path.name

    def delete(self, filename: str) -> str:
        with self._lock.locked():
            (path := self._existing(filename)).unlink()
            self._write_index()
        return path.name

    def _write_index(self) -> None:
        (self._folder / INDEX).unlink(missing_ok=True)  # It must not be written through a link.
        replace_file(self._folder / INDEX, self.index().encode(errors="replace"))

    def _paths(self) -> list[Path]:
        named = (p for p in self._folder.glob("*") if _NAME.fullmatch(p.name.lower()))
        files = (path for path in named if path.is_file() and not path.is_symlink())
        return sorted(p for p in files if p.name.lower() != INDEX.lower() and self._may_show(p))

    def _may_show(self, path: Path) -> bool:
        with suppress(FileNotFoundError):
            return not self._workspace or all(map(self._workspace.is_visible, _read(path).sources))
        return False

    def _existing(self, filename: str) -> Path:
        if not ((path := self._path(filename)).is_file() and self._may_show(path)):
            known = ", ".join(other.name for other in self._paths()) or "none"
            raise OnyxError(f"There is no note {path.name}. The notes are: {known}.")
        return path

    def _path(self, filename: str) -> Path:
        if (name := _file_name(filename)) == INDEX.lower():
            raise OnyxError(f"{INDEX} is made from the other notes. Name one of those.")
        path = next((p for p in self._paths() if p.name.lower() == name), self._folder / name)
        if path.is_symlink():
            raise Refused(f"{name} is a link, which could lead out of the memory.")
        return path


def _file_name(typed: str) -> str:
    name = typed.strip().lower().removesuffix(".md") + ".md"
    if not _NAME.fullmatch(name):
        raise Refused(f"{typed[:100]!r} is not a plain file name, such as user_role.md.")
    return name


def _read(path: Path) -> Note:
    try:
        return Note(path.name, plain(decode(path.read_bytes(), path.name)))
    except OnyxError as error:  # One damaged note must not close the whole memory.
        return Note(path.name, str(error))
