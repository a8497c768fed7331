"""Between the editor's keystrokes and the suggesters."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from lsprotocol import types

from onyx_editor._lsp.buffers import Buffers, Snapshot
from onyx_editor._lsp.host import EditorHost, Screen
from onyx_editor._lsp.wire import describe
from onyx_editor._lsp.worker import Worker
from onyx_kernel import Activity, Cancelled, Onyx, Suggester, Suggestion, Turn

_SECONDS_BETWEEN_REPEATS = 60
_SECONDS_BETWEEN_KEYS = 0.3

Growing = Callable[[Suggestion], None]


class _Asking(EditorHost):
    """One request's host. A keystroke cancels the request, but not a job that shows progress:
    a model that takes longer to download or load than a pause in typing would never arrive.
    """

    def __init__(self, screen: Screen) -> None:
        super().__init__(screen, can_stop=True)
        self.abandoned = threading.Event()
        self._jobs = 0
        self._lock = threading.Lock()

    def abandon(self) -> None:
        self.abandoned.set()
        self._count(0)

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        self._count(1)
        try:
            with super().progress(label) as report:
                yield report
        finally:
            self._count(-1)

    def _count(self, jobs: int) -> None:
        with self._lock:
            self._jobs += jobs
            if self.abandoned.is_set() and not self._jobs:
                self.cancellation.cancel()


class Suggestions:
    def __init__(self, onyx: Onyx, screen: Screen, buffers: Buffers) -> None:
        self._onyx, self._screen, self._buffers = onyx, screen, buffers
        self._suggesters = [(suggester, Worker()) for suggester in onyx.suggesters()]
        self._searches: dict[str, asyncio.Task[Suggestion | None]] = {}
        self._offered: dict[str, Suggestion | None] = {}
        self._running: set[_Asking] = set()
        self._reported = ("", 0.0)

    def observe(self, kind: Any, snapshot: Snapshot, about: str = "") -> None:
        """`about` is the kind of suggestion that was accepted or dismissed."""
        for searched, search in self._searches.items():
            if kind != "accepted" and about in ("", searched):
                search.cancel()
        activity = Activity(kind, snapshot.buffer, suggestion=self._offered.get(about))
        for suggester, _ in self._suggesters:
            with self._surviving():
                suggester.observe(activity)

    def at(self, uri: str, position: types.Position) -> Snapshot | None:
        """The open file, with its cursor there."""
        snapshot = self._buffers.get(uri)
        if snapshot and (cursor := snapshot.text.offset(position)) != snapshot.cursor:
            self.observe("moved", snapshot := self._buffers.move(snapshot, cursor))
        return snapshot

    def peek(self, kind: str, snapshot: Snapshot) -> Suggestion | None:
        for suggester, _ in self._of(kind):
            with self._surviving():
                if found := suggester.peek(snapshot.buffer):
                    self._offered[kind] = found
                    return found
        return None

    async def find(
        self, kind: str, snapshot: Snapshot, *, invoked: bool, growing: Growing | None = None
    ) -> Suggestion | None:
        """Nothing, and at once, if the buffer changes or a newer request comes."""
        if older := self._searches.pop(kind, None):
            older.cancel()
        if self._buffers.get(snapshot.uri) is not snapshot:
            return None
        known = self.peek(kind, snapshot)
        if known and not (known.can_grow and (growing or invoked)):
            return known
        if known and growing:
            growing(known)
        search = asyncio.create_task(self._search(kind, snapshot, invoked, growing))
        self._searches[kind] = search
        try:
            await asyncio.wait([search])
        finally:
            search.cancel()
        return None if search.cancelled() else search.result() or known

    def close(self) -> None:
        for asking in list(self._running):
            asking.cancellation.cancel()

    async def _search(
        self, kind: str, snapshot: Snapshot, invoked: bool, growing: Growing | None
    ) -> Suggestion | None:
        for suggester, worker in self._of(kind):
            with self._surviving():
                # From the keystroke, since the editor may have waited too.
                pause = snapshot.since + suggester.debounce_ms / 1000 - time.monotonic()
                if pause > 0 and not invoked:
                    await asyncio.sleep(pause)
                asking = _Asking(self._screen)
                ask = partial(self._ask, suggester, snapshot, asking, invoked, growing)
                try:
                    if found := await worker.run(ask):
                        return found
                finally:
                    asking.abandon()
        return None

    def _ask(
        self,
        suggester: Suggester,
        snapshot: Snapshot,
        asking: _Asking,
        invoked: bool,
        growing: Growing | None,
    ) -> Suggestion | None:
        workspace = self._onyx.workspace.through(self._buffers)
        turn = Turn(workspace=workspace, host=asking, cancellation=asking.cancellation)
        found = None
        self._running.add(asking)
        try:
            with closing(suggester.suggest(snapshot.buffer, turn, invoked=invoked)) as stages:
                for found in stages:
                    if asking.abandoned.is_set():
                        return None
                    self._offered[suggester.kind] = found
                    if growing:
                        growing(found)
                    if found.can_grow and not invoked:
                        # The next key would waste the rest, and one answer cannot wait for it.
                        pause = snapshot.since + _SECONDS_BETWEEN_KEYS - time.monotonic()
                        if not growing or asking.abandoned.wait(pause):
                            break
        finally:
            self._running.discard(asking)
        return found

    def _of(self, kind: str) -> list[tuple[Suggester, Worker]]:
        return [pair for pair in self._suggesters if pair[0].kind == kind]

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """A failure comes again at every keystroke, so it is not shown each time."""
        try:
            yield
        except Cancelled:
            pass
        except Exception as error:
            (last, at), message, now = self._reported, describe(error), time.monotonic()
            if message != last or now - at > _SECONDS_BETWEEN_REPEATS:
                EditorHost(self._screen).notify(message, types.MessageType.Warning)
            self._reported = message, now
