"""One model's vectors, in an hnswlib graph whose labels are the keys of chunks."""

import io
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from onyx_kernel import Host, replace_file

Keys = NDArray[np.uint64]
_NEIGHBOURS = 200
_SPARE = 2000


class Vectors:
    """Without a `path` they are held only in memory."""

    def __init__(self, path: Path | None, notices: Host) -> None:
        self.path = path
        self.keys: Keys = np.empty(0, np.uint64)
        self._notices = notices
        self._graph: Any = None
        self._stamp: object = None
        self._lock = threading.Lock()

    def reload(self) -> None:
        """Take up what another process has saved."""
        with self._lock:
            if not self.path or (stamp := _stamp(self.path)) in (None, self._stamp):
                return
            import hnswlib  # type: ignore[import-untyped]

            self._stamp = stamp
            try:
                with self.path.open("rb") as file, np.load(file) as stored:
                    state = {k: v if v.ndim else v.item() for k, v in stored.items()}
                self._use(hnswlib.Index(params=state))
            except (BadZipFile, OSError, EOFError, ValueError, LookupError, RuntimeError):
                self._notices.notify("The stored vectors were damaged. `onyx index` remakes them.")
                with suppress(OSError):
                    self.path.unlink()

    def save(self) -> None:
        with self._lock:
            if self.path and self._graph is not None:
                # Not `save_index`: a zip has checksums, so a damaged graph is never followed.
                np.savez(buffer := io.BytesIO(), **self._graph.__getstate__()[0])
                replace_file(self.path, buffer.getvalue())
                self._stamp = _stamp(self.path)

    def add(self, keys: Sequence[int], vectors: NDArray[np.float32]) -> None:
        with self._lock:
            if self._graph is None:
                self._graph = _new_graph(vectors.shape[1], len(keys))
            if (needed := self._graph.element_count + len(keys)) > self._graph.max_elements:
                self._graph.resize_index(needed * 3 // 2)
            self._graph.add_items(vectors, labels := np.array(keys, np.uint64), num_threads=1)
            self.keys = np.concatenate([self.keys, labels])

    def nearest(self, vector: NDArray[np.float32]) -> tuple[Keys, NDArray[np.float32]]:
        """Keys and their cosines, nearest first."""
        with self._lock:
            count = min(_NEIGHBOURS, len(self.keys))
            while count:
                with suppress(RuntimeError):  # Among many equal vectors, not all can be reached.
                    keys, distances = self._graph.knn_query(vector, count, num_threads=1)
                    return keys[0], 1 - distances[0]
                count //= 2
        return np.empty(0, np.uint64), np.empty(0, np.float32)

    def prune(self, used: Keys) -> None:
        """Those of other branches are kept for a return, until they outnumber the rest."""
        kept = np.count_nonzero(np.isin(self.keys, used))
        if kept and len(self.keys) > 2 * kept + _SPARE:
            self.keep_only(used)

    def keep_only(self, used: Keys) -> None:
        """Drop the others, from the disk too."""
        self.reload()
        with self._lock:
            kept = self.keys[np.isin(self.keys, used)]
            if len(kept) == len(self.keys):
                return
            graph = _new_graph(self._graph.dim, len(kept) or 1)
            for start in range(0, len(kept), _SPARE):
                keys = kept[start : start + _SPARE]
                graph.add_items(self._graph.get_items(keys), keys, num_threads=1)
            self._use(graph)
        self.save()

    def _use(self, graph: Any) -> None:
        self._graph, self.keys = graph, np.array(graph.get_ids_list(), np.uint64)


def _new_graph(dimensions: int, size: int) -> Any:
    import hnswlib  # Not at the top, since keyword search works without it.

    graph = hnswlib.Index("ip", dimensions)
    graph.init_index(size, ef_construction=100)
    return graph


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
