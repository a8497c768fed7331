"""The kernel's `GgufEmbedder`: it runs in the engine, where indexing waits for all else."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from onyx_models._engine.connection import Connection
from onyx_models._engine.messages import EMBEDDING_WINDOW, INDEXING, RANKS
from onyx_models._settings import OF_A_LOADED_MODEL

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from onyx_kernel import Onyx, Turn
    from onyx_models._engine.connection import Lease


class LocalEmbedder:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._lock = threading.Lock()
        self._lease: Lease | None = None
        self._chosen_by: object = None

    def embed(self, model: Path, texts: Sequence[str], turn: Turn) -> list[list[float]]:
        if not texts:
            return []
        rank = RANKS["chat"] if len(texts) == 1 else INDEXING  # Someone waits for a query.
        job = {"role": "embeddings", "rank": rank, "texts": [*texts]}
        vectors: list[list[float]] = self._open(model, turn).call("answer", job, turn.cancellation)
        return vectors

    def _open(self, model: Path, turn: Turn) -> Lease:
        """Loaded again if the engine has crashed or holds another model."""
        from onyx_models._engine.launch import options_for
        from onyx_models._store.integrity import check_model

        with self._lock:
            wanted = model.absolute(), *(self._onyx.settings[s] for s in OF_A_LOADED_MODEL)
            if not (self._lease and self._lease.alive and wanted == self._chosen_by):
                if self._lease:
                    self._lease.close()
                    self._lease = None
                check_model(self._onyx, turn, model.absolute())
                options = options_for(self._onyx, model.absolute(), role="embeddings")
                options["context_size"], options["quantised_cache"] = EMBEDDING_WINDOW, False
                self._lease, _ = self._onyx.get(Connection).load(options, "embeddings", turn)
                self._chosen_by = wanted
            return self._lease
