"""A model's text as it arrives, and the report of how it ended."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from contextlib import closing
from typing import TYPE_CHECKING, Self

from attrs import evolve

from onyx_kernel._errors import Cancelled, OnyxError, Refused
from onyx_kernel._reports import Completion, Event
from onyx_kernel._scope import scoped_steps
from onyx_kernel.contracts import Finish, Reasoning

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Iterator

    from onyx_kernel._onyx import Onyx
    from onyx_kernel._prompt import Request
    from onyx_kernel._tool import ToolCall
    from onyx_kernel.contracts import Model

_EVENT_KINDS = {"chat": "chat", "completion": "fim", "nextEdit": "next_edit_pred"}


class Stream(ABC):
    def __init__(
        self,
        onyx: Onyx,
        request: Request,
        model: Model,
        start: Callable[[], Generator[str | Reasoning | ToolCall | Finish, None, None]],
    ) -> None:
        self.request = request
        self._onyx = onyx
        self._cancellation = request.prompt.turn.cancellation
        self._model = model
        self._start = start
        self._was_sent = False
        self._received = 0
        self._finish = Finish("cancelled")
        self._completion: Completion | None = None
        self._started = time.monotonic()
        self._pieces = scoped_steps(onyx, self._stream())
        onyx._replies.add(self)

    def __iter__(self) -> Iterator[str]:
        return self._pieces

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def read(self) -> Completion:
        """Wait for the end, and return the whole reply. After `close`, returns what had come."""
        for _ in self._pieces:
            pass
        return self._end()

    def close(self) -> None:
        """Cancel what is left of the reply."""
        self._pieces.close()
        self._end()

    @abstractmethod
    def _take(self, item: str | Reasoning | ToolCall | Finish) -> Iterable[str]:
        """The text to pass on, now that the backend has given `item`."""

    @abstractmethod
    def _filled(self, completion: Completion) -> Completion:
        """With what the model wrote. Called once, however the reply ended."""

    def _delivered(self, pieces: Iterator[str]) -> Iterator[str]:
        """What the reader gets of the text."""
        return pieces

    def _stream(self) -> Generator[str, None, None]:
        items = self._from_backend()
        try:
            yield from self._delivered(piece for item in items for piece in self._take(item))
        except Exception as error:
            if isinstance(error, Refused) and not (self._received or self._cancellation.cancelled):
                self._was_sent = False
            # Cancelling breaks a backend's blocked read, which then fails in some way of its own.
            is_cancelled = self._cancellation.cancelled or isinstance(error, Cancelled)
            if isinstance(error, Refused) or not is_cancelled:
                self._finish = evolve(self._finish, reason="error")
                raise
        finally:
            items.close()
            self._end()

    def _from_backend(self) -> Generator[str | Reasoning | ToolCall | Finish, None, None]:
        self._onyx._check_ai_on()
        self._cancellation.check()
        self._was_sent = True
        with self._onyx._while_ai_on(self._cancellation), closing(self._start()) as stream:
            for item in stream:
                self._cancellation.check()
                if isinstance(item, Finish):
                    break
                self._received += bool(item.text if isinstance(item, Reasoning) else item)
                yield item
            else:
                raise OnyxError(f"The reply from {self._model.name} ended before it was complete.")
        self._finish = item
        yield item

    def _end(self) -> Completion:
        if self._completion:
            return self._completion
        finish = self._finish
        self._onyx._replies.discard(self)
        estimate = sum(part.tokens for part in self.request.usage)
        counted = Completion(
            text="",
            model=self._model.name,
            finish_reason=finish.reason,
            tokens_in=finish.tokens_in or estimate,
            tokens_out=self._received if finish.tokens_out is None else finish.tokens_out,
            tokens_cached=finish.tokens_cached,
            tool_calls=(),
            latency_ms=round((time.monotonic() - self._started) * 1000),
            remote=self._model.remote,
        )
        if not self._was_sent:
            counted = evolve(counted, tokens_in=0, was_sent=False)
        self._completion = completion = self._filled(counted)
        self._onyx.collect("on_completion", request=self.request, completion=completion)
        if completion.was_sent:
            self._onyx.emit(_event(completion))
        return completion


def _event(completion: Completion) -> Event:
    return Event(
        _EVENT_KINDS[completion.role],
        model=completion.model,
        name="warming" if completion.is_warming else "draft" if completion.is_draft else None,
        outcome=completion.finish_reason,
        tokens_in=completion.tokens_in,
        tokens_out=completion.tokens_out,
        latency_ms=completion.latency_ms,
        net=completion.remote,
    )
