"""The monthly files: appending, deleting and reading."""

import codecs
import errno
import fnmatch
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from onyx_airgap._log.entry import Entry, Line, is_torn, parse, sealed, timestamp
from onyx_kernel import OnyxError

_MONTH = "[0-9][0-9][0-9][0-9]-[0-9][0-9].jsonl"
_TAIL_BYTES = 8192


class LogFolder:
    def __init__(self, home: Path) -> None:
        self.path = home / "activity-log"

    def lines(self) -> Iterator[Line]:
        """Oldest first. It takes no lock, so a read-only copy can be read."""
        try:
            for month in self._months():
                name = month.name
                with month.open("rb") as file:
                    for number, raw in enumerate(file, 1):
                        if text := _bare(raw):
                            yield Line(name, number, text, parse(text))
        except OSError as error:
            raise OnyxError(f"Could not read {error.filename}: {error.strerror}.") from error

    @contextmanager
    def locked(self, patience: float) -> Iterator[None]:
        """Hold this to `append` or `prune`. Raises `TimeoutError` after `patience` seconds."""
        from filelock import FileLock

        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.path / ".lock").acquire(timeout=patience, poll_interval=0.002):
            yield

    def append(self, fields: Mapping[str, object], now: datetime) -> None:
        months = self._months()
        previous, torn = _last_entry(months)
        line = sealed({**fields, "torn": torn} if torn else fields, now, previous)
        # The chain runs in the order of the files, so it cannot follow a clock that went back.
        _append_line(max([self._month_of(now), *months[-1:]]), line)

    def prune(self, before: datetime, now: datetime) -> None:
        """Delete the months that ended by `before`."""
        if expired := [month for month in self._months() if month < self._month_of(before)]:
            last, _ = _last_entry(expired)
            notice = {"kind": "log_pruned", "name": expired[-1].stem, "count": len(expired)}
            # Written first, so that the chain accounts for its missing start even after a crash.
            self.append({**notice, "net": False, "pruned": last["seq"] if last else 0}, now)
            for month in expired:
                month.unlink()

    def _months(self) -> list[Path]:
        # Not `glob`, which would take an unreadable folder for an empty one.
        try:
            return [self.path / n for n in sorted(fnmatch.filter(os.listdir(self.path), _MONTH))]
        except FileNotFoundError:
            return []

    def _month_of(self, moment: datetime) -> Path:
        return self.path / f"{timestamp(moment)[:7]}.jsonl"


def _bare(raw: bytes) -> bytes:
    return raw.removeprefix(codecs.BOM_UTF8).strip()


def _last_entry(months: Iterable[Path]) -> tuple[Entry | None, int]:
    """The newest entry, and how many torn lines come after it."""
    torn = 0
    for month in sorted(months, reverse=True):
        for text in filter(None, map(_bare, _lines_backwards(month))):
            if entry := parse(text):
                return entry, torn
            torn += is_torn(text)
    return None, torn


def _lines_backwards(path: Path) -> Iterator[bytes]:
    """Reads only the file's tail, unless the caller wants more lines than that holds."""
    with path.open("rb") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        partial, *whole = file.read().split(b"\n")
        yield from reversed(whole)
        file.seek(0)
        yield from reversed((file.read(start) + partial).split(b"\n"))


def _append_line(path: Path, line: bytes) -> None:
    with open(path, "a+b", buffering=0, opener=lambda n, flags: os.open(n, flags, 0o600)) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - 1))
        data = line + b"\n" if file.read(1) in (b"", b"\n") else b"\n" + line + b"\n"
        if file.write(data) != len(data):
            file.truncate(size)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
