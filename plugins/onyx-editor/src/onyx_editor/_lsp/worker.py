"""Slow work, off the thread that reads the editor's keystrokes."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Worker:
    """Runs one function at a time, in order.

    Unlike an executor's, its thread cannot hold up the exit, and work that is cancelled while it
    waits is let go of: behind a download, that would be a copy of the buffer for each keystroke.
    """

    def __init__(self) -> None:
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._arrived = threading.Condition()
        threading.Thread(target=self._work, daemon=True).start()

    def run(self, function: Callable[[], T]) -> asyncio.Future[T]:
        future: Future[T] = Future()
        with self._arrived:
            self._waiting = deque(item for item in self._waiting if not item[0].cancelled())
            self._waiting.append((future, function))
            self._arrived.notify()
        return asyncio.wrap_future(future)

    def _work(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting)
                future, function = self._waiting.popleft()
            _fulfil(future, function)


def in_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """For work that waits behind no other."""
    future: Future[T] = Future()
    threading.Thread(target=_fulfil, args=(future, function), daemon=True).start()
    return asyncio.wrap_future(future)


def _fulfil(future: Future[T], function: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)
