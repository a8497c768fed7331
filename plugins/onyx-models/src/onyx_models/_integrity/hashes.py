"""The SHA-256 of files, remembered for as long as a file is untouched."""

import os
import time
from contextlib import suppress
from pathlib import Path

from attrs import define, field, frozen

from onyx_kernel import OnyxError, StoredFile, Turn
from onyx_kernel.hub import sha256_of

_CLOCK_TICK = 0.02


@frozen
class _Hashed:
    stamp: list[int]
    sha256: str


@define
class _Remembered:
    files: dict[str, _Hashed] = field(factory=dict)


class Hashes:
    """Kept in Onyx's home, not beside the files: a stamp means nothing on another machine."""

    def __init__(self, home: Path, turn: Turn) -> None:
        self._turn = turn
        self._stored = StoredFile(home / "hashed-files.json", _Remembered)
        self._files: dict[str, _Hashed] = {}
        with suppress(OnyxError):  # Losing it costs only time.
            self._files = (self._stored.read() or _Remembered()).files

    def of(self, path: Path) -> str:
        try:
            stamp = _stamp(path.stat())
            known = self._files.get(str(path))
            if known and known.stamp == stamp:
                return known.sha256
            # A write in the same tick as the last one would leave the stamp as it is.
            if abs(time.time() - path.stat().st_ctime) < _CLOCK_TICK:
                time.sleep(_CLOCK_TICK)
            sha256 = sha256_of(path, self._turn)
        except OSError as error:
            raise OnyxError(f"Could not read {path}: {error.strerror}.") from error
        self._files = {name: kept for name, kept in self._files.items() if os.path.exists(name)}
        self._files[str(path)] = _Hashed(stamp, sha256)
        with suppress(OnyxError):
            self._stored.write(_Remembered(self._files))
        return sha256


def _stamp(status: os.stat_result) -> list[int]:
    """A program can put the modification time back, but that too moves the change time."""
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
