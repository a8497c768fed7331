"""What a front end sends its user's lines to."""

import difflib
import shlex
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import click

from onyx_chat._commands.slash import slash_words
from onyx_chat._commands.switches import SWITCHES
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.current import Current
from onyx_kernel import Onyx, OnyxError, StatusItem

_SHELL_ONLY = ("ask", "chat", "lsp", "acp", "shell-completion")


class Chat:
    """A conversation, and the commands that act on it. Without `conversation`, it is a new one.

    Several can run at once, each in a thread of its own. Output goes to `onyx.host`.
    """

    _has_terminal = False
    _after_help: tuple[str, ...] = ()

    def __init__(self, onyx: Onyx, conversation: Conversation | None = None) -> None:
        self._onyx = onyx
        self.conversation = conversation or Conversation(onyx)
        """`/new`, `/resume` and `/import` replace it."""

    def commands(self) -> dict[str, click.Command]:
        """Those on offer: the shell's, less what needs a shell, and `help` and one for a mode."""
        shared = {name: c for name, c in self._onyx.commands().items() if name not in _SHELL_ONLY}
        if not self._has_terminal and isinstance(group := shared.get("license"), click.Group):
            group.commands.pop("issuer", None)
        listing = click.Command("help", callback=self._list_commands, help="List the commands.")
        return shared | (SWITCHES if self._onyx.find(Current) else {}) | {"help": listing}

    def parse(self, line: str) -> list[str]:
        """The words of a `/command`, for `run`, or none for a question. Prose follows a `--`."""
        return slash_words(line, self.commands())

    def send(self, line: str) -> None:
        """Ask a question, or run a `/command`."""
        if words := self.parse(line):
            self.run(words)
        elif self._onyx.find(Current):
            self.run(["say", "--", line])
        else:
            raise OnyxError("Chat needs the plugin onyx-chat. Install or enable it.")

    def run(self, words: Sequence[str]) -> None:
        """Run a command, given the words that would follow `onyx` in a shell."""
        command, name = self._command(words), f"/{words[0]}"
        if words[-1] == "--help" and (asked := _below(command, words[1:-1])):
            context = click.Context(asked, info_name=" ".join([name, *words[1:-1]]))
            self._onyx.host.show(asked.get_help(context))
            return
        try:
            with self._aimed(), command.make_context(name, [*words[1:]], obj=self._onyx) as context:
                command.invoke(context)
        except click.exceptions.Exit as ending:
            if ending.exit_code:
                raise OnyxError(f"{name} failed, with exit code {ending.exit_code}.") from None
        except click.Abort:
            if self._has_terminal:
                raise
            raise OnyxError(f"{name} asks for typed input, so it needs a shell.") from None
        except click.ClickException as error:
            raise OnyxError(error.format_message()) from None

    def status(self) -> list[StatusItem]:
        """`onyx.status()`, with this conversation's mode and pending changes."""
        with self._aimed():
            return self._onyx.status()

    def _aimed(self) -> AbstractContextManager[None]:
        current = self._onyx.find(Current)
        return current.aimed_at(self) if current else nullcontext()

    def _command(self, words: Sequence[str]) -> click.Command:
        name, commands = words[0] if words else "", self.commands()
        is_left_out = name in _SHELL_ONLY and name not in commands
        if is_left_out or (_needs_a_terminal(words) and not self._has_terminal):
            raise OnyxError(f"`onyx {shlex.join(words)}` needs a shell.")
        if name not in commands:
            near = [f" Did you mean /{n}?" for n in difflib.get_close_matches(name, commands, 1)]
            raise OnyxError(f"There is no command /{name}.{''.join(near)} /help lists them.")
        return commands[name]

    def _list_commands(self) -> None:
        commands = sorted(self.commands().items())
        lines = [f"/{name:<15} {command.get_short_help_str(62)}" for name, command in commands]
        self._onyx.host.show("\n".join([*lines, *self._after_help]))


def _needs_a_terminal(words: Sequence[str]) -> bool:
    """These can run until Ctrl-C."""
    return [*words[:2]] == ["license", "issuer"] or ("index" in words[:1] and "--watch" in words)


def _below(command: click.Command | None, words: Sequence[str]) -> click.Command | None:
    for word in words:
        command = command.commands.get(word) if isinstance(command, click.Group) else None
    return command
