"""Keeps the index fresh in a long-lived front end, and never writes to its screen."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from attrs import evolve

from onyx_kernel import Cancellation, Cancelled, Onyx, OnyxError, Refused, Turn
from onyx_rag._embedding.active import ActiveModel
from onyx_rag._index.index import Index
from onyx_rag._notices import Notices
from onyx_rag._settings import ENABLED

_PAUSE_SECONDS = 1.0
_PAUSE_PER_SECOND_OF_SCAN, _LONGEST_PAUSE = 10, 30


class Background:
    def __init__(self, onyx: Onyx, index: Index, model: ActiveModel, notices: Notices) -> None:
        self._onyx = onyx
        self._index, self._model = index, model
        self._notices = notices
        self._running: tuple[threading.Thread, Cancellation] | None = None
        self._should_download = False

    def start(self, *, download: bool) -> None:
        self._should_download |= download
        self._index.is_long_lived = True
        if not self._running:
            turn = evolve(self._onyx.new_turn(), host=self._notices)
            work = self._onyx.scoped(self._work)
            thread = threading.Thread(target=work, args=[turn], name="onyx-index", daemon=True)
            self._running = thread, turn.cancellation
            thread.start()

    def stop(self) -> None:
        if running := self._running:
            running[1].cancel()
            running[0].join()
            self._running = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_running = bool(self._running)
        self.stop()
        try:
            yield
        finally:
            if was_running:
                self.start(download=False)

    def _work(self, turn: Turn) -> None:
        stopped, has_scanned = threading.Event(), False
        filled: object = None
        try:
            with turn.cancellation.interrupting(stopped.set):
                while not stopped.is_set():
                    pause = _PAUSE_SECONDS
                    with self._surviving():
                        if self._onyx.settings[ENABLED]:
                            if self._index.is_watching or not has_scanned:
                                started = time.thread_time()
                                has_scanned = self._index.refresh(turn)
                                # In a large project, each save would keep a core busy.
                                pause += (time.thread_time() - started) * _PAUSE_PER_SECOND_OF_SCAN
                            if self._should_download:
                                self._should_download = False
                                self._model.download(turn)
                            dense = self._model.dense()
                            if dense and filled != (dense, self._index.ready()):
                                corpus = self._index.for_vectors(turn)
                                filled = dense, corpus  # First, so that a failure is not repeated.
                                dense.fill(corpus, turn, yielding=True)
                    stopped.wait(min(pause, _LONGEST_PAUSE))
        except Cancelled:
            return

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except Refused:
            pass  # The kill switch, which every command in the foreground already reports.
        except (OnyxError, OSError) as error:
            self._notices.notify(f"Indexing in the background failed: {error}")
