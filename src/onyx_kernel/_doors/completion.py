"""The door to models, for raw prompts."""

from __future__ import annotations

from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING

from attrs import evolve

from onyx_kernel._doors.generation import ranked_offers
from onyx_kernel._doors.stream import Stream
from onyx_kernel._doors.verdicts import answers
from onyx_kernel._errors import NoModel, Refused
from onyx_kernel._prompt import Message, Prompt, Purpose, Request, Usage
from onyx_kernel._text import plain
from onyx_kernel._verdict import Verdict
from onyx_kernel.contracts import Finish

if TYPE_CHECKING:
    from collections.abc import Generator, Iterable, Sequence

    from onyx_kernel._onyx import Onyx
    from onyx_kernel._raw_prompt import Control, RawPrompt, Role
    from onyx_kernel._reports import Completion
    from onyx_kernel._tool import ToolCall
    from onyx_kernel._turn import Turn
    from onyx_kernel.contracts import Model, RawBackend, Reasoning


def open_backend(onyx: Onyx, turn: Turn, role: Role) -> RawBackend:
    """The model that is named for `role`. Completion makes do with the chat model."""
    first, *_ = offers = ranked_offers(onyx)
    for offer in offers:
        if offer.open_raw and (backend := offer.open_raw(turn, role)):
            return backend
    if role == "completion" and first.open_raw and (backend := first.open_raw(turn, "chat")):
        return backend
    raise NoModel(f"No model is set for the role {role}. Name one in onyxcode.ai.{role}Model.")


def known_model(onyx: Onyx, role: Role) -> Model | None:
    """Chooses as `open_backend` does."""
    first, *_ = offers = ranked_offers(onyx)
    for offer in (offer for offer in offers if offer.open_raw):
        if offer.describe is None:
            return None
        if model := offer.describe(role):
            return model
    return first.describe("chat") if role == "completion" and first.describe else None


def begin(onyx: Onyx, draft: RawPrompt) -> RawReply:
    prompt = _guarded(onyx, draft)
    prompt.turn.cancellation.check()
    return RawReply(onyx, prompt, open_backend(onyx, prompt.turn, prompt.role))


def _guarded(onyx: Onyx, draft: RawPrompt) -> RawPrompt:
    parts = _joined(draft.parts)
    texts = [*(part for part in parts if isinstance(part, str)), draft.expected]
    said = [Message("user", plain(text)) for text in texts]
    shown = Prompt("", draft.turn, purpose=Purpose.SUGGESTION, history=said)
    for verdict in answers(onyx, "guard_prompt", (Verdict,), prompt=shown):
        if verdict.decision != "allow":
            raise Refused(verdict.reason)
    if len(shown.history) != len(texts):
        raise Refused("A guard removed some of the text.")
    edited = (message.text for message in shown.history)
    parts = [next(edited) if isinstance(part, str) else part for part in parts]
    return evolve(draft, parts=tuple(parts), expected=next(edited))


def _joined(parts: Iterable[str | Control]) -> list[str | Control]:
    """Guards must see a run of strings as the model will: as one text."""
    joined: list[str | Control] = []
    for is_text, run in groupby(filter(None, parts), key=lambda part: isinstance(part, str)):
        members = list(run)
        joined += ["".join(map(str, members))] if is_text else members
    return joined


def _until(
    stops: Sequence[str], items: Generator[str | Finish, None, None]
) -> Generator[str | Finish, None, None]:
    """Text that may be the start of a stop is held back until that is settled."""
    held = ""
    with closing(items):
        for item in items:
            if isinstance(item, Finish):
                yield from (held, item)
                return
            text = held + item
            if found := [text.index(stop) for stop in stops if stop and stop in text]:
                yield text[: min(found)]
                # A backend that has seen the stop too ends here, and tells its counts.
                last = next(items, None)
                yield evolve(last, reason="stop") if isinstance(last, Finish) else Finish("stop")
                return
            starts = (stop[:length] for stop in stops for length in range(1, len(stop)))
            held = max(filter(text.endswith, starts), key=len, default="")
            yield text.removesuffix(held)


class RawReply(Stream):
    """The text that continues a raw prompt. Use it as you would a `Reply`."""

    def __init__(self, onyx: Onyx, prompt: RawPrompt, backend: RawBackend) -> None:
        self.prompt = prompt
        """As it was sent."""
        self._text: list[str] = []
        super().__init__(
            onyx,
            _as_request(prompt),
            backend.model,
            lambda: _until(prompt.stop, backend.complete(prompt)),
        )

    def stop(self) -> None:
        """Like `close`, for a reader that has all it wants: the reply counts as finished."""
        if self._finish.reason == "cancelled" and not self._cancellation.cancelled:
            self._finish = Finish("stop")
        self.close()

    def _take(self, item: str | Reasoning | ToolCall | Finish) -> Iterable[str]:
        if item and isinstance(item, str):
            self._text.append(item)
            yield item

    def _filled(self, completion: Completion) -> Completion:
        role, is_warming = self.prompt.role, not self.prompt.max_tokens
        filled = evolve(completion, text="".join(self._text), role=role)
        return evolve(filled, is_warming=is_warming, is_draft=self.prompt.is_draft)


def _as_request(prompt: RawPrompt) -> Request:
    """As `on_completion` sees it: the whole text is the question."""
    text = "".join(part if isinstance(part, str) else part.spelling for part in prompt.parts)
    tokens = sum(len(part) // 3 if isinstance(part, str) else 1 for part in prompt.parts)
    question = Message("user", text)
    return Request(
        prompt=Prompt(text, prompt.turn, purpose=Purpose.SUGGESTION),
        messages=(question,),
        question=question,
        usage=(Usage("question", tokens),),
    )
