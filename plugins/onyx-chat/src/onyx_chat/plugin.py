"""Chat: questions about your code, with the files that they mention."""

from typing import Any

import click

from onyx_chat import _settings
from onyx_chat._commands.ask import ask
from onyx_kernel import Setting, hookimpl


@hookimpl
def register_settings() -> tuple[Setting[Any], ...]:
    return _settings.ALL


@hookimpl
def register_commands() -> list[click.Command]:
    return [ask]
