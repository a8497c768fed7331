"""External servers: offers the one that the settings name as the backend "external"."""

from collections.abc import Callable
from typing import Any

import click

from onyx_external._address import parse_address
from onyx_external._commands import external
from onyx_external._key import key_for
from onyx_external._servers import Servers
from onyx_external._settings import CONTEXT_SIZE, MODEL, ROLE_MODELS, URL
from onyx_kernel import BackendOffer, Check, ModelServers, Onyx, Setting, StatusItem, hookimpl


@hookimpl
def register_settings() -> list[Setting[Any]]:
    return [URL, *ROLE_MODELS.values(), CONTEXT_SIZE]


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {Servers: lambda: Servers(onyx), ModelServers: lambda: onyx.get(Servers)}


@hookimpl
def register_backends(onyx: Onyx) -> list[BackendOffer]:
    if not onyx.settings[URL]:
        return []
    servers = onyx.get(Servers)
    return [
        BackendOffer(
            "external",
            servers.open,
            takes_model_name=True,
            open_raw=servers.open_raw,
            describe=servers.describe,
        )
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
    if not (url := onyx.settings[URL]):
        return []
    address = parse_address(url)
    key = ", with an API key" if key_for(onyx, address).secret else ""
    text = f"{address.root}{key}. It was not contacted: `onyx external check` does that."
    return [Check("server", "ok", text)]
