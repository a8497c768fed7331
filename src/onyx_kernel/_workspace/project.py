"""Where a project begins, whether a folder is one, and which project it is after a move."""

import glob
import hashlib
import json
import os
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Self

from attrs import asdict, define, frozen

from onyx_kernel._errors import OnyxError
from onyx_kernel._storage import StoredFile, clear_drafts, locked, replace_file

_SYSTEM = ("/etc", "/home", "/Users", "/mnt", "/media", "/opt", "/tmp", "/usr", "/var", "/var/tmp")
_PERSONAL = ("Desktop", "Documents", "Downloads", "Library", "AppData", "OneDrive", "Dropbox")
_RECORD, _TRUST = "project.json", "trust.json"
_TAG = "user.onyx.project"
_AT_FDCWD, _STATX_INO, _STATX_BTIME = -100, 0x100, 0x800


def find_root(folder: Path) -> Path:
    """The enclosing git root. A repository of dotfiles at home does not own what lies below."""
    if not folder.is_dir():
        raise OnyxError(f"{folder} is not a folder.")
    repositories = (up for up in (folder, *folder.parents) if os.path.exists(up / ".git"))
    return next(filter(is_project, repositories), folder)


def is_project(folder: Path) -> bool:
    """Any folder is, but for those that collect unrelated files. Git overrules all but home."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    if home.is_relative_to(folder):
        return False
    if os.path.exists(folder / ".git"):
        return True
    if folder.parent == home and (folder.name in _PERSONAL or folder.name.startswith(".")):
        return False
    temporary = filter(None, map(os.environ.get, ("TMPDIR", "TEMP")))
    return str(folder) not in map(os.path.realpath, (*_SYSTEM, *temporary))


@define
class _Identity:
    """What tells a folder from another at the same path. The file system may offer none of it."""

    tag: str = ""
    """A random extended attribute. It survives a move to another disk, and a copy has it too."""
    birth: str = ""
    """The inode and the time of its making, since an inode's number alone is soon used again."""
    git_birth: str = ""

    @classmethod
    def of(cls, root: Path) -> Self:
        tag = ""
        if sys.platform == "linux":
            with suppress(OSError):
                tag = os.getxattr(root, _TAG).decode(errors="replace")
        return cls(tag, _birth(root), _birth(root / ".git"))


@define
class _Record:
    roots: list[str]
    """Where the project has been, oldest first."""
    identity: _Identity

    def describes(self, root: Path, found: _Identity) -> bool:
        known, is_here = self.identity, self.roots[-1] == str(root)
        if known.git_birth and known.git_birth == found.git_birth:
            return True
        if known.birth and known.birth == found.birth:
            # Unless the folder was emptied, and another repository put in it.
            return not (known.git_birth and found.git_birth)
        if known.tag and known.tag == found.tag:
            return is_here or _Identity.of(Path(self.roots[-1])).tag != known.tag
        return is_here and not known.tag and not (known.birth and found.birth)


