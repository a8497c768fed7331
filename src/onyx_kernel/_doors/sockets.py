"""The door to workers that all processes of one home share, by a Unix socket."""

from __future__ import annotations

import json
import os
import select
import socket
import stat
import struct
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from attrs import evolve, frozen

from onyx_kernel._doors import children
from onyx_kernel._doors.egress import approval_of
from onyx_kernel._errors import OnyxError, Refused

if TYPE_CHECKING:
    from collections.abc import Iterator

    from onyx_kernel._egress import Confinement, Launch
    from onyx_kernel._onyx import Onyx
    from onyx_kernel._turn import Cancellation

ANSWER_SECONDS = 10
_START_SECONDS = 60
_POLL_SECONDS = 0.02
_LONGEST_PATH = 100


@frozen
class Link:
    """A connection to a shared worker."""

    connection: socket.socket
    log: IO[bytes]

    @property
    def pid(self) -> int | None:
        """Only Linux tells, and only there does a sandbox keep it from the worker itself."""
        if sys.platform != "linux":
            return None
        credentials = self.connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return struct.unpack("3i", credentials)[0] or None

    def close(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)
        self.connection.close()
        self.log.close()

    def cause(self) -> str:
        """Why the worker has gone. The log gets its exit status a moment after."""
        with suppress(OSError, ValueError):
            for _ in range(round(1 / _POLL_SECONDS)):
                self.log.seek(0)
                *said, last = ["", *self.log.read().decode(errors="replace").strip().splitlines()]
                if last.isdecimal():
                    return children.exit_reason(int(last), said[-1])
                time.sleep(_POLL_SECONDS)
        return "it hung up"


def find(home: Path, purpose: str) -> Link | None:
    """A connection, if something listens there."""
    with suppress(OSError):
        return _connect(_private(home / children.SOCKETS) / purpose)
    return None


def join(
    onyx: Onyx,
    launch: Launch,
    confine: Confinement,
    version: str,
    keep: bool,
    cancellation: Cancellation,
) -> Link | None:
    """A connection to a worker that is confined as `launch` would be, and has this `version`.

    Any other loses the socket to a new one. `None` where no socket can be made.
    """
    if sys.platform == "win32":
        return None
    approval = approval_of(onyx, evolve(launch, shared=True), confine)
    identity = repr((version, approval.limits and evolve(approval.limits, required=False)))
    try:
        children.make_sockets_folder(onyx.home)
        path = _private(onyx.home / children.SOCKETS) / launch.purpose
        with _locked(path.with_suffix(".lock"), cancellation):
            link, hello = find(onyx.home, launch.purpose), dict[str, Any]()
            if link:
                hello = _greet(link, {"identity": identity, "keep": keep}, cancellation)
            if not link or hello.get("identity") != identity:
                if link:
                    link.close()
                keep = keep or hello.get("keep") is True
                link = _start(onyx, approval, path, identity, keep, cancellation)
    except OSError:
        return None
    if approval.has_network:
        _watch(onyx, approval.asked, link)
    return link


def _start(
    onyx: Onyx,
    approval: children.Approval,
    path: Path,
    identity: str,
    keep: bool,
    cancellation: Cancellation,
) -> Link:
    # New files, since a worker that is replaced goes on for the clients that it has.
    for old in (path, path.with_suffix(".log")):
        old.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener, path.with_suffix(".log").open("xb") as log:
        with _short(path) as name:
            listener.bind(name)
        listener.listen()
        env = {"ONYX_SOCKET": str(path), "ONYX_IDENTITY": identity}
        onyx.scoped(children.start_shared)(approval.approved, listener.fileno(), log, env)
        link = _connect(path)
    if not _greet(link, {"identity": identity, "keep": keep}, cancellation, _START_SECONDS):
        cause = link.cause()
        link.close()
        raise OnyxError(f"The {approval.asked.purpose} did not start: {cause}")
    return link


def _greet(
    link: Link, arguments: object, cancellation: Cancellation, seconds: float = ANSWER_SECONDS
) -> dict[str, Any]:
    """The answer to `hello`. It is empty if none comes, or one of another shape."""
    deadline, request = time.monotonic() + seconds, {"id": -1, "verb": "hello"}
    try:
        link.connection.sendall(json.dumps({**request, "arguments": arguments}).encode() + b"\n")
        while not select.select([link.connection], [], [], _POLL_SECONDS)[0]:
            cancellation.check()
            if time.monotonic() > deadline:
                return {}
        return dict(json.loads(link.connection.recv(1 << 16))["done"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    except BaseException:
        link.close()
        raise


def _watch(onyx: Onyx, launch: Launch, link: Link) -> None:
    """Where a private child would be stopped for having the network, hang up."""

    def check() -> None:
        if children.must_be_offline(onyx, launch):
            onyx.emit(children.blocked(launch))
            raise Refused(f"The {launch.purpose} is no longer allowed network access.")

    onyx._watchdog.watch(check, link.close, lambda: link.log.closed)


def _connect(path: Path) -> Link:
    with ExitStack() as failed:
        log = failed.enter_context(path.with_suffix(".log").open("rb"))
        connection = failed.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(ANSWER_SECONDS)
        with _short(path) as name:
            connection.connect(name)
        connection.settimeout(None)
        failed.pop_all()
    return Link(connection, log)


def _private(folder: Path) -> Path:
    """Raises `OSError` unless only this user can enter it."""
    found = folder.lstat()
    if sys.platform == "win32" or not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise PermissionError(folder)
    if found.st_mode & 0o077:
        folder.chmod(0o700)
        if folder.stat().st_mode & 0o077:  # Some file systems keep no modes.
            raise PermissionError(folder)
    return folder


@contextmanager
def _short(path: Path) -> Iterator[str]:
    """A name for `path` that fits in a socket's address."""
    if len(os.fsencode(path)) <= _LONGEST_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as near:
        Path(near, "home").symlink_to(path.parent)
        yield f"{near}/home/{path.name}"


@contextmanager
def _locked(path: Path, cancellation: Cancellation) -> Iterator[None]:
    """Raises `TimeoutError` if its holder is stuck."""
    import fcntl

    deadline = time.monotonic() + 2 * ANSWER_SECONDS
    with path.open("ab") as file:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            cancellation.check()
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(_POLL_SECONDS)
        yield
