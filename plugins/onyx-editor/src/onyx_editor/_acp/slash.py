"""The modes and the slash commands that a session offers."""

import re

import click
from acp import schema

from onyx_editor._command_tree import CommandTree
from onyx_kernel import OnyxError

MODES = {
    "plan": "Read and propose, but change nothing.",
    "ask": "Ask before new files and commands. Edits wait for your Keep.",
    "edit": "Create files unasked. Edits wait for your Keep, and commands ask.",
    "auto": "Work unattended, in a worktree. `/worktree apply` brings the work back.",
}
# The editor's thread would go on showing one session, while the model read another.
_LEFT_TO_THE_EDITOR = ("new", "resume", "import")
_SLASH = re.compile(r"/([\w-]+)(?:\s+(.*))?", re.DOTALL)


def parsed(line: str) -> tuple[str | None, str]:
    """The command's name, if it is one, and the rest. A question may start with a path."""
    if not (match := _SLASH.fullmatch(line := line.strip())):
        return None, line
    if (name := match[1].lower()) in _LEFT_TO_THE_EDITOR:
        raise OnyxError(f"/{name} is not offered here. Start or reopen a thread in the editor.")
    return name, match[2] or ""


def command_line(tree: CommandTree, name: str, rest: str) -> str:
    """An attached file is a mention in prose, and elsewhere a path."""
    command = tree.offered.get((name,))
    takes_prose = command and any(parameter.name == "text" for parameter in command.params)
    return f"/{name} " + (rest if takes_prose else re.sub(r"(?<!\S)@(?=[\"'])", "", rest))


def offered(tree: CommandTree, *, has_modes: bool) -> list[schema.AvailableCommand]:
    top = {words[0]: command for words, command in tree.offered.items() if len(words) == 1}
    commands = [
        _offer(name, command.get_short_help_str(100), _hint(command))
        for name, command in sorted(top.items())
        if name not in _LEFT_TO_THE_EDITOR and not command.hidden
    ]
    modes = [_offer(mode, about, "[TEXT]") for mode, about in MODES.items() if has_modes]
    return [*modes, *commands, _offer("help", "List the commands.", "")]


def listed(commands: list[schema.AvailableCommand]) -> str:
    return "\n".join(f"/{command.name:<16}{command.description}" for command in commands)


def mode_state(current: str) -> schema.SessionModeState:
    modes = [schema.SessionMode(id=id, name=id.title(), description=MODES[id]) for id in MODES]
    return schema.SessionModeState(current_mode_id=current, available_modes=modes)


def _hint(command: click.Command) -> str:
    if isinstance(command, click.Group):
        return " | ".join(name for name, sub in command.commands.items() if not sub.hidden)
    context = click.Context(command)
    return " ".join(piece for p in command.params for piece in p.get_usage_pieces(context))


def _offer(name: str, description: str, hint: str) -> schema.AvailableCommand:
    taken = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint))
    return schema.AvailableCommand(
        name=name, description=description, input=taken if hint else None
    )
