"""The `WriteTracker` for Linux. It reads what the loggers of all children have written."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO

from onyx_kernel import Onyx, Write
from onyx_sandbox._linux import write_logger as logger


class WriteLog:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._lock = threading.Lock()
        self._watchers = 0
        self._works: bool | None = None

    def prefix(self) -> list[str]:
        """Put before a command, it has that command's writes logged."""
        with self._lock:
            self._works = self._works is not False
            log = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        root = str(self._onyx.workspace.root)
        return [self._onyx.python, "-I", "-S", logger.__file__, log, root]

    @contextmanager
    def watch(self) -> Iterator[Callable[[], dict[str, list[Write]] | None]]:
        with self._lock:
            if not self._watchers:
                self._records(0)
                self._file.truncate(0)
            self._watchers += 1
            start = self._file.seek(0, os.SEEK_END)
        try:
            yield lambda: self._writes(start)
        finally:
            with self._lock:
                self._watchers -= 1

    def close(self) -> None:
        if "_file" in vars(self):
            self._file.close()

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(buffering=0)

    def _records(self, start: int) -> list[bytes]:
        self._file.seek(start)
        records = self._file.read().split(b"\0")[:-1]
        if any(record.startswith(logger.UNSUPPORTED) for record in records):
            self._works = False
        return records

    def _writes(self, start: int) -> dict[str, list[Write]] | None:
        with self._lock:
            records = self._records(start)
        if not self._works or any(record.startswith(logger.MISSED) for record in records):
            return None
        found: dict[str, list[Write]] = {}
        for record in records:
            time, _, path = record[1:].partition(b" ")
            writes = found.setdefault(os.fsdecode(path), [])
            # One that is still open goes on, whichever child names the file next.
            is_open = bool(writes) and writes[-1].after is None
            if record.startswith(logger.ENDED):
                writes.append(Write(writes.pop().before if is_open else None, int(time)))
            elif not is_open:
                writes.append(Write(int(time), None))
        return found
