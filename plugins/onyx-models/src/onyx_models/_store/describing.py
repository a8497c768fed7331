"""What a role's model is, told from its file alone."""

from functools import lru_cache
from pathlib import Path

from onyx_kernel import Model, NoModel, Onyx, Role
from onyx_models._settings import CONTEXT_SIZE, DRAFT_MODEL, ROLE_MODELS
from onyx_models._store import library
from onyx_models._store.choosing import chat_model_name
from onyx_models._store.header import read_controls

_controls = lru_cache(maxsize=4)(lambda path, _changed: read_controls(path))


def described_for(onyx: Onyx, role: Role) -> Model | None:
    name = chat_model_name(onyx) if role == "chat" else onyx.settings[ROLE_MODELS[role]].strip()
    if not name and role != "chat":
        return None
    draft = onyx.settings[DRAFT_MODEL].strip()
    model = library.find(onyx, name) if name else None
    if model is None or (draft and not library.find(onyx, draft)):
        raise NoModel("The model is not on this machine yet.")
    controls = _controls(model.path, model.path.stat().st_mtime_ns)
    shown = Path(model.name).stem if model.source == library.FILE else model.name
    return Model(shown, onyx.settings[CONTEXT_SIZE], controls=controls)
