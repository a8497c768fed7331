"""Warnings that would otherwise be repeated with every question."""

from onyx_kernel import Host


class Notices:
    def __init__(self) -> None:
        self._given: set[str] = set()

    def give_once(self, host: Host, message: str) -> None:
        if message not in self._given:
            self._given.add(message)
            host.notify(message)
