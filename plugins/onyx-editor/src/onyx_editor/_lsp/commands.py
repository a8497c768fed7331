"""Chat and the command tree, as editor commands. They run one at a time, in order."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import click

from onyx_chat import MODES, Chat, Conversation
from onyx_editor._editor_onyx import EditorOnyx, Job
from onyx_editor._lsp.buffers import Buffers
from onyx_editor._lsp.host import ChatHost, EditorHost, Screen
from onyx_editor._lsp.lane import Lane
from onyx_editor._lsp.wire import ChatLine, failure
from onyx_kernel import Cancelled, Host, OnyxError, printable

Work = Callable[[Job], object]


class _Listener(Host):
    text = ""

    def show(self, text: str, syntax: str | None = None) -> None:
        self.text += text


class Commands:
    def __init__(self, onyx: EditorOnyx, screen: Screen, buffers: Buffers) -> None:
        self._onyx, self._screen, self._buffers = onyx, screen, buffers
        self.chat = Chat(onyx)
        self._is_open = False
        offered = self.chat.commands()
        self.has_chat = "say" in offered
        shared = {name: c for name, c in offered.items() if name not in (*MODES, "help")}
        self.named = {".".join(("onyx", *words)): words for words in _flattened(shared)}
        self._lane = Lane()
        self._stops: list[Callable[[], None]] = []
        self._has_chat_view = bool(screen.client.can("experimental", "onyx", "chat"))

    async def run(self, name: str, arguments: Sequence[Any]) -> None:
        if not all(isinstance(argument, str | int) for argument in arguments):
            raise failure(OnyxError(f"{name} takes the words that follow it in a shell."))
        await self.do(lambda job: self.chat.run([*self.named[name], *map(str, arguments)]))

    async def send(self, line: ChatLine) -> None:
        await self.do(lambda job: self.chat.send(line.text))

    async def history(self, _: object) -> list[dict[str, str]]:
        return await self._lane.run(self._history)

    async def do(self, work: Work) -> None:
        def stop() -> None:
            host.cancellation.cancel()
            job.stop()

        host = (ChatHost if self._has_chat_view else EditorHost)(self._screen, stop)
        job = Job(host, self._buffers)
        self._stops.append(stop)
        try:
            await self._lane.run(lambda: self._do(work, job, host))
            host.cancellation.check()  # A reply that is stopped ends without an error.
        except asyncio.CancelledError:
            stop()
            raise
        except Cancelled:
            host.notify("Stopped.")
        except (Exception, SystemExit) as error:
            raise failure(error) from None
        finally:
            self._stops.remove(stop)

    def stop(self) -> None:
        for stop in list(self._stops):
            stop()

    def output_of(self, *words: str) -> str:
        """What a command that only reads would show. Nothing, if it is absent or fails."""
        listener = _Listener()
        with suppress(OnyxError), self._onyx.doing(Job(listener, self._buffers)):
            self.chat.run(words)
        return listener.text

    def _do(self, work: Work, job: Job, host: EditorHost) -> None:
        host.cancellation.check()
        self._buffers.cancellation = host.cancellation
        with self._onyx.doing(job):
            self._open_chat()
            before = self._pending()
            work(job)
            if (after := self._pending()) != before and isinstance(host, ChatHost):
                host.output("changes", after, "diff")

    def _open_chat(self) -> None:
        """On the session that is the latest when it is first wanted, not when the editor starts."""
        if not self._is_open:
            self.chat.conversation, self._is_open = Conversation.latest(self._onyx), True

    def _pending(self) -> str:
        return self.output_of("changes", "diff") if self._has_chat_view else ""

    def _history(self) -> list[dict[str, str]]:
        self._open_chat()
        said = [
            ("question" if message.role == "user" else "reply", message.text)
            for message in (self.chat.conversation.transcript() if self.has_chat else ())
            if not (message.tool_calls or message.answers)
        ]
        pending = [("changes", diff)] if (diff := self._pending()) else []
        return [{"kind": kind, "text": printable(text)} for kind, text in [*said, *pending]]


def _flattened(commands: Mapping[str, click.Command]) -> Iterator[tuple[str, ...]]:
    """The words of each command and subcommand."""
    for name, command in commands.items():
        yield (name,)
        if isinstance(command, click.Group):
            yield from ((name, *words) for words in _flattened(command.commands))
