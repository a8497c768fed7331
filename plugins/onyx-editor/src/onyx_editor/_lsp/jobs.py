"""Commands that run beside the chat, such as a download or a Keep. A turn does not hold them up."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from onyx_chat import Chat, Conversation, events
from onyx_editor._lsp import review
from onyx_editor._lsp.buffers import Buffers
from onyx_editor._lsp.commands import Commands
from onyx_editor._lsp.host import Screen
from onyx_editor._lsp.protocol import JobLine, JobResult, Output, Settlement
from onyx_editor._lsp.views import PanelView, View
from onyx_editor._lsp.wire import failure
from onyx_editor._lsp.worker import Worker, in_thread
from onyx_kernel import Onyx, OnyxError, printable


class Jobs:
    def __init__(self, onyx: Onyx, screen: Screen, buffers: Buffers, commands: Commands) -> None:
        self._onyx, self._screen, self._buffers, self._commands = onyx, screen, buffers, commands
        self._running: list[View] = []
        self._settling = Worker()

    async def run(self, line: JobLine) -> JobResult:
        def run(chat: Chat, view: View) -> None:
            chat.run(line.words, cancellation=view.cancellation)

        await in_thread(self._commands.open)
        return await self._do(line.job or line.words[0], in_thread, run)

    async def settle(self, asked: Settlement) -> None:
        """In order, since a quick second click must find the first one done."""
        await self._do(asked.action, self._settling.run, lambda chat, _: review.settle(chat, asked))

    def stop(self) -> None:
        for view in list(self._running):
            view.cancellation.cancel()

    async def _do(
        self,
        job: str,
        start: Callable[[Callable[[], None]], asyncio.Future[None]],
        work: Callable[[Chat, View], None],
    ) -> JobResult:
        is_panel = self._screen.client.wants("panel")
        view = PanelView(self._screen, job) if is_panel else View(self._screen)
        record = _Record(view)

        def do() -> None:
            # A chat of its own on the same session, so that its events are told apart.
            conversation = Conversation(self._onyx)
            conversation.id = self._commands.chat.conversation.id
            self._buffers.work.cancellation = view.cancellation
            try:
                work(Chat(self._onyx, conversation, on_event=record, documents=self._buffers), view)
            finally:
                with suppress(OnyxError):
                    self._commands.state.refresh()

        self._running.append(view)
        try:
            await start(do)
            view.cancellation.check()
        except asyncio.CancelledError:
            view.cancellation.cancel()
            raise
        except (Exception, SystemExit) as error:
            raise failure(error, record.result) from None
        finally:
            self._running.remove(view)
        return record.result


class _Record:
    """Keeps what a job says, for its result."""

    def __init__(self, view: View) -> None:
        self.result = JobResult([], [])
        self._view, self._reply = view, list[str]()

    def __call__(self, event: events.Event) -> bool | str | None:
        match event:
            case events.Result(text, syntax):
                self._add(text, syntax)
            case events.Notice(text, is_hint=False):
                self.result.notices.append(printable(text))
            case events.Text(text):
                self._reply.append(text)
            case events.Retracted():
                self._reply.clear()
            case events.ReplyEnded() if self._reply:
                self._add("".join(self._reply), "markdown")
                self._reply.clear()
        needs_the_user = isinstance(event, events.Question | events.Approval | events.Progress)
        return (
            self._view.draw(event) if needs_the_user or isinstance(self._view, PanelView) else None
        )

    def _add(self, text: str, syntax: str | None) -> None:
        self.result.outputs.append(Output(printable(text.replace("\r\n", "\n")), syntax))
