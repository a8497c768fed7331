"""Next-edit prediction: jumps through the sites of a rename, and asks a next-edit model."""

from collections.abc import Callable
from typing import Any

import click

from onyx_kernel import Onyx, Setting, StatusItem, Suggester, hookimpl
from onyx_zeta._commands import next_edit
from onyx_zeta._settings import DEBOUNCE_MS, ENABLED, FORMAT
from onyx_zeta._status import summary
from onyx_zeta._suggester import NextEdit


@hookimpl
def register_settings() -> list[Setting[Any]]:
    return [ENABLED, DEBOUNCE_MS, FORMAT]


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {NextEdit: lambda: NextEdit(onyx)}


@hookimpl
def register_suggesters(onyx: Onyx) -> list[Suggester]:
    return [onyx.get(NextEdit)]


@hookimpl
def register_commands() -> list[click.Command]:
    return [next_edit]


@hookimpl
def status_items(onyx: Onyx) -> list[StatusItem]:
    return [StatusItem("next-edit", f"Next edit: {summary(onyx)}")]
