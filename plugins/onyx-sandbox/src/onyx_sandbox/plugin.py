"""Confines child processes: no network, and only the files that they need."""

from collections.abc import Callable

from onyx_kernel import Check, Onyx, Sandbox, hookimpl
from onyx_sandbox._platforms import sandbox_for


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {Sandbox: lambda: sandbox_for(onyx)}


@hookimpl
def run_checks(onyx: Onyx) -> list[Check]:
    from onyx_sandbox._checkup import checks

    return checks(onyx)
