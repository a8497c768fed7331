"""From the model setting to a file on disk."""

from pathlib import Path

from onyx_kernel import Onyx, OnyxError, Turn
from onyx_models import _hardware
from onyx_models._settings import MODEL
from onyx_models._store import catalog
from onyx_models._store.folder import ModelsFolder


def chosen_model(onyx: Onyx, turn: Turn) -> Path:
    folder = ModelsFolder.of(onyx)
    name = onyx.settings[MODEL].strip() or folder.default()
    if not name:
        return _first_use(onyx, turn, folder)
    return named_model(onyx, turn, name, MODEL.key)


def named_model(onyx: Onyx, turn: Turn, name: str, key: str) -> Path:
    """`name` is a catalog name or a path, and comes from the setting `key`."""
    folder = ModelsFolder.of(onyx)
    if model := catalog.find(name):
        return _present(onyx, turn, folder, model)
    path = Path(name).expanduser()
    for base in (onyx.folder, onyx.workspace.root, folder.path):
        if (base / path).is_file():
            return base / path
    names = ", ".join(model.name for model in catalog.CATALOG)
    raise OnyxError(f"There is no model file {path}. Set {key} to one, or to one of {names}.")


def _first_use(onyx: Onyx, turn: Turn, folder: ModelsFolder) -> Path:
    from onyx_kernel.hub import HubRefused

    model = catalog.LARGE_DEFAULT if _hardware.suits_a_large_model() else catalog.SMALL_DEFAULT
    try:
        path = _present(onyx, turn, folder, model)
    except HubRefused as refusal:
        turn.host.notify(
            f"{refusal} Using the smaller {catalog.STARTER.name} from now on."
            f" To try again later: onyx config set {MODEL.key} {model.name}"
        )
        model = catalog.STARTER
        path = _present(onyx, turn, folder, model)
    folder.remember_default(model.name)
    return path


def _present(onyx: Onyx, turn: Turn, folder: ModelsFolder, model: catalog.CatalogModel) -> Path:
    if not (folder.path / model.file).exists():
        from onyx_models._store.installing import install

        install(onyx, turn, folder, model)
    return folder.path / model.file
