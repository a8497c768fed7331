"""Which model plays which role."""

from contextlib import suppress

from onyx_kernel import Onyx, OnyxError, Setting
from onyx_models import _neighbours
from onyx_models._settings import DRAFT_MODEL, ROLE_MODELS
from onyx_models._store import library
from onyx_models._store.choosing import chat_model_name
from onyx_models._store.folder import ModelsFolder
from onyx_models._store.library import Installed

SETTINGS: dict[str, Setting[str]] = {**ROLE_MODELS, "draft": DRAFT_MODEL}


def server(onyx: Onyx) -> str:
    """The address of the server that answers in place of the local engine, if one does."""
    is_local = _neighbours.value(onyx, _neighbours.BACKEND) == "local"
    return "" if is_local else _neighbours.value(onyx, _neighbours.SERVER_URL) or ""


def active(onyx: Onyx) -> dict[str, Installed]:
    names = {role: onyx.settings[setting].strip() for role, setting in SETTINGS.items()}
    names["chat"] = "" if server(onyx) else chat_model_name(onyx) or ""
    return {role: m for role, name in names.items() if name and (m := library.find(onyx, name))}


def roles_of(model: Installed, playing: dict[str, Installed]) -> list[str]:
    return [role for role, other in playing.items() if other.path.resolve() == model.path.resolve()]


def activate(onyx: Onyx, model: Installed, role: str = "chat") -> None:
    _neighbours.save(onyx, SETTINGS[role].key, model.name)
    if role == "chat":
        folder = ModelsFolder.of(onyx)
        if model.path.parent == folder.path:
            with suppress(OnyxError):  # A carried folder may be read-only.
                folder.remember_default(model.name)
        if url := server(onyx):
            _neighbours.save(onyx, _neighbours.SERVER_URL, "")
            onyx.host.notify(f"Left the server. To go back: onyx models connect {url}")
        if _neighbours.value(onyx, _neighbours.BACKEND) not in ("auto", "local"):
            _neighbours.save(onyx, _neighbours.BACKEND, "auto")
    onyx.host.notify(f"The {role} model is now {model.name}.")
