"""The door to models."""

from __future__ import annotations

import re
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from attrs import evolve, fields

from onyx_kernel import _offers
from onyx_kernel._doors.budget import fit
from onyx_kernel._doors.filters import filtered
from onyx_kernel._doors.stream import Stream
from onyx_kernel._doors.verdicts import answers, enforce
from onyx_kernel._errors import OnyxError, Refused
from onyx_kernel._excerpt import traced
from onyx_kernel._isolation import call_isolated
from onyx_kernel._prompt import Message, Prompt, Purpose
from onyx_kernel._settings.setting import BACKEND
from onyx_kernel._text import plain
from onyx_kernel._tool import ToolCall
from onyx_kernel._verdict import Verdict
from onyx_kernel.contracts import Backend, BackendOffer, Finish, Reasoning, Retraction

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence

    from onyx_kernel._onyx import Onyx
    from onyx_kernel._prompt import Request
    from onyx_kernel._reports import Completion
    from onyx_kernel._turn import Turn

# For each Onyx, by its settings, which its views share: the models whose latest reply began
# inside reasoning, or did not.
_lacked_start: WeakKeyDictionary[object, dict[str, bool]] = WeakKeyDictionary()


def open_backend(onyx: Onyx, turn: Turn) -> Backend:
    offer = ranked_offers(onyx)[0]
    backend = offer.open(turn)
    if not offer.takes_model_name and turn.model_name not in ("", backend.model.name):
        raise OnyxError(
            f"The backend {offer.name} has only the model {backend.model.name}, not"
            f" {turn.model_name}."
        )
    return backend


def ranked_offers(onyx: Onyx) -> list[BackendOffer]:
    """At least one, the preferred first."""
    offers = _offers.gather(onyx, "register_backends", BackendOffer)
    if (wanted := onyx.settings[BACKEND]) != "auto":
        if not (offers := [offer for offer in offers if offer.name == wanted]):
            raise OnyxError(f"No plugin offers the backend {wanted}, which {BACKEND.key} names.")
    elif not offers:
        missing = _offers.missing_owner(onyx, "setting", url := "onyxcode.ai.external.url")
        first = f"`onyx plugins install {missing}` and " if missing else ""
        raise OnyxError(
            "There is no model to ask. For the local engine, run"
            " `onyx plugins install onyx-models`. For a server such as Ollama, run"
            f" {first}`onyx config set {url} URL`."
        )
    return sorted(offers, key=lambda offer: offer.fallback)


def gathered(onyx: Onyx, draft: Prompt) -> Prompt:
    """A copy that `on_prompt` has seen, once."""
    prompt = draft.copy() if draft.is_gathered or draft.steps else _edited(onyx, draft)
    prompt.is_gathered = True
    return prompt


def prepare(onyx: Onyx, draft: Prompt) -> tuple[Request, Backend]:
    prompt = gathered(onyx, draft)
    prompt.history = [evolve(m, reasoning="") if m.reasoning else m for m in prompt.history]
    if prompt.purpose is not Purpose.TURN and prompt.sampling.reasoning is None:
        prompt.sampling = evolve(prompt.sampling, reasoning=False)
    if prompt.sampling.schema is not None:
        _ask_for_json(prompt, prompt.sampling.schema)
    prompt.rewrite(plain)
    enforce(answers(onyx, "guard_prompt", (Verdict,), prompt=prompt), prompt.turn.host)
    prompt.turn.cancellation.check()
    backend = open_backend(onyx, prompt.turn)
    return fit(prompt, backend.model.window, backend.count_tokens), backend


def prefill(onyx: Onyx, draft: Prompt) -> None:
    request, backend = prepare(onyx, evolve(draft, is_preview=True))
    request.prompt.sampling = evolve(request.prompt.sampling, max_tokens=0)
    for _ in backend.stream(request):
        pass


def _ask_for_json(prompt: Prompt, schema: Mapping[str, Any]) -> None:
    from onyx_kernel._doors.schema import instruction

    wanted = instruction(schema)
    prompt.question = prompt.question.removesuffix(wanted) + wanted
    prompt.tools, prompt.sampling = [], evolve(prompt.sampling, reasoning=False, choices=())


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
    call_isolated(onyx, "on_prompt", {"prompt": prompt}, lambda plugin: _attempt(prompt))
    return prompt.copy()


