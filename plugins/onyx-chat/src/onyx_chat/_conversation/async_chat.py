"""A chat for asyncio programs."""

import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress

from onyx_chat import events
from onyx_chat._conversation.chat import Chat
from onyx_chat._conversation.conversation import Conversation
from onyx_kernel import Cancellation, Context, Onyx, in_thread

_POLL_SECONDS = 0.05


class AsyncChat:
    """A `Chat` for asyncio. Cancelling a task stops its turn. Calls on one chat take turns.

    `on_question` is an async function that answers each `Question` and `Approval`, as the listener
    of a `Chat` would. Without it, the answer is no.
    """

    def __init__(
        self,
        onyx: Onyx,
        conversation: Conversation | None = None,
        *,
        on_question: Callable[[events.Event], Awaitable[bool | str | None]] | None = None,
    ) -> None:
        self._host, self._on_question = onyx.host, on_question
        self._running = threading.Lock()
        self._listener: events.Listener | None = None
        self.chat = Chat(onyx, conversation, on_event=self._hear)
        """For all else, such as `chat.changes` and `chat.steer`."""

    async def send(self, line: str, attachments: Sequence[Context] = ()) -> events.Answer | None:
        """Ask a question or run a `/command`. Returns the last answer, if a model gave one.

        Notices and the output of commands go to `onyx.host`.
        """
        answer = None
        async with aclosing(self.stream(line, attachments)) as happened:
            async for event in happened:
                if isinstance(event, events.TurnEnded):
                    answer = event.answer
                else:
                    self._tell_host(event)
        return answer

    async def stream(
        self, line: str, attachments: Sequence[Context] = ()
    ) -> AsyncGenerator[events.Event, None]:
        """Like `send`, but yields each event as it happens, except for the questions."""
        import asyncio
        from concurrent.futures import CancelledError

        loop, cancellation = asyncio.get_running_loop(), Cancellation()

        def work(emit: Callable[[events.Event], None]) -> None:
            def listener(event: events.Event) -> bool | str | None:
                if not isinstance(event, events.Question | events.Approval):
                    emit(event)
                    return None
                cancellation.check()
                pending = asyncio.run_coroutine_threadsafe(self._answer(event), loop)
                with cancellation.interrupting(pending.cancel), suppress(CancelledError):
                    return pending.result()
                cancellation.check()
                return None

            while not self._running.acquire(timeout=_POLL_SECONDS):
                cancellation.check()
            try:
                self._listener = listener
                self.chat.send(line, attachments, cancellation=cancellation)
            finally:
                self._listener = None
                self._running.release()

        async with aclosing(in_thread(work, cancellation)) as happened:
            async for event in happened:
                yield event

    async def _answer(self, question: events.Event) -> bool | str | None:
        return await self._on_question(question) if self._on_question else None

    def _hear(self, event: events.Event) -> bool | str | None:
        if listener := self._listener:
            return listener(event)
        self._tell_host(event)
        return None

    def _tell_host(self, event: events.Event) -> None:
        if isinstance(event, events.Notice):
            self._host.notify(event.text)
        elif isinstance(event, events.Result):
            self._host.show(event.text, event.syntax)
