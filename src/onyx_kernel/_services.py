"""Long-lived objects: built on first use, closed with the kernel."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack


class Services:
    def __init__(self, factories: Mapping[type, Callable[[], object]], closing: ExitStack) -> None:
        self._factories = factories
        self._closing = closing
        self._built: dict[type, object] = {}
        self._lock = threading.RLock()

    def find(self, kind: type) -> object | None:
        with self._lock:
            if kind not in self._built and kind in self._factories:
                self._built[kind] = service = self._factories[kind]()
                if close := getattr(service, "close", None):
                    self._closing.callback(close)
            return self._built.get(kind)
