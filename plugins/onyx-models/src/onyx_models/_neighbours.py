"""Other plugins, reached through their commands and settings, since they may be absent."""

from typing import Any

import click

from onyx_kernel import Onyx, OnyxError, Setting

SERVER_URL = "onyxcode.ai.external.url"
SERVER_MODEL = "onyxcode.ai.external.model"
BACKEND = "onyxcode.ai.backend"
_OWNERS = {"external": "onyx-external", "mcp": "onyx-agent", "embeddings": "onyx-rag"}


def command(onyx: Onyx, name: str) -> click.Command:
    if found := onyx.commands().get(name):
        return found
    raise OnyxError(f"That needs the plugin {_OWNERS[name]}. Install or enable it.")


def run(onyx: Onyx, name: str, *arguments: str) -> None:
    found = command(onyx, name)
    with found.make_context(name, [*arguments], obj=onyx) as context:
        found.invoke(context)


def value(onyx: Onyx, key: str) -> Any:
    """`None` if no loaded plugin owns the key."""
    try:
        return onyx.settings[Setting(key, None, "")]
    except OnyxError:
        return None


def origin(onyx: Onyx, key: str) -> str:
    return "default" if value(onyx, key) is None else onyx.settings.origin(Setting(key, None, ""))


def save(onyx: Onyx, key: str, wanted: str) -> None:
    """Set it in the user's file, and say so if another layer outranks that."""
    if wanted or value(onyx, key):
        onyx.settings.save(key, wanted)
    if (value(onyx, key) or "") != wanted:
        onyx.host.notify(f"For now {key} is still set by {origin(onyx, key)}.")
