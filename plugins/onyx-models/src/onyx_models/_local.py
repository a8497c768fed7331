"""Keeps the models that the settings ask for loaded, for as long as they are used."""

from __future__ import annotations

import threading
from contextlib import contextmanager
from typing import TYPE_CHECKING

from onyx_kernel import Model, NoModel, OnyxError
from onyx_models import _settings
from onyx_models._engine.connection import Connection

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from onyx_kernel import Onyx, Role, Turn
    from onyx_models._engine.backend import LocalBackend

_LONGEST_NAP_SECONDS = 60
_CLOSING_SECONDS = 1


class LocalModels:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._connection = onyx.get(Connection)
        self._lock = threading.RLock()
        self._loaded: dict[str, tuple[object, LocalBackend]] = {}
        """Each role's model, and each that a turn has named, after the settings that chose it."""
        self._stand_in: Path | None = None
        self._idle_seconds = 0.0
        self._timer: threading.Timer | None = None

    def open(self, turn: Turn, role: Role = "chat") -> LocalBackend:
        """The engine, started again if it has crashed or its settings have changed."""
        settings = self._onyx.settings
        self._idle_seconds = settings[_settings.IDLE_MINUTES] * 60
        chosen = (_settings.ROLE_MODELS[role], *_settings.OF_A_LOADED_MODEL)
        wanted = (role == "chat" and self._stand_in, *(settings[setting] for setting in chosen))
        # Without the lock, so that one role need not wait while another's model is downloaded.
        if backend := self._ready(use := _use(turn, role), wanted):
            return backend
        with self._lock:
            return self._ready(use, wanted) or self._load(turn, role, wanted)

    def describe(self, role: Role) -> Model | None:
        """What a role's model is, told from its file alone."""
        from onyx_models._engine.launch import kv_cache_for
        from onyx_models._store import library
        from onyx_models._store.header import read_controls
        from onyx_models._store.selection import chat_model_name

        onyx, settings = self._onyx, self._onyx.settings
        setting = _settings.ROLE_MODELS[role]
        name = chat_model_name(onyx) if role == "chat" else settings[setting].strip()
        if not name and role != "chat":
            return None
        draft = settings[_settings.DRAFT_MODEL].strip()
        model = library.find(onyx, name) if name else None
        if model is None or (draft and not library.find(onyx, draft)):
            raise NoModel("The model is not on this machine yet.")
        try:
            window = kv_cache_for(onyx, model.path, role).window
        except OnyxError as error:
            raise NoModel(str(error)) from error
        shown = model.path.stem if model.source == library.FILE else model.name
        return Model(shown, window, controls=read_controls(model.path))

    def forget_session(self, session: str) -> None:
        from onyx_models._engine.cache_folder import CacheFolder
        from onyx_models._engine.launch import cache_folder

        folder = CacheFolder(cache_folder(self._onyx))
        try:
            folder.forget(session)
        except OSError as error:
            raise OnyxError(f"Could not clear {folder.path}: {error.strerror}.") from error
        finally:
            for backend in {backend for _, backend in list(self._loaded.values())}:
                backend.forget()

    def open_raw(self, turn: Turn, role: Role) -> LocalBackend | None:
        is_named = role == "chat" or self._onyx.settings[_settings.ROLE_MODELS[role]].strip()
        return self.open(turn, role) if is_named else None

    @contextmanager
    def chatting_with(self, path: Path) -> Iterator[None]:
        """Unload every model, and let `path` be the chat model inside the block."""
        self.unload()
        before, self._stand_in = self._stand_in, path
        try:
            yield
        finally:
            self._stand_in = before
            self.unload()

    def unload(self) -> None:
        """Free the memory now. A model comes back when it is next asked for."""
        with self._lock:
            self._release_all()

    def close(self) -> None:
        """Without the lock, which a download in another thread may hold for minutes."""
        self._connection.close()
        self._release_all()
        if self._timer:
            self._timer.join(_CLOSING_SECONDS)

    def _release_all(self) -> None:
        if self._timer:
            self._timer.cancel()
        for use in list(self._loaded):
            self._release(use)

    def _ready(self, use: str, wanted: object) -> LocalBackend | None:
        chosen_by, backend = self._loaded.get(use, (None, None))
        return backend if backend and chosen_by == wanted and backend.claim() else None

    def _load(self, turn: Turn, role: Role, wanted: object) -> LocalBackend:
        from onyx_models._engine.backend import LocalBackend
        from onyx_models._engine.launch import draft_for, options_for
        from onyx_models._store.integrity import check_installed, check_model

        check_installed(self._onyx)  # Before a model is downloaded for it.
        check_model(self._onyx, turn, path := self._path(turn, role))
        options = options_for(self._onyx, path, draft_for(self._onyx, turn), role)
        backend = next((b for _, b in self._loaded.values() if b.serves(options)), None)
        use = _use(turn, role)
        if backend is None or backend is not self._loaded.get(use, (None, None))[1]:
            self._release(use)
        backend = backend or LocalBackend(self._onyx, options, turn, role)
        self._loaded[use] = wanted, backend
        self._watch()
        return backend

    def _path(self, turn: Turn, role: Role) -> Path:
        from onyx_models._store.selection import chosen_model, named_model

        if role == "chat" and turn.model_name and not self._stand_in:
            return named_model(self._onyx, turn, turn.model_name, "`model`")
        if role == "chat":
            return self._stand_in or chosen_model(self._onyx, turn)
        setting = _settings.ROLE_MODELS[role]
        return named_model(self._onyx, turn, self._onyx.settings[setting].strip(), setting.key)

    def _release(self, use: str) -> None:
        _, backend = self._loaded.pop(use, (None, None))
        if backend and all(other is not backend for _, other in self._loaded.values()):
            backend.close()

    def _watch(self) -> None:
        """Unload what is idle, and arrange to look again."""
        with self._lock:
            if self._timer:
                self._timer.cancel()
            for use, (_, backend) in list(self._loaded.items()):
                if 0 < self._idle_seconds <= backend.idle_seconds:
                    self._release(use)
            if self._loaded:
                nap = min(self._idle_seconds / 4 or _LONGEST_NAP_SECONDS, _LONGEST_NAP_SECONDS)
                timer = threading.Timer(nap, self._onyx.scoped(self._watch))
                timer.daemon = True
                timer.start()
                self._timer = timer  # Only now, since `close` may join it at any moment.


def _use(turn: Turn, role: Role) -> str:
    """A model that a turn names is loaded beside the usual one, which may be answering."""
    return f"chat {turn.model_name}" if role == "chat" and turn.model_name else role


def model_label(onyx: Onyx) -> str:
    from onyx_models._store.folder import ModelsFolder

    return onyx.settings[_settings.MODEL] or ModelsFolder.of(onyx).default() or "none yet"
