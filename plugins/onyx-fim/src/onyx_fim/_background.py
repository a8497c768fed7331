"""One delayed job at a time, off the editor's thread. A newer job replaces one that waits."""

import threading
import time
from collections.abc import Callable

from onyx_kernel import Onyx

_CLOSING_SECONDS = 2.0


class Background:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._changed = threading.Condition()
        self._job: Callable[[], None] | None = None
        self._due = 0.0
        self._is_running = False
        self._is_closed = False
        self._thread: threading.Thread | None = None

    def schedule(self, job: Callable[[], None] | None, delay: float = 0) -> None:
        with self._changed:
            self._job, self._due = None if self._is_closed else job, time.monotonic() + delay
            if self._job and not self._is_running:
                self._is_running = True
                self._thread = threading.Thread(target=self._onyx.scoped(self._work), daemon=True)
                self._thread.start()
            self._changed.notify_all()

    def wait(self, seconds: float | None, unless: Callable[[], bool] = bool) -> bool:
        """False if there is still work after that long. `wake` has `unless` asked again."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._is_running or unless(), seconds)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def close(self) -> None:
        self._is_closed = True
        self.schedule(None)
        if self._thread:
            self._thread.join(_CLOSING_SECONDS)

    def _work(self) -> None:
        while job := self._next():
            try:
                job()
            except Exception as error:
                self._onyx.host.notify(f"Completion failed to warm up: {error!r}")

    def _next(self) -> Callable[[], None] | None:
        with self._changed:
            while self._job and (left := self._due - time.monotonic()) > 0:
                self._changed.wait(left)
            job, self._job = self._job, None
            self._is_running = job is not None
            self._changed.notify_all()
            return job
