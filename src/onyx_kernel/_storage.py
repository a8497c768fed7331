"""Onyx's own files: versioned, private to the user, and replaced whole or not at all."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from attrs import frozen

from onyx_kernel._errors import OnyxError

T = TypeVar("T")


def replace_file(path: Path, data: bytes, *, private: bool = True) -> None:
    """Write `data` atomically. An existing file keeps its mode; a new `private` one gets 0600."""
    path = Path(os.path.realpath(path))
    if os.path.isdir(path):
        raise OnyxError(f"Could not write {path}: it is a folder.")
    draft = path.with_name(f".onyx-{os.urandom(6).hex()}.tmp")
    mode = 0o600 if private else 0o666
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OnyxError(f"Could not write {path}: {error.strerror}.") from error
    finally:
        if os.path.lexists(draft):
            draft.unlink()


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
    """One instance of the attrs class `shape`, kept as JSON with a format version."""

    path: Path
    shape: type[T]
    version: int = 1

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
        raise OnyxError(f"Could not read {self.path}: {cause}. Mend it or move it away.")

    def write(self, value: T) -> None:
        import cattrs

        stored = {"version": self.version, **cattrs.unstructure(value)}
        replace_file(self.path, json.dumps(stored, indent=1).encode() + b"\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold other processes off between a read and a write."""
        with locked(self.path.with_name(self.path.name + ".lock")):
            yield

    def _structured(self, stored: object) -> T:
        import cattrs

        if not isinstance(stored, dict) or not isinstance(stored.get("version"), int | float):
            raise ValueError('it has no number for "version", as the files that Onyx writes do')
        if stored["version"] > self.version:
            raise OnyxError(f"{self.path} was written by a newer Onyx. Upgrade to read it.")
        try:
            return cattrs.structure(stored, self.shape)
        except ExceptionGroup as error:
            raise ValueError(cattrs.transform_error(error)[0]) from None
