"""The protocol between Onyx and a worker process: one JSON object a line.

A request is `{"id", "verb", "arguments"}`, and the verb `cancel` withdraws the one with its id.
The worker answers with any number of messages under that id. The last has `done` or `error`.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, Any, NoReturn, Self

from onyx_kernel._doors import children, sockets
from onyx_kernel._egress import Confinement, Launch
from onyx_kernel._errors import OnyxError, describe

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Mapping

    from onyx_kernel._onyx import Onyx
    from onyx_kernel._turn import Cancellation

__all__ = ["Channel", "serve"]

_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 1
_OFFLINE = Confinement(network=False, required=False)


class Channel:
    """Onyx's end. Any thread may ask, and the answers may interleave.

    `name` is the worker's, for messages. `stop` ends the worker or the connection, which must end
    `reader`, and returns what is known of why it stopped.
    """

    def __init__(
        self, reader: IO[bytes], writer: IO[bytes], name: str, stop: Callable[[], str]
    ) -> None:
        self.pid: int | None = None
        """That of a shared worker, where the system tells it."""
        self._writer, self._name, self._stop = writer, name, stop
        self._is_closed = False
        self._numbers = count()
        self._waiting: dict[int, SimpleQueue[dict[str, Any]]] = {}
        self._sending = threading.Lock()
        self._reader = threading.Thread(target=self._read, args=[reader], daemon=True)
        self._reader.start()

    @classmethod
    def spawn(
        cls, onyx: Onyx, module: str, purpose: str, *arguments: str, env: Mapping[str, str] = {}
    ) -> Self:
        """Run a module of your own as a worker, with no network where a sandbox can see to it."""
        log = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the child
        launch = Launch(_argv(onyx, module, *arguments), purpose, env=env, foreign=False)
        child = onyx.spawn(launch, confine=_OFFLINE, stderr=log)
        assert child.stdin
        assert child.stdout
        cause, stopping = list[str](), threading.Lock()

        def stop() -> str:
            with stopping:
                if not cause:
                    child.kill()
                    status = child.wait()
                    with log:
                        log.seek(0)
                        said = log.read().decode(errors="replace").strip().splitlines()
                    cause.append(children.exit_reason(status, *said[-1:]))
            return cause[0]

        return cls(child.stdout, child.stdin, f"The {purpose}", stop)

    @classmethod
    def share(
        cls,
        onyx: Onyx,
        module: str,
        purpose: str,
        cancellation: Cancellation,
        *,
        version: str,
        keep: bool = False,
        env: Mapping[str, str] = {},
    ) -> Self | None:
        """As `spawn`, but one worker serves all processes of this home. `None` if none can.

        The worker's input is a listening socket, whose path is in `ONYX_SOCKET`. It answers `hello`
        with its `identity`, which is in `ONYX_IDENTITY`, and with whether any client of that
        identity has said to `keep` it. One that does not answer, or has another `version` or
        confinement, loses the socket to a new one. It must exit by itself when nobody needs it.
        """
        launch = Launch(_argv(onyx, module), purpose, cwd=Path("/"), env=env, foreign=False)
        link = sockets.join(onyx, launch, _OFFLINE, version, keep, cancellation)
        return cls._over(link, purpose) if link else None

    @classmethod
    def find(cls, onyx: Onyx, purpose: str) -> Self | None:
        """The shared worker, if one runs. It has not been vetted, so send it no user's text."""
        link = sockets.find(onyx.home, purpose)
        return cls._over(link, purpose) if link else None

    @classmethod
    def _over(cls, link: sockets.Link, purpose: str) -> Self:
        cause, stopping = list[str](), threading.Lock()

        def stop() -> str:
            with stopping:
                if not cause:
                    cause.append("it was closed" if channel._is_closed else link.cause())
                    link.close()
            return cause[0]

        reader, writer = link.connection.makefile("rb"), link.connection.makefile("wb")
        channel = cls(reader, writer, f"The {purpose}", stop)
        channel.pid = link.pid
        return channel

    @property
    def alive(self) -> bool:
        return self._reader.is_alive()

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def ask(
        self,
        verb: str,
        arguments: Mapping[str, object],
        cancellation: Cancellation,
        seconds: float | None = None,
    ) -> Generator[dict[str, Any], None, None]:
        """The worker's messages, up to the one that has `done`. Leaving early stops its work.

        With `seconds`, it is an error if that one has not come by then.
        """
        number, inbox = next(self._numbers), SimpleQueue[dict[str, Any]]()
        self._waiting[number] = inbox
        deadline = time.monotonic() + seconds if seconds else None
        message: dict[str, Any] = {}
        try:
            with cancellation.interrupting(lambda: inbox.put({})):
                self._send({"id": number, "verb": verb, "arguments": arguments})
                while "done" not in message:
                    message = self._next(inbox, cancellation, deadline)
                    if "error" in message:
                        raise OnyxError(message["error"])
                    yield message
        finally:
            del self._waiting[number]
            if "done" not in message:
                self._send({"id": number, "verb": "cancel"})

    def call(
        self,
        verb: str,
        arguments: Mapping[str, object],
        cancellation: Cancellation,
        seconds: float | None = None,
    ) -> Any:
        """Wait for the value of `done`."""
        *_, last = self.ask(verb, arguments, cancellation, seconds)
        return last["done"]

    def tell(self, verb: str, arguments: Mapping[str, object]) -> None:
        """Send a request whose answer is of no interest."""
        self._send({"id": next(self._numbers), "verb": verb, "arguments": arguments})

    def close(self, grace: float = 0) -> None:
        """With `grace`, the worker is first sent `close`, and has that many seconds to finish."""
        self._is_closed = True
        if grace:
            for number in list(self._waiting):
                self._send({"id": number, "verb": "cancel"})
            self.tell("close", {})
            self._reader.join(grace)
        self._stop()
        with suppress(OSError):
            self._writer.close()
        self._reader.join(_CLOSING_SECONDS)  # A worker's own child may hold the pipe open.

    def _next(
        self, inbox: SimpleQueue[dict[str, Any]], cancellation: Cancellation, deadline: float | None
    ) -> Any:
        while self.alive or not inbox.empty():
            cancellation.check()
            with suppress(Empty):
                if message := inbox.get(timeout=_POLL_SECONDS):
                    return message
            if deadline and time.monotonic() > deadline:
                raise OnyxError(f"{self._name} does not answer.")
        raise OnyxError(f"{self._name} stopped: {self._stop()}")

    def _send(self, message: Mapping[str, object]) -> None:
        # A dead worker is reported by whoever waits for its answer.
        with self._sending, suppress(OSError, ValueError):
            self._writer.write(json.dumps(message).encode() + b"\n")
            self._writer.flush()

    def _read(self, reader: IO[bytes]) -> None:
        # A crash can tear the last line, and a socket may have a stranger at its other end.
        with suppress(OSError, ValueError, LookupError, TypeError), reader:
            for message in map(json.loads, reader):
                if inbox := self._waiting.get(message["id"]):
                    inbox.put(message)


def serve(verbs: Mapping[str, Callable[..., object]]) -> NoReturn:
    """Be a worker that answers in order: `verbs[verb](**arguments)` gives the value of `done`.

    It exits when its input ends, even in the middle of a request.
    """
    # Native code prints to descriptor 1, so the protocol moves to a copy of it.
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    requests, waiting = SimpleQueue[Any](), set[int]()

    def listen() -> None:
        try:
            for request in map(json.loads, sys.stdin.buffer):
                if request["verb"] == "cancel":
                    waiting.discard(request["id"])
                else:
                    waiting.add(request["id"])
                    requests.put(request)
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        if (request := requests.get())["id"] in waiting:
            try:
                answer = {"done": verbs[request["verb"]](**request["arguments"])}
            except Exception as error:
                answer = {"error": describe(error)}
            waiting.discard(request["id"])
            print(json.dumps({"id": request["id"], **answer}), file=out, flush=True)


def _argv(onyx: Onyx, module: str, *arguments: str) -> list[str]:
    """With -P, a project's own json.py or numpy.py is not imported."""
    return [onyx.python, "-P", "-m", module, *arguments]
