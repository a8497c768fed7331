"""The worker's end of its connections: one on its pipes, or many on the socket it was given."""

import json
import os
import socket
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any


class Client(ABC):
    def __init__(self, reader: IO[bytes]) -> None:
        self._reader = reader
        self._sending = threading.Lock()

    def requests(self) -> Iterator[dict[str, Any]]:
        with suppress(OSError, ValueError), self._reader:  # A crash can tear the last line.
            yield from map(json.loads, self._reader)

    def send(self, number: int, message: dict[str, Any]) -> None:
        with self._sending, suppress(OSError):
            self._write(json.dumps({"id": number, **message}).encode() + b"\n")

    @abstractmethod
    def hang_up(self) -> None:
        """Once all that was sent has been written."""

    @abstractmethod
    def _write(self, line: bytes) -> None: ...


class Parent(Client):
    """The only client of a private engine, which ends with it."""

    def __init__(self) -> None:
        super().__init__(sys.stdin.buffer)
        # Native code prints to descriptor 1, so the protocol moves to a copy of it.
        self._writer = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)

    def hang_up(self) -> None:
        os._exit(0)

    def _write(self, line: bytes) -> None:
        self._writer.write(line)
        self._writer.flush()


class Peer(Client):
    """Writing never blocks, so a client that has stopped reading holds up nobody."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(connection.makefile("rb"))
        self._connection = connection
        self._writer = ThreadPoolExecutor(1)
        self._backlog: Future[None] | None = None

    def hang_up(self) -> None:
        self._writer.submit(self._close)

    def _write(self, line: bytes) -> None:
        # Directly if there is room: while every core decodes, another thread may wake late.
        if not self._backlog or self._backlog.done():
            with suppress(BlockingIOError):
                line = line[self._connection.send(line, socket.MSG_DONTWAIT) :]
        if line:
            self._backlog = self._writer.submit(self._connection.sendall, line)

    def _close(self) -> None:
        with self._sending, suppress(OSError), self._connection:
            self._connection.shutdown(socket.SHUT_RDWR)


class Listener:
    """The socket that the kernel's door has bound at `path`, and made this process's input."""

    def __init__(self, path: str) -> None:
        self._path, self._file = path, os.stat(path)
        self._socket = socket.socket(fileno=0)
        self._socket.listen()  # Again, so that the system names this process to those who connect.

    @property
    def is_reachable(self) -> bool:
        """False once another worker has taken its place, or the home has been deleted."""
        with suppress(OSError):
            return os.path.samestat(self._file, os.stat(self._path))
        return False

    def accept(self) -> Client:
        return Peer(self._socket.accept()[0])

    def unlink(self) -> None:
        if self.is_reachable:
            with suppress(OSError):
                os.unlink(self._path)
