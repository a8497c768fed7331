"""Onyx's own files: versioned, private to the user, and replaced whole or not at all."""

import errno
import json
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from attrs import field, frozen

from onyx_kernel._errors import OnyxError

T = TypeVar("T")

DRAFT = re.compile(r"\.onyx-[0-9a-f]{12}\.tmp")


def replace_file(path: Path, data: bytes, *, private: bool = True) -> None:
    """Write `data` atomically. A file keeps its owner, mode and extended attributes.

    A new `private` file gets 0600. Any other also keeps its hard links, and is overwritten in
    place where a rename would lose them or the rest.
    """
    path = Path(os.path.realpath(path))
    if os.path.isdir(path):
        raise OnyxError(f"Could not write {path}: it is a folder.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        clear_drafts(path.parent)
        if not _renamed_over(path, data, private):
            _overwrite(path, data)
    except OSError as error:
        raise OnyxError(f"Could not write {path}: {error.strerror}.") from error


def _renamed_over(path: Path, data: bytes, private: bool) -> bool:
    old = path.stat() if path.exists() else None
    if old and not private and (old.st_nlink > 1 or not os.access(path.parent, os.W_OK)):
        return False
    draft = path.with_name(f".onyx-{os.urandom(6).hex()}.tmp")
    mode = 0o600 if private or old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _claim(file.fileno())
            file.write(data)
            file.flush()
            if old:
                if not _copy_identity(path, old, file.fileno()) and not private:
                    return False
                draft.chmod(stat.S_IMODE(old.st_mode))
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()
            draft.replace(path)
    finally:
        if os.path.lexists(draft):
            draft.unlink()
    return True


def _copy_identity(path: Path, old: os.stat_result, draft: int) -> bool:
    """Whether the owner and extended attributes could be copied. Python sees those on Linux."""
    if sys.platform != "linux":
        return False
    try:
        new = os.stat(draft)
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        for name in (names := os.listxattr(path)):
            os.setxattr(draft, name, os.getxattr(path, name))
        for name in set(os.listxattr(draft)).difference(names):  # The folder's default ACL.
            os.removexattr(draft, name)
    except OSError as error:
        return error.errno == errno.ENOTSUP
    return True


def _overwrite(path: Path, data: bytes) -> None:
    """The file grows before any old byte changes, so that a full disk leaves it as it was."""
    old = path.stat()
    with ExitStack() as after:
        if not os.access(path, os.W_OK):
            path.chmod(old.st_mode | stat.S_IWUSR)
            after.callback(path.chmod, old.st_mode)
        try:
            with open(path, "r+b") as file:
                file.seek(old.st_size)
                file.write(data[old.st_size :])
        except BaseException:
            os.truncate(path, old.st_size)
            raise
        with open(path, "r+b") as file:
            file.write(data[: old.st_size])
            file.truncate(len(data))
            os.fsync(file.fileno())


def clear_drafts(folder: Path) -> None:
    """Delete the drafts that killed writers left in `folder`."""
    with suppress(OSError):
        for name in filter(DRAFT.fullmatch, os.listdir(folder)):
            with suppress(OSError):
                status = os.lstat(draft := folder / name)
                # A draft is claimed a moment after it is made, and before it is written.
                is_new = not status.st_size and time.time() - status.st_mtime < 1
                if stat.S_ISREG(status.st_mode) and not is_new:
                    with open(draft, "rb") as file:
                        is_stale = _claim(file.fileno())
                    if is_stale:
                        draft.unlink()


def _claim(descriptor: int) -> bool:
    """The lock dies with its writer. Windows needs none: it will not delete an open file."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


@contextmanager
def locked(lock: Path) -> Iterator[None]:
    from filelock import FileLock

    with ExitStack() as held:
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(lock))
        except OSError as error:
            raise OnyxError(f"Could not write in {lock.parent}: {error.strerror}.") from error
        yield


@frozen
class StoredFile(Generic[T]):
    """One instance of the attrs class `shape`, stored as JSON with a format version."""

    path: Path
    shape: type[T]
    version: int = 1
    migrate: Callable[[dict[str, Any]], dict[str, Any]] | None = field(default=None, kw_only=True)
    """Brings the JSON of a file with an older version up to date."""

    def read(self) -> T | None:
        """The stored value, or `None` if there is no file."""
        try:
            return self._structured(json.loads(self.path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            cause = error.strerror
        except RecursionError:
            cause = "it is nested too deeply"
        except (json.JSONDecodeError, UnicodeError) as error:
            cause = f"it is not plain JSON ({error})"
        except (ValueError, TypeError, LookupError) as error:
            cause = str(error)
        raise OnyxError(f"Could not read {self.path}: {cause}. Fix it or move it away.")

    def write(self, value: T) -> None:
        """Replace the file atomically. A new one is readable only by the user."""
        import cattrs

        stored = {"version": self.version, **cattrs.unstructure(value)}
        replace_file(self.path, json.dumps(stored, indent=1).encode() + b"\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock out other processes between a read and a write."""
        with locked(self.path.with_name(self.path.name + ".lock")):
            yield

    def _structured(self, stored: object) -> T:
        import cattrs

        if not isinstance(stored, dict) or not isinstance(stored.get("version"), int | float):
            raise ValueError('it has no number for "version", as the files that Onyx writes do')
        if stored["version"] > self.version:
            raise OnyxError(f"{self.path} was written by a newer Onyx. Upgrade to read it.")
        if self.migrate and stored["version"] < self.version:
            stored = self.migrate(stored)
        try:
            return cattrs.structure(stored, self.shape)
        except ExceptionGroup as error:
            raise ValueError(cattrs.transform_error(error)[0]) from None
