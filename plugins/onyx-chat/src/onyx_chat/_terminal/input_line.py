"""The input line: several lines, history, completion, and the status line under it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from onyx_chat._conversation.chat import Chat
from onyx_chat._project.mentions import completions
from onyx_kernel import OnyxError, printable

_FIRST_PILLS = ("bypass", "changes", "context", "mode", "model")
_MOST_COMPLETIONS = 200
_MENTION = re.compile(r"(?:^|\s)@(\S*)\Z")


class InputLine:
    def __init__(self, chat: Chat, earlier: list[str]) -> None:
        self._chat = chat
        # Not a file of its own: that would keep a secret which was redacted before sending.
        history = InMemoryHistory([printable(question) for question in earlier])
        self._session: PromptSession[str] = PromptSession(
            history=history,
            key_bindings=_keys(),
            prompt_continuation="  ",
            complete_in_thread=True,
            multiline=True,
        )
        self._session.default_buffer.on_text_changed += self._typed

    def read(self, draft: str = "") -> str:
        try:
            pills, mode = self._pills(), self._chat.mode
        except OnyxError as error:  # Such as a settings file that has been saved half edited.
            pills, mode = str(error), None
        return self._session.prompt(
            f"{mode or ''}> ",
            default=printable(draft),
            completer=ChatCompleter(self._chat),
            bottom_toolbar=printable(pills),
        )

    def _typed(self, buffer: Buffer) -> None:
        if buffer.text:
            self._chat.prefill(buffer.text)

    def _pills(self) -> str:
        """What matters most comes first, since the rest may not fit."""
        items = sorted(self._chat.status(), key=lambda item: item.name not in _FIRST_PILLS)
        return " | ".join(item.text for item in items)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.insert_text(" ")
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys


class ChatCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if mention := _MENTION.search(typed[-1024:]):
            yield from islice(self._paths(mention[1]), _MOST_COMPLETIONS)
        elif typed.startswith("/"):
            yield from self._commands(*typed[1:].split(" "))

    def _paths(self, part: str) -> Iterator[Completion]:
        onyx = self._chat.onyx
        with suppress(OnyxError):
            for text in completions(onyx, onyx.new_turn(), part):
                yield Completion(printable(text), -len(part))

    def _commands(self, *words: str) -> Iterator[Completion]:
        commands = self._chat.commands()
        for word in words[:-1]:
            group = commands.get(word)
            commands = dict(group.commands) if isinstance(group, click.Group) else {}
        for name, command in sorted(commands.items()):
            if name.startswith(words[-1].lower()):
                yield Completion(name, -len(words[-1]), display_meta=command.get_short_help_str(60))
