"""Refuses a model or a native library whose SHA-256 is not the one that it arrived with."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from attrs import define, field, frozen

from onyx_kernel import Event, Onyx, OnyxError, Refused, StoredFile, Turn
from onyx_models import _catalog
from onyx_models._store.folder import ModelsFolder

_CLOCK_TICK = 0.02
_NOT_INSTALLED = "The engine is not installed. Run `onyx plugins install onyx-models`."
_REINSTALL = "Run `onyx plugins install --reinstall onyx-models`."


def check_model(onyx: Onyx, turn: Turn, path: Path) -> None:
    """A file that the user brought has no recorded hash, and passes."""
    folder = ModelsFolder.of(onyx)
    if recorded := _recorded(folder, path):
        if Hashes(onyx.home, turn).of(path) != recorded:
            remedy = "Delete it and ask for the model by name, or copy it again from a good source."
            raise _refusal(onyx, path, "no longer has the SHA-256 it was downloaded with", remedy)
    elif path.parent == folder.path and any(path.name == m.file for m in _catalog.models(onyx)):
        turn.host.notify(f"{path} is not checked: the models.json beside it has no hash for it.")


def check_installed(onyx: Onyx) -> None:
    """Another interpreter is asked only when its worker starts."""
    if onyx.python == sys.executable and not find_spec("llama_cpp"):
        raise OnyxError(_NOT_INSTALLED)


def check_libraries(onyx: Onyx, turn: Turn, recorded: Mapping[str, str | None]) -> None:
    if not recorded:
        raise OnyxError(_NOT_INSTALLED)
    hashes = Hashes(onyx.home, turn)
    for name, sha256 in recorded.items():
        path = Path(name)
        if sha256 is None:
            remedy = (
                f"Unset LLAMA_CPP_LIB_PATH if it is set. Otherwise delete the file. {_REINSTALL}"
            )
            raise _refusal(onyx, path, "has no SHA-256 in the engine's installation", remedy)
        if not path.exists():
            raise _refusal(onyx, path, "is missing", _REINSTALL)
        if hashes.of(path) != sha256:
            raise _refusal(
                onyx, path, "no longer has the SHA-256 it was installed with", _REINSTALL
            )


def _recorded(folder: ModelsFolder, path: Path) -> str | None:
    if path.parent == folder.path and (sha256 := folder.sha256(path.name)):
        return sha256
    # It may be a link to a download, or in a carried folder. Or models.json may be another tool's.
    with suppress(OnyxError):
        return ModelsFolder(path.resolve().parent).sha256(path.resolve().name)
    return None


def _refusal(onyx: Onyx, path: Path, fault: str, remedy: str) -> Refused:
    onyx.emit(Event("integrity", name=path.name, outcome="refused"))
    return Refused(f"{path} {fault}, so Onyx will not load it. {remedy}")


@frozen
class _Hashed:
    stamp: list[int]
    sha256: str


@define
class _Remembered:
    files: dict[str, _Hashed] = field(factory=dict)


class Hashes:
    """Remembered while a file is untouched, in Onyx's home: a stamp means nothing elsewhere."""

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
            from onyx_kernel.hub import sha256_of  # It loads an HTTP client.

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
