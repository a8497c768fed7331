"""The door to models."""

from __future__ import annotations

import time
from contextlib import closing
from typing import TYPE_CHECKING, Self

from onyx_kernel._acting import scoped_steps
from onyx_kernel._doors.budget import fit
from onyx_kernel._doors.deciding import answers, enforce
from onyx_kernel._errors import Cancelled, OnyxError, Refused
from onyx_kernel._prompt import Message, Prompt, Purpose
from onyx_kernel._reports import Completion, Event
from onyx_kernel._settings.setting import BACKEND
from onyx_kernel._tool import ToolCall
from onyx_kernel._verdict import Verdict
from onyx_kernel.contracts import Backend, BackendOffer, Finish

if TYPE_CHECKING:
    from collections.abc import Generator, Iterator, Sequence

    from onyx_kernel._onyx import Onyx
    from onyx_kernel._prompt import Request
    from onyx_kernel._turn import Turn


def open_backend(onyx: Onyx, turn: Turn) -> Backend:
    offers = onyx._gather("register_backends", BackendOffer)
    if (wanted := onyx.settings[BACKEND]) != "auto":
        if not (offers := [offer for offer in offers if offer.name == wanted]):
            raise OnyxError(f"No plugin offers the backend {wanted}, which {BACKEND.key} names.")
    elif not offers:
        raise OnyxError(
            "There is no model to ask. Install onyx-models for the local engine, or install"
            " onyx-external and set onyxcode.ai.external.url."
        )
    return min(offers, key=lambda offer: offer.fallback).open(turn)


def prepare(onyx: Onyx, draft: Prompt) -> tuple[Request, Backend]:
    prompt = draft.copy() if draft.steps else _edited(onyx, draft)
    prompt.rewrite(_plain)
    enforce(answers(onyx, "guard_prompt", (Verdict,), prompt=prompt), prompt.turn.host)
    prompt.turn.cancellation.check()
    backend = open_backend(onyx, prompt.turn)
    return fit(prompt, backend.model.window, backend.count_tokens), backend


def redacted(onyx: Onyx, texts: Sequence[str], turn: Turn) -> list[str]:
    said = [Message("user", text) for text in texts]
    prompt = Prompt("", turn, purpose=Purpose.DRAFT, history=said, is_preview=True)
    verdicts = answers(onyx, "guard_prompt", (Verdict,), prompt=prompt)
    enforce((verdict for verdict in verdicts if verdict.decision == "deny"), turn.host)
    if len(prompt.history) != len(texts):
        raise Refused("A guard removed some of the text.")
    return [message.text for message in prompt.history]


def _edited(onyx: Onyx, draft: Prompt) -> Prompt:
    prompt = draft.copy()
    for plugin, call in onyx._plugins.implementations("on_prompt"):
        with onyx._isolating(plugin, "on_prompt"):
            attempt = prompt.copy()
            call(onyx=onyx, prompt=attempt)
            prompt = attempt.copy()  # Copying validates, so a malformed edit is undone too.
    return prompt


def _plain(text: str) -> str:
    """Text as a model should read it: valid Unicode, one kind of line end, no byte-order mark."""
    return text.encode(errors="replace").decode("utf-8-sig").replace("\r\n", "\n")


class Reply:
    """A model's answer. Iterate over it for the text as it arrives, or `read()` it whole.

    The model starts on the first iteration. Use `with` if you may stop early: leaving the block
    cancels what is left.
    """

    def __init__(self, onyx: Onyx, request: Request, backend: Backend) -> None:
        self.request = request
        self._onyx = onyx
        self._backend = backend
        self._text: list[str] = []
        self._calls: list[ToolCall] = []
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
        return self._end(Finish("cancelled"))

    def close(self) -> None:
        self._pieces.close()
        self._end(Finish("cancelled"))

    def _stream(self) -> Generator[str, None, None]:
        cancellation = self.request.prompt.turn.cancellation
        finish = Finish("cancelled")
        try:
            finish = yield from self._from_backend()
        except Exception as error:
            # Cancelling breaks a backend's blocked read, which then fails in some way of its own.
            if not cancellation.cancelled and not isinstance(error, Cancelled):
                finish = Finish("error")
                raise
        finally:
            self._end(finish)

    def _from_backend(self) -> Generator[str, None, Finish]:
        self._onyx._check_ai_on()
        self.request.prompt.turn.cancellation.check()
        with closing(self._backend.stream(self.request)) as stream:
            for item in stream:
                self.request.prompt.turn.cancellation.check()
                if isinstance(item, Finish):
                    return item
                if isinstance(item, ToolCall):
                    self._calls.append(item)
                elif item:
                    self._text.append(item)
                    yield item
        raise OnyxError(f"The reply from {self._backend.model.name} ended before it was complete.")

    def _end(self, finish: Finish) -> Completion:
        if self._completion:
            return self._completion
        self._onyx._replies.discard(self)
        model, text = self._backend.model, "".join(self._text)
        self._completion = completion = Completion(
            text=text,
            model=model.name,
            finish_reason=finish.reason,
            tokens_in=finish.tokens_in or sum(part.tokens for part in self.request.usage),
            tokens_out=len(self._text) if finish.tokens_out is None else finish.tokens_out,
            tokens_cached=finish.tokens_cached,
            tool_calls=tuple(self._calls),
        )
        self._onyx.collect("on_completion", request=self.request, completion=completion)
        self._onyx.emit(
            Event(
                "chat",
                model=model.name,
                outcome=finish.reason,
                tokens_in=completion.tokens_in,
                tokens_out=completion.tokens_out,
                latency_ms=round((time.monotonic() - self._started) * 1000),
                net=model.remote,
            )
        )
        return completion
