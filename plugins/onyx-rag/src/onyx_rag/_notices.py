"""Warnings that are given once, and never from the background, where they would cross a prompt."""

from collections import deque
from contextlib import suppress

from onyx_kernel import Host


class Notices(Host):
    """The host of background work. What it is told waits for `deliver`."""

    def __init__(self) -> None:
        self._waiting: deque[str] = deque()
        self._given: set[str] = set()

    def notify(self, message: str) -> None:
        if message not in self._given:
            self._given.add(message)
            self._waiting.append(message)

    def deliver(self, host: Host) -> None:
        with suppress(IndexError):  # Another thread may be delivering too.
            for _ in range(len(self._waiting)):
                host.notify(self._waiting.popleft())
