"""Search by meaning: makes the vectors that chunks lack, and finds those nearest a query."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from onyx_kernel import Cancelled, Event, Host, Onyx, OnyxError, Turn
from onyx_rag._embedding.embedder import Embedder, start_embedder
from onyx_rag._embedding.folder import Installed
from onyx_rag._embedding.vectors import Vectors
from onyx_rag._index.corpus import Corpus
from onyx_rag._index.ranking import Nearness
from onyx_rag._index.scan import text_of
from onyx_rag._index.snapshot import Snapshot
from onyx_rag._settings import MAX_EMBEDDED_FILES
from onyx_rag._text.chunks import chunks_of
from onyx_rag._text.terms import words

_TEXTS_PER_REQUEST = 32
_SECONDS_PER_SAVE = 3
_POLL_SECONDS = 0.2


class Dense:
    """For one model."""

    def __init__(self, onyx: Onyx, installed: Installed, snapshot: Snapshot, notices: Host) -> None:
        self._onyx = onyx
        self.installed = installed
        self._snapshot = snapshot
        path = self._snapshot.file(f"vectors-{installed.identity}", ".npz")
        self.vectors = Vectors(path, notices)
        self._embedder: Embedder | None = None
        self._starting, self._filling = threading.Lock(), threading.Lock()
        self._known: tuple[Corpus, object, NDArray[np.bool_]] | None = None

    def warm_up(self) -> bool:
        """Start the model if there are vectors to compare a query with. False if there are none."""
        path = self.vectors.path
        if has_any := bool(len(self.vectors.keys) or (path and path.exists())):
            self._running()
        else:
            self._snapshot.set_note("vectors", "")
        return has_any

    def nearness(self, corpus: Corpus, query: str, turn: Turn) -> Nearness:
        model = self.installed.model
        self.vectors.reload()
        with self._reported("query") as done:
            vector = self._running().embed([model.query_prefix + self._readable(query)], turn)[0]
            done.append(1)
        self._note_progress(corpus)
        keys, cosines = self.vectors.nearest(vector)
        is_related = bool(cosines.max(initial=0) >= model.related_from)
        return Nearness(keys, cosines, self._has_vector(corpus), is_related)

    def fill(self, corpus: Corpus, turn: Turn, *, yielding: bool = False) -> int:
        """Embed the chunks that have no vector, and count them. What is done is never lost."""
        with self._alone(turn):
            self.vectors.reload()
            missing = set(corpus.keys[~self._has_vector(corpus)].tolist())
            count = self._embed(corpus, missing, turn, yielding) if missing else 0
            self.vectors.prune(corpus.keys)
            self._note_progress(corpus)
        return count

    def close(self) -> None:
        if self._embedder:
            self._embedder.close()

    def _embed(self, corpus: Corpus, missing: set[int], turn: Turn, yielding: bool) -> int:
        texts, saved = self._texts(corpus, set(missing)), time.monotonic()
        with ExitStack() as stack:
            report = stack.enter_context(turn.host.progress("Embedding"))
            done = stack.enter_context(self._reported("index"))
            stack.callback(self._save, corpus)
            # A long job gets a child of its own, so that a query never waits behind it.
            if yielding and len(missing) > _TEXTS_PER_REQUEST:
                own = start_embedder(self._onyx, self.installed, yielding=True)
                embedder = stack.enter_context(closing(own))
            else:
                embedder = self._running()
            while batch := dict(islice(texts, _TEXTS_PER_REQUEST)):
                self.vectors.add(list(batch), embedder.embed(list(batch.values()), turn))
                done.append(len(batch))
                report(sum(done), len(missing))
                # A save writes them all, so a large index is saved less often.
                if time.monotonic() - saved > _SECONDS_PER_SAVE + len(self.vectors.keys) / 2000:
                    self._save(corpus)
                    saved = time.monotonic()
        return sum(done)

    def _texts(self, corpus: Corpus, wanted: set[int]) -> Iterator[tuple[int, str]]:
        for file in np.unique(corpus.file_of[~self._has_vector(corpus)]):
            path = corpus.paths[file]
            for chunk in chunks_of(path, text_of(self._onyx.workspace, path) or ""):
                if (key := chunk.key) in wanted:
                    wanted.remove(key)
                    text = self._readable(f"{chunk.symbol}\n{chunk.text}")
                    yield key, self.installed.model.chunk_prefix + text

    def _readable(self, text: str) -> str:
        return text if self.installed.model.reads_code else " ".join(dict.fromkeys(words(text)))

    def _has_vector(self, corpus: Corpus) -> NDArray[np.bool_]:
        known, keys = self._known, self.vectors.keys
        if not known or known[0] is not corpus or known[1] is not keys:
            self._known = known = corpus, keys, np.isin(corpus.keys, keys)
        return known[2]

    def _save(self, corpus: Corpus) -> None:
        self.vectors.save()
        self._note_progress(corpus)

    def _note_progress(self, corpus: Corpus) -> None:
        share = self._has_vector(corpus).mean() if len(corpus.keys) else not corpus.paths
        wanted = min(len(corpus.paths), self._onyx.settings[MAX_EMBEDDED_FILES])
        share *= min(corpus.chunked / wanted, 1) if wanted else 1
        self._snapshot.set_note("vectors", f"vectors {int(share * 100)}%")

    def _running(self) -> Embedder:
        with self._starting:
            if not self._embedder or not self._embedder.is_alive:
                self.close()
                self._embedder = start_embedder(self._onyx, self.installed)
            return self._embedder

    @contextmanager
    def _alone(self, turn: Turn) -> Iterator[None]:
        """One thread of one process fills at a time."""
        from filelock import FileLock, Timeout

        with self._filling, ExitStack() as held:
            if path := self.vectors.path:
                # Outside the folder that `reindex-clear` deletes.
                lock = FileLock(path.parent.with_suffix(".lock"))
                held.callback(lock.release)
                with turn.host.progress("Waiting for another Onyx that is indexing"):
                    while not lock.is_locked:
                        turn.cancellation.check()
                        with suppress(Timeout):
                            lock.acquire(timeout=_POLL_SECONDS)
                for draft in path.parent.glob(".onyx-*.tmp"):  # Left by a kill during a save.
                    draft.unlink(missing_ok=True)
            yield

    @contextmanager
    def _reported(self, name: str) -> Iterator[list[int]]:
        """Emit an `embed` event that sums what the block appends."""
        done: list[int] = []
        started, outcome = time.monotonic(), "cancelled"
        try:
            yield done
            outcome = "ok"
        except OnyxError as error:
            outcome = "cancelled" if isinstance(error, Cancelled) else "failed"
            raise
        finally:
            model, elapsed = self.installed.model.name, round((time.monotonic() - started) * 1000)
            self._onyx.emit(
                Event(
                    "embed",
                    model=model,
                    name=name,
                    outcome=outcome,
                    count=sum(done),
                    latency_ms=elapsed,
                )
            )
