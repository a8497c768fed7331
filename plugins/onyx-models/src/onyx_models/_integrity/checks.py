"""Refuses a file that is not what was downloaded or installed."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from onyx_kernel import Event, Onyx, OnyxError, Refused, Turn
from onyx_models._integrity.hashes import Hashes
from onyx_models._store import catalog
from onyx_models._store.folder import ModelsFolder

_REINSTALL = (
    "Reinstall llama-cpp-python without the installer's cache, which may hold the same file."
    " In a checkout: remove .venv, run `uv cache clean llama-cpp-python`, then `./run`."
)


def check_model(onyx: Onyx, turn: Turn, path: Path) -> None:
    """A file that the user brought has no recorded hash, and passes."""
    folder = ModelsFolder.of(onyx)
    if recorded := _recorded(folder, path):
        if Hashes(onyx.home, turn).of(path) != recorded:
            remedy = "Delete it and ask for the model by name, or copy it again from a good source."
            raise _refusal(onyx, path, "no longer has the SHA-256 it was downloaded with", remedy)
    elif path.parent == folder.path and any(path.name == model.file for model in catalog.CATALOG):
        turn.host.notify(f"{path} is not checked: the models.json beside it has no hash for it.")


def check_libraries(onyx: Onyx, turn: Turn, recorded: Mapping[str, str | None]) -> None:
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
