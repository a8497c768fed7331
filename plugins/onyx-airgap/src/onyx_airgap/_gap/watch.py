"""What the audit hook checks for one `Onyx`."""

import os
import socket
import subprocess
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NoReturn
from weakref import proxy

from onyx_airgap._gap import hosts
from onyx_airgap._gap.door import proxies
from onyx_airgap._gap.settings import AIR_GAP, ALLOWED_HOSTS
from onyx_kernel import Event, Onyx, Refused

_LOCAL_FAMILIES = [getattr(socket, name, None) for name in ("AF_UNIX", "AF_NETLINK")]
_IN_THE_HOSTS_FILE = ("localhost", "127.0.0.1", "::1")
_REMEMBERED_APPROVALS = 256

_reporting = ContextVar("reporting", default=False)


class Blocked(Refused, PermissionError):
    """An `OSError` too, so that a library cleans up as it would on a machine with no network."""


class Watch:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx: Onyx = proxy(onyx)
        self._looked_up: frozenset[str] = frozenset()
        self.approved: deque[tuple[str, ...]] = deque(maxlen=_REMEMBERED_APPROVALS)

    @property
    def is_on(self) -> bool:
        return self._onyx.settings[AIR_GAP]

    def send(self, sender: socket.socket, address: Any) -> None:
        if address is None or sender.family in _LOCAL_FAMILIES:
            return
        if sender.family not in (socket.AF_INET, socket.AF_INET6):
            self._block("connection", "non-IP", "is not a loopback address")
        host, port = _text(address[0]) or "0.0.0.0", address[1]
        if not hosts.address_of(host):
            self.look_up(host)
        allowed, relays = self._onyx.settings[ALLOWED_HOSTS], proxies()
        objection = hosts.objection(host, port, allowed, relays)
        if objection and hosts.objection(self._allowed_name(host), port, allowed, relays):
            self._block("connection", _loggable(host), objection)

    def look_up(self, name: str | bytes | None, *_: object) -> None:
        host = hosts.canonical(_text(name or "localhost"))
        if host == "localhost" or hosts.address_of(host):
            return  # No name server is asked about these.
        if host not in self._onyx.settings[ALLOWED_HOSTS]:
            self._block("look-up", _loggable(host), "is not a loopback address")
        self._looked_up |= {host}

    def look_up_backwards(self, address: str | bytes) -> None:
        host = hosts.canonical(_text(address))
        if host not in (*_IN_THE_HOSTS_FILE, *self._onyx.settings[ALLOWED_HOSTS]):
            self._block("look-up", _loggable(host), "would be sent to a name server")

    def run(self, argv: Any) -> None:
        approved = list(self.approved)
        if isinstance(argv, str):  # Windows has joined the arguments by now.
            known, program = argv in map(subprocess.list2cmdline, approved), "program"
        else:
            words = tuple(map(_text, argv))
            # A whole command line can be mistaken for the program, and must not reach the log.
            known, program = words in approved, os.path.basename(words[0].partition(" ")[0])
        if not known:
            self._block("process", program, "was not started through Onyx")

    def _allowed_name(self, host: str) -> str:
        """The allowed name that has this address, or else the address."""
        for name in self._looked_up.intersection(self._onyx.settings[ALLOWED_HOSTS]):
            with suppress(OSError):
                found = (str(entry[4][0]) for entry in socket.getaddrinfo(name, None))
                if hosts.canonical(host) in map(hosts.canonical, found):
                    return name
        return host

    def _block(self, kind: str, name: str, objection: str) -> NoReturn:
        # A plugin that connects whenever it hears of an event must not start an endless chain.
        if not _reporting.get():
            token = _reporting.set(True)
            try:
                self._onyx.emit(Event("blocked", name=name, outcome=f"direct {kind}", net=True))
            finally:
                _reporting.reset(token)
        raise Blocked(f"The air gap blocked a {kind}: {name} {objection}.")


def _text(value: Any) -> str:
    return os.fsdecode(bytes(value) if isinstance(value, bytearray) else value)


def _loggable(host: str) -> str:
    """Careless code passes whole URLs as hosts."""
    return host if hosts.is_host(host) else "malformed-host"
