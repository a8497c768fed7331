"""The editor as a `Host`: its messages, its questions and its progress bars."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from attrs import define, field
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from onyx_editor._lsp.wire import Client
from onyx_kernel import Cancellation, Cancelled, Host, OnyxError, ToolCall, printable

_PROGRESS_SECONDS = 0.3
_LONGEST_MESSAGE = 200
_SUFFIXES = {"markdown": ".md", "diff": ".diff", "json": ".json"}
_NO, _YES, _ONCE = "No", "Yes", "Yes, this once"


@define
class Screen:
    """What all hosts of one editor share."""

    client: Client
    stoppable: dict[int | str, Callable[[], None]] = field(factory=dict)
    """For each progress bar, what its Cancel button does."""
    _results: tempfile.TemporaryDirectory[str] | None = None

    def new_file(self, suffix: str) -> Path:
        """In a private folder, which lasts as long as the server."""
        self._results = self._results or tempfile.TemporaryDirectory(prefix="onyx-")
        return Path(self._results.name, f"onyx-{os.urandom(3).hex()}{suffix}")

    def close(self) -> None:
        if self._results:
            self._results.cleanup()


class EditorHost(Host):
    def __init__(self, screen: Screen, *, can_stop: bool = False) -> None:
        self._screen, self._client = screen, screen.client
        self.cancellation = Cancellation()
        """Ends a wait for the user's answer. With `can_stop`, a bar's Cancel button raises it."""
        self._stop = self.cancellation.cancel if can_stop else None

    def confirm(self, question: str) -> bool:
        return self.choose(question, [_NO, _YES]) == _YES

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        titled = {printable(option): option for option in options}
        actions = [types.MessageActionItem(title) for title in titled]
        params = types.ShowMessageRequestParams(
            types.MessageType.Info, printable(question), actions
        )
        answer = self._ask(types.WINDOW_SHOW_MESSAGE_REQUEST, params)
        # No answer would mean that nobody is there, and a command may then go ahead.
        if answer is None and _NO not in options and self._stop:
            self._stop()
            raise Cancelled("Cancelled.")
        return titled.get(getattr(answer, "title", ""), _NO if _NO in options else None)

    def approve(self, call: ToolCall, question: str, always: Sequence[str]) -> bool | str:
        chosen = self.choose(question, [_NO, _ONCE, *always])
        return str(chosen) if chosen in always else chosen == _ONCE

    def notify(self, message: str, level: types.MessageType = types.MessageType.Info) -> None:
        params = types.ShowMessageParams(level, printable(message))
        self._client.tell(types.WINDOW_SHOW_MESSAGE, params)

    def show(self, text: str, syntax: str | None = None) -> None:
        is_short = len(text) <= _LONGEST_MESSAGE and "\n" not in text.strip()
        if text.strip() and (is_short or not self._open(text, syntax)):
            self.notify(text.strip())

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        bar = _Bar(printable(label))
        if self._client.can("window", "work_done_progress"):
            with suppress(RuntimeError):  # The loop has closed.
                asyncio.run_coroutine_threadsafe(self._draw(bar), self._client.loop)
        try:
            yield bar.report
        finally:
            bar.is_done = True

    def _open(self, text: str, syntax: str | None) -> bool:
        # Helix can, and does not say so.
        if not (
            self._client.can("window", "show_document", "support") or self._client.name == "helix"
        ):
            return False
        file = self._screen.new_file(_SUFFIXES.get(syntax or "", ".txt"))
        file.write_bytes(printable(text).encode())
        params = types.ShowDocumentParams(file.as_uri(), take_focus=True)
        with suppress(Cancelled):
            return bool(getattr(self._ask(types.WINDOW_SHOW_DOCUMENT, params), "success", False))
        return False

    def _ask(self, method: str, params: object) -> object:
        """False if the editor cannot ask at all."""
        try:
            return self._client.ask(method, params, self.cancellation)
        except Cancelled:
            raise
        except OnyxError:
            return False

    async def _draw(self, bar: "_Bar") -> None:
        """A job that is soon over is never shown."""

        def send(value: object) -> None:
            self._client.tell(types.PROGRESS, types.ProgressParams(token, value))

        await asyncio.sleep(_PROGRESS_SECONDS)
        if bar.is_done:
            return
        token = os.urandom(8).hex()
        try:
            await self._client.server.protocol.send_request_async(
                types.WINDOW_WORK_DONE_PROGRESS_CREATE, types.WorkDoneProgressCreateParams(token)
            )
        except JsonRpcException:
            return
        if self._stop:
            self._screen.stoppable[token] = self._stop
        shown = bar.percentage
        send(types.WorkDoneProgressBegin(bar.label, cancellable=bool(self._stop), percentage=shown))
        while not bar.is_done:
            if bar.percentage != shown:
                send(types.WorkDoneProgressReport(percentage=(shown := bar.percentage)))
            await asyncio.sleep(_PROGRESS_SECONDS)
        send(types.WorkDoneProgressEnd())
        self._screen.stoppable.pop(token, None)


@define
class _Bar:
    label: str
    percentage: int | None = None
    is_done: bool = False

    def report(self, done: int, total: int) -> None:
        self.percentage = max(0, min(100, 100 * done // max(total, 1)))
