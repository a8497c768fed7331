"""Chat and the command tree, as editor commands. They run one at a time, in order."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import click
from pygls.exceptions import JsonRpcException

from onyx_chat import MODES, Change, Chat, Conversation, Focus, events
from onyx_editor._diagnostics import Diagnostics
from onyx_editor._lsp.attachments import contexts_of, focus_of, name_of
from onyx_editor._lsp.buffers import Buffers
from onyx_editor._lsp.host import EditorHost, Screen
from onyx_editor._lsp.protocol import Amendment, ChatLine, CodeBlock, Said, Steering
from onyx_editor._lsp.state import Tracker
from onyx_editor._lsp.views import View, view_for
from onyx_editor._lsp.wire import failure
from onyx_editor._lsp.worker import Worker, in_thread
from onyx_kernel import Cancelled, Onyx, OnyxError, printable

Work = Callable[[View], object]

_SECONDS_TO_WIND_UP = 5


class Commands:
    def __init__(self, onyx: Onyx, screen: Screen, buffers: Buffers) -> None:
        self._onyx, self._screen, self._buffers = onyx, screen, buffers
        self._focus: Focus | None = None
        services: dict[type, Callable[[], object]] = {
            Diagnostics: lambda: buffers.diagnostics,
            Focus: lambda: self._focus,
        }
        self.chat = Chat(onyx, on_event=self._draw, documents=buffers, services=services)
        self._is_open, self._opening = False, threading.Lock()
        offered = self.chat.commands()
        shared = {name: c for name, c in offered.items() if name not in (*MODES, "help")}
        self.named = {".".join(("onyx", *words)): words for words in _flattened(shared)}
        self._worker = Worker()
        self._unfinished: list[View] = []
        self._view: View | None = None
        self._steered: Conversation | None = None
        """While a turn runs, its conversation."""
        self._late: set[asyncio.Future[None]] = set()
        self.state = Tracker(self.chat, screen.client, lambda: bool(self._unfinished))

    def open(self) -> None:
        """On the session that is the latest when it is first wanted, not when the editor starts."""
        with self._opening:
            if not self._is_open:
                self.chat.conversation, self._is_open = Conversation.latest(self._onyx), True

    async def run(self, name: str, arguments: Sequence[Any]) -> None:
        if not all(isinstance(argument, str | int) for argument in arguments):
            raise failure(OnyxError(f"{name} takes the words that follow it in a shell."))
        await self.command([*self.named[name], *map(str, arguments)])

    async def command(self, words: Sequence[str]) -> None:
        await self.do(lambda view: self.chat.run(words, cancellation=view.cancellation))

    async def send(self, line: ChatLine) -> None:
        def send(view: View) -> None:
            self._focus = focus_of(self.chat, given := line.attachments or ())
            self.chat.send(line.text, contexts_of(self.chat, given), cancellation=view.cancellation)

        await self.do(send, line.text)

    async def amend(self, amendment: Amendment) -> None:
        def amend(view: View) -> None:
            turns, later = len(self.chat.conversation.turns()), amendment.turns_back - 1
            if later >= turns:
                raise OnyxError(f"This session has only {turns} turn(s).")
            if later:
                self.chat.run(["rewind", str(later)], cancellation=view.cancellation)
                if len(self.chat.conversation.turns()) == turns:
                    raise Cancelled("The user has said no.")
            self.chat.run(["amend", "--", amendment.text], cancellation=view.cancellation)

        await self.do(amend, amendment.text)

    async def apply_block(self, block: CodeBlock) -> None:
        chat = self.chat
        await self.do(lambda _: chat.stage_block(block.code, block.info, name_of(chat, block.uri)))

    def typed(self, line: ChatLine) -> None:
        def prefill() -> None:
            with suppress(OnyxError):
                self.open()
                self.chat.prefill(line.text, focus_of(self.chat, line.attachments or ()))

        self._start(in_thread(prefill))

    def steer(self, steering: Steering) -> None:
        """If the turn has just ended, it is the next question."""
        if conversation := self._steered:
            conversation.steering.append(steering.text)
        else:
            self._send_later(steering.text)

    async def history(self) -> list[Said]:
        return await self._worker.run(self._history)

    async def do(self, work: Work, typed: str | None = None) -> None:
        """If the work fails before the session holds what was `typed`, the client gets it back."""
        self._unfinished.append(view := view_for(self._screen))
        progress, is_whole = _Progress(), False
        done = self._worker.run(lambda: self._do(work, view, progress))
        try:
            await asyncio.shield(done)
            view.cancellation.check()  # A reply that is stopped ends without an error.
            is_whole = True
        except asyncio.CancelledError:
            view.cancellation.cancel()
            if progress.conversation:  # It has begun, and the state is final only when it ends.
                await self._ending(done)
            done.cancel()
            raise
        except Cancelled:
            view.draw(stopped := events.Notice("Stopped."))
            self.state.saw(stopped, in_turn=False)
        except (Exception, SystemExit) as error:
            raise failure(error) from None
        finally:
            self._unfinished.remove(view)
            late = progress.late()
            if is_whole:
                for text in late:
                    self._send_later(text)
            else:  # Before the state, which tells the client that nothing is queued any more.
                self._give_back([*([typed] if typed and not progress.is_saved else []), *late])
            await in_thread(self.state.ended)

    def stop(self) -> None:
        for view in list(self._unfinished):
            view.cancellation.cancel()

    def pending(self) -> list[Change]:
        with suppress(OnyxError):  # AI is off, or there is no onyx-chat.
            return self.chat.changes.list()
        return []

    async def _ending(self, done: asyncio.Future[None]) -> None:
        """Work that ignores its cancellation must not keep the process alive without its editor."""
        outcome: asyncio.Future[Any] = asyncio.gather(done, return_exceptions=True)
        await asyncio.wait([outcome, self._screen.client.gone], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([outcome], timeout=_SECONDS_TO_WIND_UP)

    def _send_later(self, text: str) -> None:
        async def send() -> None:
            try:
                await self.do(
                    lambda view: self.chat.send(text, cancellation=view.cancellation), text
                )
            except JsonRpcException as error:  # No request waits for it.
                view_for(self._screen).draw(events.Notice(error.message))

        self._start(send())

    def _start(self, work: Awaitable[None]) -> None:
        self._late.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._late.discard)

    def _give_back(self, texts: Sequence[str]) -> None:
        if texts and self._screen.client.wants("panel"):
            self._screen.client.tell("onyx/didNotSend", {"text": "\n".join(texts)})

    def _draw(self, event: events.Event) -> bool | str | None:
        if not (view := self._view):
            if isinstance(event, events.Notice):
                EditorHost(self._screen).notify(event.text)
            return None
        self.state.saw(event, in_turn=bool(self._steered))
        if isinstance(event, events.TurnStarted | events.TurnEnded):
            is_start = isinstance(event, events.TurnStarted)
            self._steered = self.chat.conversation if is_start else None
        return view.draw(event)

    def _do(self, work: Work, view: View, progress: "_Progress") -> None:
        view.cancellation.check()
        self.open()
        self.state.began()
        self._view, self._buffers.work.cancellation = view, view.cancellation
        progress.conversation = conversation = self.chat.conversation
        turns, before = set(self.state.outline().turns), self._diff()
        try:
            work(view)
            if (after := self._diff()) != before:
                view.output("changes", after, "diff")
        finally:
            self._view = self._focus = None
            is_same = self.chat.conversation is conversation
            progress.is_saved = is_same and not turns.issuperset(self.state.outline().turns)

    def _diff(self) -> str:
        client = self._screen.client
        is_wanted = client.wants("chat") and not client.wants("panel")
        return "".join(change.diff() for change in self.pending()) if is_wanted else ""

    def _history(self) -> list[Said]:
        self.open()
        said = [
            Said("question" if message.role == "user" else "reply", printable(message.text))
            for message in (self.chat.conversation.transcript() if self.chat.is_enabled else ())
            if not (message.tool_calls or message.answers)
        ]
        return [*said, *([Said("changes", printable(diff))] if (diff := self._diff()) else [])]


class _Progress:
    """How far one command has come."""

    conversation: Conversation | None = None
    is_saved = False
    """The session has gained a turn."""

    def late(self) -> list[str]:
        """Takes the steering that came after the turn's last step."""
        if not self.conversation:
            return []
        waiting = self.conversation.steering
        return [waiting.popleft() for _ in range(len(waiting))]


def _flattened(commands: Mapping[str, click.Command]) -> Iterator[tuple[str, ...]]:
    """The words of each command and subcommand."""
    for name, command in commands.items():
        yield (name,)
        if isinstance(command, click.Group):
            yield from ((name, *words) for words in _flattened(command.commands))
