"""The models that are in memory: one copy of each, for as long as a client may want it."""

from __future__ import annotations

import math
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onyx_models._engine.messages import Options
    from onyx_models._engine.weights import Weights


@dataclass(eq=False)
class Resident:
    weights: Weights
    path: str
    stamp: tuple[int, ...]
    gpu_layers: int
    """As it was asked for."""
    holders: int = 1
    roles: set[str] = field(default_factory=set)
    idle_seconds: float = 0
    """The latest holder's setting. 0 means no limit."""
    left_at: float = 0


class Residents:
    """One thread loads, and another may unload meanwhile."""

    def __init__(self) -> None:
        self._all: list[Resident] = []
        self._lock = threading.Lock()

    def names(self) -> list[str]:
        return [Path(resident.path).stem for resident in self._all]

    def hold(self, options: Options, role: str, idle_seconds: float) -> Resident:
        """Before a model is loaded, one that has played this role and has no client makes room."""
        # Only now is native code imported: the client has checked it.
        from onyx_models._engine.weights import Weights

        wanted = stamp_of(options["path"]), options["gpu_layers"]
        with self._lock:
            if found := next((r for r in self._all if (r.stamp, r.gpu_layers) == wanted), None):
                found.holders += 1
            else:
                self._unload([r for r in self._all if role in r.roles or r.stamp == wanted[0]])
        if not found:
            found = Resident(Weights(options), options["path"], *wanted)
            with self._lock:
                self._all = [*self._all, found]
        found.roles.add(role)
        found.idle_seconds = idle_seconds
        return found

    def let_go(self, resident: Resident, *, at_once: bool) -> None:
        with self._lock:
            resident.holders -= 1
            resident.left_at = time.monotonic()
            if at_once:
                self._unload([resident])

    def sweep(self, seconds: float | None) -> None:
        """Unload what has had no client for `seconds`, or else for its own idle time."""

        def is_due(resident: Resident) -> bool:
            limit = seconds or resident.idle_seconds or math.inf
            with suppress(OSError):
                is_unchanged = stamp_of(resident.path) == resident.stamp
                return not is_unchanged or time.monotonic() - resident.left_at > limit
            return True

        with self._lock:
            self._unload([r for r in self._all if not r.holders and is_due(r)])

    def _unload(self, residents: list[Resident]) -> None:
        for resident in residents:
            if not resident.holders:
                self._all = [other for other in self._all if other is not resident]
                resident.weights.close()


def stamp_of(path: str) -> tuple[int, ...]:
    """The same for every path to one file, until it is changed."""
    file = os.stat(path)
    return file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns
