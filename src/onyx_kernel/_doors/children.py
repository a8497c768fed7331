"""The door to child processes."""

from __future__ import annotations

import operator
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from typing import IO, TYPE_CHECKING

from attrs import evolve, frozen

from onyx_kernel._doors.verdicts import answers
from onyx_kernel._egress import Confinement
from onyx_kernel._errors import OnyxError, Refused
from onyx_kernel._reports import Event
from onyx_kernel._verdict import Verdict
from onyx_kernel.contracts import Sandbox

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from onyx_kernel._egress import Launch
    from onyx_kernel._onyx import Onyx
    from onyx_kernel._turn import Cancellation

SOCKETS = "sockets"
"""The folder in Onyx's home where shared workers listen."""
# The shell leaves at once, so the worker is nobody's child, and no editor's clean-up reaches it.
_IN_THE_BACKGROUND = ("/bin/sh", "-c", 'exec 3<&0; { "$@" <&3 3<&-; echo $?; } &', "onyx")


@frozen
class Approval:
    asked: Launch
    approved: Launch
    limits: Confinement | None = None
    """Those that a sandbox does impose."""

    @property
    def has_network(self) -> bool:
        return not self.limits or self.limits.network


@frozen
class Finished:
    """A child process that has ended."""

    status: int
    stdout: bytes
    stderr: bytes
    truncated: bool = False
    """It was stopped because it wrote more than was allowed."""


def finish(
    start: Callable[[IO[bytes]], subprocess.Popen[bytes]],
    name: str,
    stdin: bytes,
    seconds: float,
    max_bytes: int,
    cancellation: Cancellation,
) -> Finished:
    import tempfile

    deadline = time.monotonic() + seconds
    with tempfile.TemporaryFile() as errors, start(errors) as child:
        assert child.stdout
        stop = partial(_kill_group, child)
        timer = threading.Timer(seconds, stop)
        feeder = threading.Thread(target=_feed, args=(child, stdin), daemon=True)
        try:
            timer.start()
            feeder.start()
            with cancellation.interrupting(stop):
                output = child.stdout.read(max_bytes + 1)
                if len(output) <= max_bytes:
                    child.wait()
        finally:
            timer.cancel()
            if child.returncode is None:
                stop()
        timer.join()
        cancellation.check()
        if time.monotonic() >= deadline:
            raise OnyxError(f"{name} was stopped after {seconds:g} seconds.")
        errors.seek(0)
        complaint = errors.read(max_bytes)
        return Finished(child.wait(), output[:max_bytes], complaint, len(output) > max_bytes)


def _feed(child: subprocess.Popen[bytes], data: bytes) -> None:
    assert child.stdin
    with suppress(OSError, ValueError), child.stdin:
        child.stdin.write(data)


def confined(onyx: Onyx, launch: Launch, limits: list[Confinement]) -> Approval:
    approval = _sandboxed(onyx, launch, limits)
    if not launch.shared:
        return approval
    argv = (*_IN_THE_BACKGROUND, *approval.approved.argv)
    return evolve(approval, approved=evolve(approval.approved, argv=argv))


def make_sockets_folder(home: Path) -> Path:
    with suppress(OSError):  # Then nothing can listen there either.
        (home / SOCKETS).mkdir(0o700, parents=True)
    return home / SOCKETS


def start_shared(launch: Launch, listener: int, log: IO[bytes], env: Mapping[str, str]) -> None:
    """Its input is the listening socket. The last line of `log` will be its exit status."""
    subprocess.run(
        launch.argv,
        cwd=launch.cwd,
        env={**_environment(launch), **env},
        stdin=listener,
        stdout=log,
        stderr=log,
        start_new_session=True,
        check=False,
    )


def exit_reason(code: int, last_words: str = "") -> str:
    number = -code if code < 0 else code - 128  # A sandbox reports a signal as a shell does.
    is_signal = number in signal.valid_signals()
    reason = str(signal.strsignal(number)) if is_signal else f"exit status {code}"
    return f"{reason}. {last_words}" if last_words not in ("", reason) else reason


def _environment(launch: Launch) -> dict[str, str]:
    inherited = {name: text for name, text in os.environ.items() if name not in launch.withheld}
    return {**inherited, **launch.env}


def _sandboxed(onyx: Onyx, launch: Launch, limits: list[Confinement]) -> Approval:
    if not limits:
        return Approval(launch, launch)
    confinement = reduce(operator.and_, limits)
    try:
        if sandbox := onyx.find(Sandbox):
            if launch.foreign:  # It is made now, since only what exists can be hidden.
                hidden = (*confinement.hidden, make_sockets_folder(onyx.home))
                confinement = evolve(confinement, hidden=hidden)
            return Approval(launch, sandbox.confine(launch, confinement), confinement)
        obstacle = "Run `onyx plugins install onyx-sandbox`."
    except OnyxError as error:
        obstacle = str(error)
    if confinement.required:
        onyx.emit(blocked(launch))
        raise Refused(f"{launch.argv[0]} needs a sandbox, and cannot have one. {obstacle}")
    return Approval(launch, launch)


def blocked(launch: Launch) -> Event:
    return Event("blocked", name=Path(launch.argv[0]).name, outcome=launch.purpose, net=True)


def must_be_offline(onyx: Onyx, launch: Launch) -> bool:
    given = answers(onyx, "on_egress", (Verdict, Confinement), egress=launch)
    return any(isinstance(a, Confinement) and a.required and not a.network for a in given)


class Children:
    """The processes that one `Onyx` has started."""

    def __init__(self) -> None:
        self._running: dict[subprocess.Popen[bytes], Approval] = {}
        self._lock = threading.RLock()

    def start(self, approval: Approval, stderr: IO[bytes] | None) -> subprocess.Popen[bytes]:
        launch = approval.approved
        try:
            child = subprocess.Popen(
                launch.argv,
                cwd=launch.cwd,
                env=_environment(launch),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr or subprocess.PIPE,
                # Its own session: Ctrl-C is ours to handle, and the terminal is not the child's.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise OnyxError(f"Could not start {launch.argv[0]}: {error}.") from error
        with self._lock:
            running = {c: a for c, a in self._running.items() if c.returncode is None}
            self._running = running | {child: approval}
        return child

    def stop_outlawed(self, onyx: Onyx) -> None:
        """Stop each child that has the network, and that could not start with it now."""
        for child, approval in self._running.items():
            launch = approval.asked
            if approval.has_network and child.poll() is None and must_be_offline(onyx, launch):
                with self._lock:  # The watchdog may have come to the same child.
                    if child.returncode is not None:
                        continue
                    onyx.emit(blocked(launch))
                    onyx.host.notify(
                        f"Stopped {launch.argv[0]}: it is no longer allowed network access."
                    )
                    _kill_group(child)
                    child.wait()

    def close(self) -> None:
        for child in self._running:
            if child.returncode is None:
                _kill_group(child)
                child.wait()
            for pipe in (child.stdin, child.stdout, child.stderr):
                with suppress(OSError):
                    if pipe:
                        pipe.close()


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)
