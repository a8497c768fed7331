"""External servers: offers the one that the settings name as the backend "external"."""

from collections.abc import Callable
from typing import Any

import click

from onyx_external._address import parse_address
from onyx_external._commands import external
from onyx_external._known import KnownServers
from onyx_external._settings import CONTEXT_SIZE, MODEL, ROLE_MODELS, URL
from onyx_kernel import BackendOffer, Check, Onyx, Setting, StatusItem, hookimpl


@hookimpl
def register_settings() -> list[Setting[Any]]:
    return [URL, *ROLE_MODELS.values(), CONTEXT_SIZE]


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {KnownServers: lambda: KnownServers(onyx)}


@hookimpl
def register_backends(onyx: Onyx) -> list[BackendOffer]:
    if not onyx.settings[URL]:
        return []
    servers = onyx.get(KnownServers)
    return [
        BackendOffer("external", servers.open, open_raw=servers.open_raw, describe=servers.describe)
    ]


@hookimpl
def register_commands() -> list[click.Command]:
    return [external]


@hookimpl
def status_items(onyx: Onyx) -> list[StatusItem]:
    if not (url := onyx.settings[URL]):
        return []
    model = f" ({name})" if (name := onyx.settings[MODEL]) else ""
    return [StatusItem("external", f"Server: {parse_address(url).root}{model}")]


@hookimpl
def run_checks(onyx: Onyx) -> list[Check]:
    from onyx_external._checkup import checks

    return checks(onyx)
