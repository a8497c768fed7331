"""Asks `on_egress` about a connection or a child process, and logs what it blocks."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onyx_kernel._doors import children
from onyx_kernel._doors.verdicts import answers, enforce
from onyx_kernel._egress import Confinement, Connection, Launch
from onyx_kernel._errors import Refused
from onyx_kernel._reports import Event
from onyx_kernel._verdict import Verdict

if TYPE_CHECKING:
    from collections.abc import Callable

    from onyx_kernel._doors.watchdog import Watch
    from onyx_kernel._onyx import Onyx


def check_connection(onyx: Onyx, connection: Connection) -> None:
    _ask(onyx, connection, connection.host)


def watch(onyx: Onyx, connections: list[Connection], stop: Callable[[], object]) -> Watch:
    """Nobody is asked again about a connection that is open: only a denial ends it."""
    return onyx._watchdog.watch(
        lambda: [_ask(onyx, each, each.host, asks=False) for each in connections], stop
    )


def approval_of(onyx: Onyx, launch: Launch, confine: Confinement | None) -> children.Approval:
    given = [confine, *_ask(onyx, launch, Path(launch.argv[0]).name)]
    limits = [answer for answer in given if isinstance(answer, Confinement)]
    approval = onyx.scoped(children.confined)(onyx, launch, limits)
    sys.audit("onyx.approve", onyx._plain, approval.approved)
    return approval


def _ask(onyx: Onyx, egress: Connection | Launch, name: str, asks: bool = True) -> list[Any]:
    try:
        onyx._check_open()
        valid = (Verdict, Confinement) if isinstance(egress, Launch) else (Verdict,)
        given = answers(onyx, "on_egress", valid, egress=egress)
        enforce((a for a in given if asks or a.decision == "deny"), onyx.host)
    except Refused:
        onyx.emit(Event("blocked", name=name, outcome=egress.purpose, net=True))
        raise
    return given
