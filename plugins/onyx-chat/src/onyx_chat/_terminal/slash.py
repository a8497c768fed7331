"""Runs `/command` lines, on the same command tree as the shell."""

import difflib
import re
import shlex

import click

from onyx_chat._terminal.switches import SWITCHES
from onyx_kernel import Onyx, OnyxError

_SHELL_ONLY = ("ask", "chat", "lsp", "acp", "shell-completion")
_SLASH = re.compile(r"/([\w?-]+)(?:\s+(.*))?", re.DOTALL)
_PROSE = re.compile(r"((?:--\w\S*\s*)*)(.*)", re.DOTALL)
_KEYS = """
@path attaches a file, and Tab completes it. Alt+Enter, or \\ and Enter, starts a new line.
Ctrl-C stops a reply. Ctrl-D leaves. /COMMAND --help tells more."""


class Quit(Exception):
    """The user has left the chat."""


@click.command("help")
@click.pass_obj
def show_help(onyx: Onyx) -> None:
    """List the commands."""
    commands = sorted(chat_commands(onyx).items())
    lines = [f"/{name:<15} {command.get_short_help_str(62)}" for name, command in commands]
    onyx.host.show("\n".join([*lines, _KEYS]))


@click.command("quit")
def leave() -> None:
    """Leave the chat. The session is already saved."""
    raise Quit


def chat_commands(onyx: Onyx) -> dict[str, click.Command]:
    shared = {name: c for name, c in onyx.commands().items() if name not in _SHELL_ONLY}
    return shared | SWITCHES | {"help": show_help, "quit": leave, "exit": leave}


def run_slash(onyx: Onyx, line: str) -> bool:
    """False if `line` is no command. A question may well start with a path, such as /etc/hosts."""
    if not (match := _SLASH.fullmatch(line)):
        return False
    name, rest, commands = match[1].lower(), match[2] or "", chat_commands(onyx)
    if name not in commands:
        near = "".join(f" Did you mean /{n}?" for n in difflib.get_close_matches(name, commands, 1))
        raise OnyxError(f"There is no command /{name}.{near} /help lists them.")
    command = commands[name]
    try:
        with command.make_context(f"/{name}", _arguments(command, rest), obj=onyx) as context:
            command.invoke(context)
    except click.exceptions.Exit:
        pass
    except click.ClickException as error:
        raise OnyxError(error.format_message()) from None
    return True


def _arguments(command: click.Command, rest: str) -> list[str]:
    """A command whose argument is `text` takes prose, where quotes and line ends are content."""
    if any(p.name == "text" for p in command.params) and (prose := _PROSE.fullmatch(rest)):
        return [*prose[1].split(), *(["--", prose[2]] if prose[2] else [])]
    try:
        return shlex.split(rest)
    except ValueError as error:
        raise OnyxError(f"{error} in the command's arguments.") from None
