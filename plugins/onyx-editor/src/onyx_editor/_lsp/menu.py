"""What could finish an `@` or a `/` in the chat's input."""

import click

from onyx_chat import Chat
from onyx_editor._lsp.protocol import MenuItem, Typed
from onyx_editor._lsp.worker import Worker
from onyx_kernel import printable

_LONGEST_DETAIL = 100


class Menu:
    def __init__(self, chat: Chat) -> None:
        self._chat, self._worker = chat, Worker()
        self._latest: Typed | None = None

    async def items(self, typed: Typed) -> list[MenuItem]:
        """Nothing, if the user has typed on before its turn came."""
        self._latest = typed
        return await self._worker.run(lambda: self._of(typed.text) if typed is self._latest else [])

    def _of(self, text: str) -> list[MenuItem]:
        if text.startswith("/"):
            return self._commands(*text[1:].lower().split(" "))
        names = self._chat.mentions(text[1:]) if text[:1] == "@" and self._chat.is_enabled else []
        return [MenuItem(printable(name.strip('"')), f"@{name}", "") for name in names]

    def _commands(self, *words: str) -> list[MenuItem]:
        *above, start = words
        commands = self._chat.commands()
        for word in above:
            group = commands.get(word)
            commands = dict(group.commands) if isinstance(group, click.Group) else {}
        lines = {
            f"/{' '.join([*above, name])}": command.get_short_help_str(_LONGEST_DETAIL)
            for name, command in sorted(commands.items())
            if name.startswith(start) and not command.hidden
        }
        return [MenuItem(line, line, detail) for line, detail in lines.items()]