class Project:
    """A project's own folder in Onyx's home. It stays the project's wherever that moves."""

    def __init__(self, home: Path, root: Path, notify: Callable[[str], object]) -> None:
        self.root = root
        digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
        self._by_path = home / "projects" / f"{root.name[:40]}-{digest}"
        self._home, self._notify = home, notify
        self._claimed: tuple[Path, _Record] | None = None
        self._where = "*"

    def adopt(self) -> None:
        """Onyx 0.1 knew a project by its path alone. Record whose its folder is, before a move."""
        if os.path.isdir(self._by_path) and not os.path.lexists(self._by_path / _RECORD):
            self.claim()

    def find(self) -> tuple[Path, _Record] | None:
        """Its folder and record, if anything has been stored. Nothing is written."""
        if self._claimed:
            return self._claimed
        identity = _Identity.of(self.root)
        for folder, record in self._records(self._where):
            if record.describes(self.root, identity):
                self._where = glob.escape(folder.name)
                return folder, record
        # Reading a setting can come here, and another process can add only a folder of this name.
        self._where = f"{glob.escape(self._by_path.name)}*"
        if os.path.isdir(self._by_path) and not _read(self._by_path):
            return self._by_path, _Record([str(self.root)], _Identity())
        return None

    def claim(self) -> tuple[Path, _Record]:
        """Like `find`, but makes the folder, and brings its record up to date."""
        if self._claimed is None:
            found = self.find()
            if not found or found[1] != self._updated(found[1]) or not _read(found[0]):
                try:
                    with locked(self._home / "projects.lock"):
                        found = self._register()
                except OnyxError:  # Whoever stores something there will say that it cannot.
                    return found or (self._unused(), _Record([str(self.root)], _Identity()))
            for folder in (self._home, found[0], *found[0].glob("*/"), *found[0].glob("*/*/")):
                clear_drafts(folder)
            self._claimed = found
        return self._claimed

    def _register(self) -> tuple[Path, _Record]:
        folder, record = self.find() or (self._unused(), _Record([], _Identity()))
        tag = _Identity.of(self.root).tag
        is_copy = not record.roots and any(r.identity.tag == tag for _, r in self._records("*"))
        if sys.platform == "linux" and (is_copy or not tag):
            with suppress(OSError):
                os.setxattr(self.root, _TAG, os.urandom(16).hex().encode())
        earlier = _read(self._by_path)
        if not record.roots and earlier and earlier.roots[-1] == str(self.root):
            self._notify(
                f"Onyx knew another folder at {self.root}, so this one starts with no history."
                f" The earlier data stays in {self._by_path}, and follows that folder if it moved."
            )
        elif record.roots and not _read(folder) and _predates(folder / _TRUST, self.root):
            (folder / _TRUST).unlink()
        record = self._updated(record)
        replace_file(folder / _RECORD, json.dumps({"version": 1, **asdict(record)}).encode())
        return folder, record

    def _records(self, pattern: str) -> Iterator[tuple[Path, _Record]]:
        for folder in chain([self._by_path], self._by_path.parent.glob(pattern)):
            if record := _read(folder):
                yield folder, record

    def _updated(self, record: _Record) -> _Record:
        former = [root for root in record.roots if root != str(self.root)]
        return _Record([*former, str(self.root)], _Identity.of(self.root))

    def _unused(self) -> Path:
        others = (Path(f"{self._by_path}-{number}") for number in count(2))
        return next(path for path in chain([self._by_path], others) if not _read(path))


@frozen
class _Answer:
    root: str
    trusted: bool


class Trust:
    """Whether the user trusts a project. Stored outside the project, which cannot forge it."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @property
    def granted(self) -> bool:
        if not (found := self._project.find()):
            return False
        answer = StoredFile(found[0] / _TRUST, _Answer).read()
        roots = (*found[1].roots, str(self._project.root))
        return answer is not None and answer.trusted and answer.root in roots

    @property
    def answered(self) -> bool:
        return (found := self._project.find()) is not None and (found[0] / _TRUST).exists()

    def record(self, *, trusted: bool) -> None:
        """Store the user's answer."""
        file = StoredFile(self._project.claim()[0] / _TRUST, _Answer)
        file.write(_Answer(str(self._project.root), trusted))


def _read(folder: Path) -> _Record | None:
    """Every start reads it, so it does without cattrs, which is slow to load."""
    try:
        stored = json.loads((folder / _RECORD).read_bytes())
        *former, root = map(str, stored["roots"])
        return _Record([*former, root], _Identity(**stored["identity"]))
    except (OSError, ValueError, TypeError, LookupError, RecursionError):
        return None


def _predates(answer: Path, root: Path) -> bool:
    """An answer that is much older than the folder was given about another."""
    born = _birth(root).partition(" ")[2]
    return bool(born) and answer.exists() and answer.stat().st_ctime + 60 < int(born) / 1e9


def _birth(path: Path) -> str:
    if sys.platform != "linux":
        with suppress(OSError):
            status = os.stat(path)
            return f"{status.st_ino} {int(getattr(status, 'st_birthtime', status.st_ctime) * 1e9)}"
        return ""
    import ctypes

    # On Linux only statx(2) gives the time, and Python does not wrap it.
    statx, result = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(256)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_INO | _STATX_BTIME, result):
        return ""
    mask, inode, seconds, nanoseconds = struct.unpack_from("=I28xQ40xqI", result.raw)
    return f"{inode} {seconds * 10**9 + nanoseconds}" if mask & _STATX_BTIME and seconds else ""
