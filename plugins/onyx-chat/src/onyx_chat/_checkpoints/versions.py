"""A path at one moment, and a change from one such version to another."""

import hashlib
import os
import stat
from pathlib import Path

from attrs import frozen

LARGEST_FILE = 32 << 20


@frozen
class Version:
    id: str
    """Git's id for the content. A file that is too large to read has its size and time."""
    mode: int

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


FOLDER = Version("", stat.S_IFDIR)
UNKNOWN = Version("unknown", stat.S_IFREG)
"""Something was there, or came from elsewhere, and there is no copy of it."""
MIXED = Version("mixed", stat.S_IFREG)
"""Stands before a change that is partly a command's and partly the user's."""


@frozen
class FileChange:
    """`None` stands for a path that does not exist."""

    path: str
    before: Version | None
    after: Version | None
    as_text: bool = False
    """The contents are what `Workspace.read` gave, as for an editor's buffer, not the disk's."""

    @property
    def ids(self) -> set[str]:
        return {version.id for version in (self.before, self.after) if version and version.id}


class Contents(dict[str, bytes]):
    """Contents by their ids."""

    size = 0

    def add(self, data: bytes, mode: int = stat.S_IFREG) -> Version:
        if (id := blob_id(data)) not in self:
            self[id] = data
            self.size += len(data)
        return Version(id, mode)

    def add_text(self, text: str | None) -> Version | None:
        return None if text is None else self.add(text.encode(errors="surrogateescape"))

    def add_path(self, path: Path) -> Version | None:
        """What is there now. A link is not followed."""
        try:
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                return FOLDER
            if (data := content_of(path, status.st_mode, status.st_size)) is None:
                return Version(f"{status.st_size} {status.st_mtime_ns}", status.st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return UNKNOWN
        return self.add(data, status.st_mode)


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def content_of(path: str | Path, mode: int, size: int) -> bytes | None:
    """A file's bytes, or a link's target. `None` for what is too large, or is neither."""
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(path))
    if not stat.S_ISREG(mode) or size > LARGEST_FILE:
        return None
    with open(path, "rb", buffering=0) as file:
        return file.read()
