"""The door to child processes."""

from __future__ import annotations

import operator
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import reduce
from typing import IO, TYPE_CHECKING

from onyx_kernel._egress import Confinement
from onyx_kernel._errors import OnyxError, Refused
from onyx_kernel.contracts import Sandbox

if TYPE_CHECKING:
    from onyx_kernel._egress import Launch
    from onyx_kernel._onyx import Onyx


def confined(onyx: Onyx, launch: Launch, limits: list[Confinement]) -> Launch:
    if not limits:
        return launch
    confinement = reduce(operator.and_, limits)
    try:
        if sandbox := onyx.find(Sandbox):
            return sandbox.confine(launch, confinement)
        obstacle = "Install onyx-sandbox."
    except OnyxError as error:
        obstacle = str(error)
    if confinement.required:
        raise Refused(f"{launch.argv[0]} may only run confined, and cannot be. {obstacle}")
    return launch


class Children:
    """The processes that one `Onyx` has started."""

    def __init__(self) -> None:
        self._running: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()

    def start(self, launch: Launch, stderr: IO[bytes] | None) -> subprocess.Popen[bytes]:
        try:
            child = subprocess.Popen(
                launch.argv,
                cwd=launch.cwd,
                env={**os.environ, **launch.env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr or subprocess.PIPE,
                # Its own session: Ctrl-C is ours to handle, and the terminal is not the child's.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise OnyxError(f"Could not start {launch.argv[0]}: {error}.") from error
        with self._lock:
            self._running = [*(c for c in self._running if c.returncode is None), child]
        return child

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
