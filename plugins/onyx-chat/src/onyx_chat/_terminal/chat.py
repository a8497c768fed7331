"""A chat that has a keyboard, and can be left."""

import click

from onyx_chat._commands.chat import Chat


class Quit(Exception):
    """The user has left the chat."""


@click.command("quit")
def leave() -> None:
    """Leave the chat. The session is already saved."""
    raise Quit


class TerminalChat(Chat):
    _has_terminal = True
    _after_help = (
        "",
        "@path attaches a file, and Tab completes it. Alt+Enter, or \\ and Enter, starts a new"
        " line.",
        "Ctrl-C stops a reply. Ctrl-D leaves. /COMMAND --help tells more.",
    )

    def commands(self) -> dict[str, click.Command]:
        return super().commands() | {"quit": leave, "exit": leave}
