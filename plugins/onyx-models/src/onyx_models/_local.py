"""Keeps the engine that the settings ask for running."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from onyx_models import _settings

if TYPE_CHECKING:
    from onyx_kernel import Onyx, Role, Turn
    from onyx_models._engine.backend import LocalBackend


class LocalModels:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._lock = threading.Lock()
        self._backend: LocalBackend | None = None

    def open(self, turn: Turn) -> LocalBackend:
        """The engine, started again if it has crashed or its settings have changed."""
        from onyx_models._engine.backend import LocalBackend
        from onyx_models._engine.starting import options_for
        from onyx_models._store.choosing import chosen_model

        with self._lock:
            options = options_for(self._onyx, chosen_model(self._onyx, turn))
            if not (self._backend and self._backend.serves(options)):
                self.close()
                self._backend = LocalBackend(self._onyx, options, turn)
            return self._backend

    def open_raw(self, turn: Turn, role: Role) -> None:
        return None

    def close(self) -> None:
        if self._backend:
            self._backend.close()
            self._backend = None


def model_label(onyx: Onyx) -> str:
    from onyx_models._store.folder import ModelsFolder

    return onyx.settings[_settings.MODEL] or ModelsFolder.of(onyx).default() or "none yet"
