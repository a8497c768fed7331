"""Read a message, answer it, and again."""

import sys
from collections.abc import Callable

import click

from onyx_chat._commands.chat import Chat
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.sessions import Sessions
from onyx_chat._terminal.chat import Quit, TerminalChat
from onyx_kernel import Cancelled, Onyx, OnyxError, Retriever

_SESSIONS_IN_HISTORY = 10
_TURNS_RECALLED = 2


def run_chat(onyx: Onyx, conversation: Conversation) -> None:
    chat = TerminalChat(onyx, conversation)
    read = _interactive(onyx, chat) if sys.stdin.isatty() and sys.stdout.isatty() else _piped
    draft = ""
    while True:
        try:
            line, draft = read(draft).strip(), ""
            if line == "/amend":
                draft = f"/amend {chat.conversation._last().question}"
            elif line:
                chat.send(line)
        except (EOFError, Quit):
            return
        except (KeyboardInterrupt, click.Abort, Cancelled):
            draft = ""
            onyx.host.notify("Stopped. Ctrl-D or /quit leaves.")
        except OnyxError as error:
            onyx.host.notify(str(error))


def _piped(draft: str) -> str:
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return line.decode("utf-8-sig", errors="replace")


def _interactive(onyx: Onyx, chat: Chat) -> Callable[[str], str]:
    from onyx_chat._terminal.host import MarkdownTerminal
    from onyx_chat._terminal.typing_in import InputLine

    onyx.host = MarkdownTerminal()
    onyx.host.notify("Onyx. @path attaches a file, /help lists the commands, and Ctrl-D leaves.")
    _ask_about_trust(onyx)
    if retriever := onyx.find(Retriever):
        retriever.keep_fresh()
    for exchange in chat.conversation._read().exchanges[-_TURNS_RECALLED:]:
        onyx.host.show(f"> {exchange.question}")
        onyx.host.show(exchange.reply, "markdown")
    recent = Sessions(onyx).readable(_SESSIONS_IN_HISTORY).values()
    line = InputLine(onyx, chat, [e.question for s in reversed(recent) for e in s.exchanges])

    def read(draft: str) -> str:
        try:
            return line.read(draft)
        except OnyxError as error:  # Such as a settings file that has been saved half edited.
            onyx.host.notify(str(error))
            return input("> ")

    return read


def _ask_about_trust(onyx: Onyx) -> None:
    trust = onyx.workspace.trust
    if not trust.answered:
        question = (
            f"Do you trust {onyx.workspace.root}? If so, its own settings may choose the model"
            " and the server that your code is sent to."
        )
        trust.record(trusted=onyx.host.confirm(question))
