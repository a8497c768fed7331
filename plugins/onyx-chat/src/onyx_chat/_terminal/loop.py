"""Read a message, answer it, and again."""

import sys
from collections.abc import Callable

import click

from onyx_chat._conversation.current import Current
from onyx_chat._conversation.sessions import Sessions
from onyx_chat._terminal.slash import Quit, run_slash
from onyx_kernel import Cancelled, Onyx, OnyxError, Retriever

_SESSIONS_IN_HISTORY = 10
_TURNS_RECALLED = 2


def run_chat(onyx: Onyx) -> None:
    read = _interactive(onyx) if sys.stdin.isatty() and sys.stdout.isatty() else _piped
    draft = ""
    while True:
        try:
            line, draft = read(draft).strip(), ""
            if line == "/amend":
                draft = f"/amend {onyx.get(Current).last_exchange().question}"
            elif line and not run_slash(onyx, line):
                onyx.get(Current).conversation.ask(line)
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


def _interactive(onyx: Onyx) -> Callable[[str], str]:
    from onyx_chat._terminal.host import MarkdownTerminal
    from onyx_chat._terminal.typing_in import InputLine

    onyx.host = MarkdownTerminal()
    onyx.host.notify("Onyx. @path attaches a file, /help lists the commands, and Ctrl-D leaves.")
    _ask_about_trust(onyx)
    if retriever := onyx.find(Retriever):
        retriever.keep_fresh()
    for exchange in onyx.get(Current).session().exchanges[-_TURNS_RECALLED:]:
        onyx.host.show(f"> {exchange.question}")
        onyx.host.show(exchange.reply, "markdown")
    recent = Sessions(onyx).readable(_SESSIONS_IN_HISTORY).values()
    line = InputLine(onyx, [e.question for s in reversed(recent) for e in s.exchanges])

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
