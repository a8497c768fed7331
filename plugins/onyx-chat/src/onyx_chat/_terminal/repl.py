"""Read a message, answer it, and again."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from onyx_chat._conversation.chat import Chat
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.sessions import Sessions
from onyx_chat._terminal.plain_view import PlainView
from onyx_kernel import Cancelled, Onyx, OnyxError, Retriever, decode

if TYPE_CHECKING:
    from onyx_chat._terminal.keyboard import Keyboard

_SESSIONS_IN_HISTORY = 10
_TURNS_RECALLED = 2
_STOPPED = "Stopped. Ctrl-D or /quit exits."
_KEYS = """
@path attaches a file, and Tab completes it. !command runs one, and attaches its output.
Alt+Enter, or \\ and Enter, starts a new line. What you type during a reply reaches the model at
its next step. Esc stops a reply. Ctrl-D exits. /COMMAND --help tells more."""


@click.command("quit")
def _leave() -> None:
    """Leave the chat. The session is already saved."""
    raise EOFError


class _TerminalChat(Chat):
    has_terminal = True

    def commands(self) -> dict[str, click.Command]:
        return super().commands() | {"quit": _leave, "exit": _leave}

    def _help(self) -> None:
        super()._help()
        self.onyx.host.show(_KEYS)


def run_chat(onyx: Onyx, conversation: Conversation) -> None:
    try:
        if sys.stdin.isatty() and sys.stdout.isatty():
            _at_a_keyboard(onyx, conversation)
        else:
            _from_a_pipe(_TerminalChat(onyx, conversation, on_event=PlainView(onyx.host)))
    except EOFError:
        return


def _from_a_pipe(chat: Chat) -> None:
    for data in sys.stdin.buffer:
        with _surviving(chat):
            # In UTF-16 a line end is two bytes, so the text is known only as a whole.
            text = decode(data + sys.stdin.buffer.read() if b"\0" in data else data)
            for line in filter(None, map(str.strip, text.split("\n"))):
                with _surviving(chat):
                    chat.send(line)


def _at_a_keyboard(onyx: Onyx, conversation: Conversation) -> None:
    from onyx_chat._terminal.input_line import InputLine
    from onyx_chat._terminal.keyboard import Keyboard
    from onyx_chat._terminal.live_view import LiveView

    keyboard = Keyboard(lambda: chat)
    view = LiveView(onyx.host, keyboard)
    chat: Chat = _TerminalChat(onyx, conversation, on_event=view)
    _greet(onyx, chat)
    chat.prefill()
    recent = Sessions(onyx).readable(_SESSIONS_IN_HISTORY).values()
    prompt = InputLine(chat, [e.question for s in reversed(recent) for e in s.exchanges])
    while True:
        with _surviving(chat):
            draft, keyboard.typed = keyboard.typed, ""
            waiting = [prompt.read(draft).strip()]
            try:
                while waiting and _send(chat, waiting.pop(0), keyboard):
                    waiting += [*chat.unsent(), *keyboard.commands]
                    keyboard.commands.clear()
                    view.stop()
                    if waiting:
                        view.note(f"> {waiting[0]}")
            finally:
                view.stop()
                # After a stop or a failure, what was queued waits for the user's Enter.
                late = [*waiting, *chat.unsent(), *keyboard.commands, keyboard.typed]
                keyboard.typed, keyboard.commands = "\n".join(filter(None, late)), []


def _send(chat: Chat, line: str, keyboard: Keyboard) -> bool:
    """Whether it ran to its end."""
    if line == "/amend":
        keyboard.typed = f"/amend {chat.conversation.last().question}"
    elif line and (answer := chat.send(line)) and answer.finish_reason == "cancelled":
        chat.onyx.host.notify(_STOPPED)
        return False
    return True


@contextmanager
def _surviving(chat: Chat) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, click.Abort, Cancelled):
        chat.onyx.host.notify(_STOPPED)
    except OnyxError as error:
        chat.onyx.host.notify(str(error))


def _greet(onyx: Onyx, chat: Chat) -> None:
    host, trust = chat.onyx.host, onyx.workspace.trust
    host.notify("Onyx. @path attaches a file, /help lists the commands, and Ctrl-D exits.")
    if not trust.answered:
        question = (
            f"Do you trust {onyx.workspace.root}? If so, its own settings may choose the model"
            " and the server that your code is sent to."
        )
        trust.record(trusted=host.confirm(question))
    if retriever := onyx.find(Retriever):
        retriever.keep_fresh()
    for exchange in chat.conversation.read().exchanges[-_TURNS_RECALLED:]:
        host.show(f"> {exchange.question}")
        host.show(exchange.reply, "markdown")
