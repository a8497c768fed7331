"""The editor at the other end, as the threads of one session speak to it."""

import asyncio
from collections.abc import Coroutine, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, TypeVar

from acp import Client, RequestError, schema
from attrs import frozen

from onyx_kernel import Cancellation, Cancelled, OnyxError

FILE_SECONDS = 10

T = TypeVar("T")


@frozen
class Editor:
    """Every method blocks, so none may be called on the loop's own thread."""

    client: Client
    loop: asyncio.AbstractEventLoop
    files: schema.FileSystemCapabilities
    session: str = ""

    def tell(self, update: Any) -> None:
        with suppress(Cancelled):
            self._wait(self._start(self.client.session_update(self.session, update)))

    def ask(
        self,
        about: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        cancellation: Cancellation,
    ) -> str | None:
        """The id of the chosen option. `None` if the editor could not ask, or chose none."""
        cancellation.check()
        request = self.client.request_permission(self.session, tool_call=about, options=options)
        answer = self._start(request)
        try:
            with cancellation.interrupting(answer.cancel):
                outcome = self._wait(answer).outcome
        except (RequestError, ValueError):
            return None
        if not isinstance(outcome, schema.AllowedOutcome):
            cancellation.cancel()  # This answer may overtake the editor's `session/cancel`.
            raise Cancelled("Cancelled.")
        return outcome.option_id

    def read(self, path: str) -> str | None:
        """`None` if the editor does not have the file."""
        return self._wait(self._start(self._text_of(path)), FILE_SECONDS)

    def read_all(self, paths: Sequence[str]) -> list[str | None]:
        """As `read`, but no request waits for the answer to another."""

        async def texts() -> list[str | None]:
            waiting = tasks = {path: asyncio.create_task(self._text_of(path)) for path in paths}
            try:
                while waiting := {path: t for path, t in waiting.items() if not t.done()}:
                    if not (await asyncio.wait(waiting.values(), timeout=FILE_SECONDS))[0]:
                        raise TimeoutError
                return await asyncio.gather(*tasks.values())
            finally:
                for task in waiting.values():
                    task.cancel()

        return self._wait(self._start(texts()))

    def write(self, path: str, text: str) -> None:
        request = self.client.write_text_file(session_id=self.session, path=path, content=text)
        try:
            self._wait(self._start(request), FILE_SECONDS)
        except (RequestError, ValueError) as error:
            raise OnyxError(f"The editor could not write {path}: {error}") from None

    async def _text_of(self, path: str) -> str | None:
        try:
            return (await self.client.read_text_file(session_id=self.session, path=path)).content
        except (RequestError, ValueError):
            return None

    def _start(self, request: Coroutine[Any, Any, T]) -> Future[T]:
        if self.loop.is_closed():
            request.close()
            raise Cancelled("The editor has gone.")
        return asyncio.run_coroutine_threadsafe(request, self.loop)

    def _wait(self, answer: Future[T], seconds: float | None = None) -> T:
        try:
            return answer.result(seconds)
        except (CancelledError, ConnectionError):
            raise Cancelled("Cancelled.") from None
        finally:
            answer.cancel()
