"""Runs the command tree, and chat lines, where there is no terminal. Stdin must be empty."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

import click

from onyx_kernel import Onyx, OnyxError

MODES = ("plan", "ask", "edit", "auto")
_SHELL_ONLY = ("ask", "chat", "lsp", "acp", "license issuer")
_SLASH = re.compile(r"/([\w-]+)(?:\s+(.*))?", re.DOTALL)
_PROSE = re.compile(r"((?:--\w\S*\s*)*)(.*)", re.DOTALL)


class CommandTree:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._top = onyx.commands()
        self._is_open = False
        self.offered = dict(_flattened(self._top))
        """Each command and subcommand, by its words."""

    @property
    def has_chat(self) -> bool:
        return "say" in self._top

    def open_chat(self, *options: str) -> None:
        """Have commands act on one conversation: the latest, unless `onyx chat` options differ."""
        if self.has_chat and (options or not self._is_open):
            # With nothing on stdin, `chat` returns at once and leaves its conversation open.
            self._invoke("chat", options or ["--continue"])
            self._is_open = True

    def send(self, line: str) -> None:
        """A question, or a `/command`. A question may well start with a path, such as /etc/x."""
        if not (match := _SLASH.fullmatch(line := line.strip())):
            self.ask(line)
        elif (name := match[1].lower()) == "help":
            self._onyx.host.show(self._help())
        elif name in MODES:
            self._switch(name, match[2] or "")
        else:
            self.run([name, *self._arguments(name, match[2] or "")])

    def ask(self, question: str) -> None:
        self._require_chat()
        self.run(["say", "--", question])

    def run(self, words: Sequence[str]) -> None:
        name, *arguments = words
        if " ".join(words[:2]) in _SHELL_ONLY or name in _SHELL_ONLY or _never_ends(words):
            raise OnyxError(f"`onyx {shlex.join(words)}` needs a shell.")
        if (name,) not in self.offered:
            raise OnyxError(f"There is no command {name}. /help lists them.")
        if arguments[-1:] == ["--help"] and (command := self.offered.get(tuple(words[:-1]))):
            self._onyx.host.show(command.get_help(click.Context(command, info_name=name)))
        else:
            self._invoke(name, arguments)

    def _invoke(self, name: str, arguments: Sequence[str]) -> None:
        command = self._top[name]
        try:
            with command.make_context(name, list(arguments), obj=self._onyx) as context:
                command.invoke(context)
        except click.exceptions.Exit as ending:
            if ending.exit_code:
                raise OnyxError(f"{name} failed, with exit code {ending.exit_code}.") from None
        except click.Abort:
            raise OnyxError(f"`onyx {name}` asks for typed input, so it needs a shell.") from None
        except click.ClickException as error:
            raise OnyxError(error.format_message()) from None

    def _switch(self, mode: str, rest: str) -> None:
        self._require_chat()
        question = rest.removeprefix("--worktree")
        self.open_chat("--continue", "--mode", mode, *["--worktree"] * (question != rest))
        self._onyx.host.notify(f"{mode.title()} mode.")
        if question.strip():
            self.ask(question)

    def _arguments(self, name: str, rest: str) -> list[str]:
        """A command whose argument is `text` takes prose, where quotes are content."""
        parameters = self._top[name].params if name in self._top else []
        if any(p.name == "text" for p in parameters) and (prose := _PROSE.fullmatch(rest)):
            return [*prose[1].split(), *(["--", prose[2]] if prose[2] else [])]
        try:
            return shlex.split(rest)
        except ValueError as error:
            raise OnyxError(f"{error} in the command's arguments.") from None

    def _help(self) -> str:
        top = sorted((words[0], c) for words, c in self.offered.items() if len(words) == 1)
        lines = [f"/{name:<16}{command.get_short_help_str(62)}" for name, command in top]
        return "\n".join([*lines, f"/{', /'.join(MODES)} choose the mode."])

    def _require_chat(self) -> None:
        if not self.has_chat:
            raise OnyxError("Chat needs the plugin onyx-chat. Install or enable it.")


def _never_ends(words: Sequence[str]) -> bool:
    return words[0] == "index" and "--watch" in words


def _flattened(
    commands: Mapping[str, click.Command], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], click.Command]]:
    for name, command in commands.items():
        if " ".join(words := (*above, name)) not in _SHELL_ONLY:
            yield words, command
            if isinstance(command, click.Group):
                yield from _flattened(command.commands, words)
