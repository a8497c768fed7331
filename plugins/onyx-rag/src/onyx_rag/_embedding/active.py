"""The embedding model in force, which the settings may change at any time."""

from __future__ import annotations

import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING

from onyx_kernel import Host, Onyx, OnyxError, Turn
from onyx_rag._embedding import libraries
from onyx_rag._embedding.folder import EmbeddingsFolder
from onyx_rag._index.corpus import Corpus
from onyx_rag._index.snapshot import Snapshot

if TYPE_CHECKING:
    from onyx_rag._embedding.dense import Dense


class ActiveModel:
    def __init__(self, onyx: Onyx, snapshot: Snapshot, notices: Host) -> None:
        self._onyx, self._snapshot, self._notices = onyx, snapshot, notices
        self._dense: Dense | None = None
        self._lock = threading.Lock()

    def dense(self) -> Dense | None:
        """`None` until the model has been downloaded."""
        folder = EmbeddingsFolder(self._onyx)
        installed = None if libraries.missing(name := folder.chosen()) else folder.installed(name)
        with self._lock:
            if (self._dense and self._dense.installed) != installed:
                self.close()
                if installed:
                    from onyx_rag._embedding.dense import Dense

                    self._dense = Dense(self._onyx, installed, self._snapshot, self._notices)
            return self._dense

    def download(self, turn: Turn) -> None:
        """Fetch the model if it is missing. Where that cannot be done, say so and go without."""
        folder = EmbeddingsFolder(self._onyx)
        if library := libraries.missing(folder.chosen()):
            self._snapshot.set_note("hint", "given")
            turn.host.notify(f"Without {library}, search matches keywords only. {libraries.RETRY}")
        elif not folder.installed(folder.chosen()):
            try:
                folder.install_chosen(turn)
            except OnyxError as error:
                turn.cancellation.check()
                self._snapshot.set_note("hint", "given")
                turn.host.notify(f"With no embedding model, search goes by words only. {error}")

    def keep_only(self, corpus: Corpus) -> None:
        """A vector says much about its text, so those of a hidden file go, for every model."""
        from onyx_rag._embedding.vectors import Vectors

        own = self._dense.vectors if self._dense else None
        paths = self._snapshot.files("vectors-", ".npz")
        if not find_spec("hnswlib"):
            for path in paths:
                path.unlink(missing_ok=True)
        others = (Vectors(path, self._notices) for path in paths if not own or path != own.path)
        for vectors in filter(None, (own, *others)):
            vectors.keep_only(corpus.keys)

    def close(self) -> None:
        if self._dense:
            self._dense.close()
        self._dense = None
