"""Sorts a reply's tokens into text and calls, and says which token may come next."""

import codecs
from collections.abc import Iterator
from typing import TYPE_CHECKING

from onyx_models._engine.calling.formats import CallFormat, Json
from onyx_models._engine.calling.grammar import captured_call
from onyx_models._engine.calling.matching import Matchers
from onyx_models._engine.calling.schemas import fault_in
from onyx_models._engine.messages import EngineError

if TYPE_CHECKING:
    from llguidance import LLMatcher

_NO_CALLS = CallFormat("", "", "", "")


class Reply:
    """Its methods yield the worker's messages: `{"text": ...}` and `{"call": ...}`."""

    def __init__(self, matchers: Matchers, tools: list[Json]) -> None:
        self.reason = "stop"
        self.finished = False
        """Whether the format leaves nothing more to write."""
        self._matchers = matchers
        self._form = form = (matchers.form if tools else None) or _NO_CALLS
        self._tools = [tool["function"] for tool in tools]
        self._matcher: LLMatcher | None = None
        if form.answer:
            self._matcher = matchers.begin(self._tools)
        self._trigger = b"" if form.answer else form.trigger.encode()
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._said = bytearray()
        self._held = b""
        self._after_mark = False

    @property
    def constrained(self) -> bool:
        return self._matcher is not None

    def allows(self, token: int) -> bool:
        return self._matcher is None or self._matcher.validate_tokens([token]) == 1

    def allowed(self) -> bytes:
        """A byte for each token of the vocabulary, which is zero if it may not come next."""
        assert self._matcher
        mask = self._matcher.compute_logit_bias()
        _check(self._matcher)
        return mask

    def take(self, token: int) -> Iterator[Json]:
        vocabulary = self._matchers.vocabulary
        if self._matcher:
            self._matcher.consume_token(token)
            _check(self._matcher)
            if self._matcher.is_accepting():
                yield from self._close(self._matcher)
        elif token == vocabulary.controls.get(self._form.trigger) and self._may_call():
            self._matcher = self._matchers.begin(self._tools)
        else:
            yield from self._watch(self._held + vocabulary.decode(token))

    def end(self) -> Iterator[Json]:
        """A call that was cut short is dropped."""
        yield from self._say(self._held)

    def _watch(self, text: bytes) -> Iterator[Json]:
        """Pass text on, but for an end that may be the start of the trigger."""
        self._held = b""
        if self._may_call():
            before, trigger, after = text.partition(self._trigger)
            if trigger and (matcher := self._matchers.begin(self._tools, after)):
                self._matcher, text = matcher, before
            else:
                starts = (self._trigger[:n] for n in range(len(self._trigger) - 1, 0, -1))
                self._held = next(filter(text.endswith, starts), b"")
        yield from self._say(text.removesuffix(self._held))

    def _may_call(self) -> bool:
        if not self._trigger or (self._form.only_at_start and self._said.strip()):
            return False
        return self._said.rfind(b"<think>") <= self._said.rfind(b"</think>")

    def _say(self, data: bytes) -> Iterator[Json]:
        self._said += data
        text = self._decoder.decode(data)
        if text := text.lstrip() if self._after_mark else text:
            self._after_mark = False
            yield {"text": text}

    def _close(self, matcher: "LLMatcher") -> Iterator[Json]:
        self._matcher, self._after_mark = None, True
        if not (call := captured_call(dict(matcher.get_captures()), self._tools)):
            return
        tool, arguments = call
        self.finished = bool(self._form.answer)
        if fault := fault_in(arguments, tool["parameters"]):
            yield {"text": f"(A call to {tool['name']} broke its schema, and was dropped. {fault})"}
        else:
            self.reason = "tool_calls"
            yield {"call": {"name": tool["name"], "arguments": arguments}}


def _check(matcher: "LLMatcher") -> None:
    if matcher.is_error():
        raise EngineError(f"a tool's schema is too complex to follow: {matcher.get_error()[:300]}")
