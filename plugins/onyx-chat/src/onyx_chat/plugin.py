"""Chat: questions about your code, with the files that they mention."""

from collections.abc import Callable
from typing import Any

import click

from onyx_chat import _settings
from onyx_chat._apply import commands as apply_commands
from onyx_chat._apply import settings as apply_settings
from onyx_chat._changes import commands as changes_commands
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._commands.ask import ask
from onyx_kernel import Onyx, Setting, StatusItem, hookimpl


@hookimpl
def register_settings() -> tuple[Setting[Any], ...]:
    return (*_settings.ALL, *apply_settings.ALL)


@hookimpl
def register_commands() -> list[click.Command]:
    return [ask, *apply_commands.COMMANDS, *changes_commands.COMMANDS]


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {PendingChanges: lambda: PendingChanges(onyx.workspace, onyx.project_home, onyx.emit)}


@hookimpl
def status_items(onyx: Onyx) -> list[StatusItem]:
    return changes_commands.pending_pills(onyx)