@contextmanager
def _attempt(prompt: Prompt) -> Iterator[None]:
    """One plugin's edits. They are undone if it fails, and its context is traced to its reads."""
    before, reads = prompt.copy(), dict[str, str]()
    prompt.turn = evolve(before.turn, workspace=before.turn.workspace.watched(reads.__setitem__))
    try:
        yield
        prompt.turn = before.turn
        if not any(c.excerpts for c in prompt.context if c not in before.context):
            prompt.context = [
                c if c in before.context else evolve(c, excerpts=traced(c.text, reads))
                for c in prompt.context
            ]
        prompt.copy()  # Copying validates, so a malformed edit is undone too.
    except BaseException:
        for part in fields(Prompt):
            setattr(prompt, part.name, getattr(before, part.name))
        raise


class Reply(Stream):
    """A model's answer. Iterate over it for the text as it arrives, or `read()` it whole.

    The text is the answer alone, but see `Retraction`. Reasoning goes to the turn's host. Tool
    calls are in the `Completion`, including those that the model wrote as text.

    The model starts at the first iteration. Use `with` if you may stop early: leaving the block
    cancels the request.
    """

    def __init__(self, onyx: Onyx, request: Request, backend: Backend) -> None:
        from onyx_kernel.replies import ReasoningFormat, reply_formats
        from onyx_kernel.replies._parser import Parser

        formats, name = reply_formats(onyx), backend.model.name
        self._lacked_start = _lacked_start.setdefault(onyx.settings, {})
        usually = request.prompt.sampling.reasoning is not False and any(
            re.search(form.opened_for, name, re.IGNORECASE)
            for form in formats
            if isinstance(form, ReasoningFormat) and form.opened_for
        )
        in_doubt = self._lacked_start.get(name, usually)
        self._parser = Parser(formats, request.prompt.tools, in_doubt=in_doubt)
        self._calls: list[ToolCall] = []
        self._raw: list[str] = []
        self._changed: list[str] | None = None
        """The pieces so far, if they are not the parser's."""
        super().__init__(onyx, request, backend.model, lambda: backend.stream(request))

    def _delivered(self, pieces: Iterator[str]) -> Iterator[str]:
        prompt = self.request.prompt
        is_prose = prompt.purpose is Purpose.TURN and not prompt.sampling.choices
        if prompt.sampling.schema is not None:
            pieces = self._json(prompt.sampling.schema, pieces)
        elif is_prose and self._onyx._plugins.implementations("filter_reply"):
            pieces = filtered(self._onyx, self.request, pieces)
        else:
            return pieces
        return self._kept(pieces)

    def _kept(self, pieces: Iterator[str]) -> Iterator[str]:
        self._changed = []
        for piece in pieces:
            if isinstance(piece, Retraction):
                self._changed.clear()
            self._changed.append(piece)
            yield piece

    def _json(self, schema: Mapping[str, Any], pieces: Iterator[str]) -> Iterator[str]:
        from onyx_kernel._doors.schema import matching

        for _ in pieces:
            pass
        if self._finish.reason == "length":
            raise OnyxError("The reply reached its length limit before its JSON was complete.")
        yield matching(schema, "".join(self._raw), self._parser.answer)

    def _take(self, item: str | Reasoning | ToolCall | Finish) -> Iterable[str]:
        if isinstance(item, str):
            self._raw.append(item)
        if isinstance(item, ToolCall):
            self._calls.append(item)
            return
        prompt = self.request.prompt
        pieces = self._rest(item.reason) if isinstance(item, Finish) else self._parser.feed(item)
        for piece in pieces:
            if isinstance(piece, str):
                yield piece
            elif prompt.purpose is Purpose.TURN:
                prompt.turn.host.reasoning(piece.text)

    def _rest(self, reason: str) -> list[str | Reasoning]:
        cut = reason not in ("stop", "tool_calls")
        return self._parser.end(cut=cut, has_calls=bool(self._calls))

    def _filled(self, completion: Completion) -> Completion:
        parser, reason = self._parser, completion.finish_reason
        self._rest(reason)
        calls = parser.all_calls(self._calls)
        if reason in ("stop", "tool_calls"):
            reason = "tool_calls" if calls else reason
            if parser.lacked_start or self.request.prompt.sampling.reasoning is not False:
                self._lacked_start[completion.model] = parser.lacked_start
        return evolve(
            completion,
            text=parser.answer if self._changed is None else "".join(self._changed),
            reasoning=parser.reasoning,
            tool_calls=tuple(calls),
            finish_reason=reason,
        )
