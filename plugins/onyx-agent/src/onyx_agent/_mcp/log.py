"""What a server printed, and what happened to it, for `onyx mcp logs`."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from onyx_kernel import OnyxError, replace_file

_MOST_BYTES = 512 << 10


class ServerLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()

    def note(self, event: str) -> None:
        line = f"[onyx {time.strftime('%Y-%m-%d %H:%M:%S')}] {event}\n"
        self.write(line.encode(errors="replace"))

    def write(self, data: bytes) -> None:
        """A full disk must not stop the server, which would block on its unread pipe."""
        with self._lock, suppress(OSError, OnyxError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with open(self._path, "ab", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                file.write(data)
                size = file.tell()
            if size > _MOST_BYTES:
                replace_file(self._path, self._path.read_bytes()[-_MOST_BYTES // 2 :])

    def tail(self, count: int) -> list[str]:
        if not self._path.exists():
            return []
        return self._path.read_bytes().decode(errors="replace").splitlines()[-count:]
