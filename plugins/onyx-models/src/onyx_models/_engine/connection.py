"""One Onyx's connection to the engine, which is open while it has a model there."""

from __future__ import annotations

import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onyx_kernel import Cancellation, OnyxError
from onyx_models import _settings

if TYPE_CHECKING:
    from collections.abc import Mapping

    from onyx_kernel import Onyx, Turn
    from onyx_kernel.channel import Channel
    from onyx_models._engine.messages import Messages, Options

_SAVING_SECONDS = 10
"""The time that the engine gets to save a prompt cache."""


class Connection:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._lock = threading.Lock()
        self._channel: Channel | None = None
        self._numbers = count()
        self._leases: set[Lease] = set()

    def load(self, options: Options, role: str, turn: Turn) -> tuple[Lease, dict[str, Any]]:
        """A hold on the model, and its description. The engine's libraries are checked first."""
        from onyx_models._engine.launch import start_engine
        from onyx_models._store.integrity import check_libraries

        with self._lock:
            if not (self._channel and self._channel.alive):
                self.close()
                self._channel = start_engine(self._onyx, turn.cancellation)
            lease = Lease(self, self._channel, next(self._numbers), options["path"])
            self._leases.add(lease)
        try:
            check_libraries(self._onyx, turn, lease.call("libraries", {}, turn.cancellation))
            idle = self._onyx.settings[_settings.IDLE_MINUTES] * 60
            placed = {**options, "path": str(Path(options["path"]).absolute())}
            if options["draft_path"]:
                placed["draft_path"] = str(Path(options["draft_path"]).absolute())
            with turn.host.progress(f"Loading {Path(options['path']).stem}"):
                wanted = {"options": placed, "for": role, "idle_seconds": idle}
                return lease, lease.call("load", wanted, turn.cancellation)
        except BaseException:
            lease.close()
            raise

    def released(self, lease: Lease) -> None:
        with self._lock:
            self._leases.discard(lease)
            if not self._leases:
                self.close()

    def close(self) -> None:
        """A shared engine keeps the models a while longer, for the next client."""
        channel, self._channel, self._leases = self._channel, None, set()
        if channel:
            channel.close(_SAVING_SECONDS)


class Lease:
    """A hold on one loaded model. Its failures name the file."""

    def __init__(self, connection: Connection, channel: Channel, number: int, path: str) -> None:
        self._connection, self._channel = connection, channel
        self._number, self._path = number, path
        self._asking: set[object] = set()

    @property
    def alive(self) -> bool:
        return self._channel.alive

    @property
    def busy(self) -> bool:
        return bool(self._asking)

    def ask(
        self, verb: str, arguments: Mapping[str, object], cancellation: Cancellation
    ) -> Messages:
        self._asking.add(request := object())
        try:
            yield from self._channel.ask(verb, {**arguments, "model": self._number}, cancellation)
        except OnyxError as error:
            if type(error) is OnyxError:
                raise OnyxError(f"{self._path}: {error}") from None
            raise
        finally:
            self._asking.remove(request)

    def call(self, verb: str, arguments: Mapping[str, object], cancellation: Cancellation) -> Any:
        *_, last = self.ask(verb, arguments, cancellation)
        return last["done"]

    def tell(self, verb: str) -> None:
        self._channel.tell(verb, {"model": self._number})

    def close(self) -> None:
        """When this returns, the model's memory is free, unless another client holds it."""
        if self.alive:
            with suppress(OnyxError):
                mine = {"model": self._number}
                self._channel.call("release", mine, Cancellation(), _SAVING_SECONDS)
        self._connection.released(self)
