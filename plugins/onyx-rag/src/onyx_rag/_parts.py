"""The long-lived objects. Those that need numpy are built only when a search needs them."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from onyx_rag._notices import Notices

if TYPE_CHECKING:
    from onyx_kernel import Onyx
    from onyx_rag._searcher import Searcher


class Parts:
    """A service."""

    def __init__(self, onyx: Onyx) -> None:
        from onyx_rag._index.snapshot import Snapshot

        self._onyx = onyx
        self.notices = Notices()
        self.snapshot = Snapshot(onyx, self.notices)
        self.wide_question: str | None = None
        """The latest that was asked with `/workspace`. A retry of it is as wide."""
        self._searcher: Searcher | None = None
        self._building = threading.Lock()

    @property
    def searcher(self) -> Searcher:
        from onyx_rag._searcher import Searcher

        with self._building:
            self._searcher = self._searcher or Searcher(self._onyx, self.snapshot, self.notices)
            return self._searcher

    def close(self) -> None:
        if self._searcher:
            self._searcher.close()
