"""Confines child processes: no network, and only the files that they need."""

import sys
from collections.abc import Callable

from onyx_kernel import Check, Onyx, Sandbox, WriteTracker, hookimpl
from onyx_sandbox._platforms import sandbox_for, write_log


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    services: dict[type, Callable[[], object]] = {Sandbox: lambda: sandbox_for(onyx)}
    if sys.platform == "linux":
        services[WriteTracker] = lambda: write_log(onyx)
    return services


@hookimpl
def run_checks(onyx: Onyx) -> list[Check]:
    from onyx_sandbox._checkup import checks

    return checks(onyx)
