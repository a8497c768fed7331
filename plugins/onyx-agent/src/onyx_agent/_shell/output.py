"""The start and the end of what a command prints."""

import os
import re
import threading
from collections.abc import Callable
from typing import IO

MOST_BYTES = 32 << 20
_HEAD, _TAIL = 2_000, 6_000  # A failure is usually explained at the end.
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_LINGER_SECONDS = 1


class Output:
    def __init__(self, on_flood: Callable[[], object]) -> None:
        self._on_flood = on_flood
        self._kept = bytearray()
        self._size = 0
        self._lock = threading.Lock()
        self._readers: list[threading.Thread] = []

    @property
    def is_flooded(self) -> bool:
        return self._size > MOST_BYTES

    def follow(self, *pipes: IO[bytes]) -> None:
        for pipe in pipes:
            # A copy, so that the pipe can be closed while a daemon still holds its other end.
            reader = threading.Thread(target=self._read, args=[os.dup(pipe.fileno())], daemon=True)
            reader.start()
            self._readers.append(reader)

    def finish(self) -> str:
        for reader in self._readers:
            reader.join(_LINGER_SECONDS)
        with self._lock:
            data, missing = bytes(self._kept), self._size - len(self._kept)
        if missing:
            note = f"\n[Output truncated: {missing:,} bytes are left out here.]\n"
            data = data[:_HEAD] + note.encode() + data[_HEAD:]
        return _COLOURS.sub("", data.decode(errors="replace")).replace("\0", "\ufffd")

    def _read(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as pipe:
            while data := pipe.read(1 << 16):
                with self._lock:
                    self._size += len(data)
                    self._kept += data
                    del self._kept[_HEAD:-_TAIL]
                if self.is_flooded:
                    self._on_flood()
                    return
