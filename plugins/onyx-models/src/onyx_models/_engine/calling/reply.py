"""Follows a reply's tokens: it starts a call's grammar, and says which token may come next.

All that is written outside a grammar goes to the kernel as text, marks included, for it to read.
"""

import codecs
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from onyx_models._engine.calling.formats import CallFormat, Json
from onyx_models._engine.calling.grammar import captured_call
from onyx_models._engine.calling.matchers import Matchers
from onyx_models._engine.calling.schemas import fault_in, for_reply
from onyx_models._engine.messages import EngineError

if TYPE_CHECKING:
    from llguidance import LLMatcher

_NO_CALLS = CallFormat("", "", "", "")


class Reply:
    """Its methods yield the worker's messages: `{"text": ...}` and `{"call": ...}`.

    `reasoning` maps each mark that starts reasoning to its end. `marks` is a text that holds the
    control tokens which should be spelled out. `opened` is the mark that the prompt ends with.
    """

    def __init__(
        self,
        matchers: Matchers,
        form: CallFormat | None,
        tools: list[Json],
        reasoning: Mapping[str, str] | None = None,
        marks: str = "",
        opened: str = "",
    ) -> None:
        self.reason = "stop"
        self.finished = False
        """Whether the format leaves nothing more to write."""
        self._matchers = matchers
        self._form = (form if tools else None) or _NO_CALLS
        self._tools = [tool["function"] for tool in tools]
        self._trigger = b"" if self._form.answer else self._form.trigger.encode()
        self._reasoning = {start.encode(): end.encode() for start, end in (reasoning or {}).items()}
        self._spelled = matchers.spellings(f"{marks} {self._form.trigger}")
        self._reasoning_end = self._reasoning.get(opened.encode(), b"")
        self._matcher: LLMatcher | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._said = bytearray()
        """Since any reasoning ended."""
        self._held = b""
        self._after_mark = False
        if not self._reasoning_end:
            self._begin_answer()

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
        if self._matcher:
            self._matcher.consume_token(token)
            _check(self._matcher)
            if self._matcher.is_accepting():
                yield from self._close(self._matcher)
        else:
            data = self._spelled.get(token) or self._matchers.vocabulary.decode(token)
            yield from self._watch(self._held + data)

    def end(self) -> Iterator[Json]:
        """A call that was cut short is dropped."""
        yield from self._say(self._held)

    def _watch(self, text: bytes) -> Iterator[Json]:
        """Pass text on, but for an end that may be the start of the trigger."""
        self._held = b""
        if self._trigger and not self._reasoning_end:
            before, trigger, after = text.partition(self._trigger)
            if trigger and self._may_call(before):
                self._matcher = self._matchers.begin(self._form, self._tools, after)
            if self._matcher:
                text = before
            else:
                starts = (self._trigger[:n] for n in range(len(self._trigger) - 1, 0, -1))
                self._held = next(filter(text.endswith, starts), b"")
        yield from self._say(text.removesuffix(self._held))

    def _may_call(self, before: bytes) -> bool:
        """Not in code, where it may be a file's text or an example."""
        said = self._said + before
        if self._form.only_at_start:
            return not said.strip()
        return said.count(b"```") % 2 == 0 and not said.endswith(b"`")

    def _say(self, data: bytes) -> Iterator[Json]:
        self._said += data
        if end := self._reasoning_end:
            if (at := self._said.find(end, -len(end) - len(data))) >= 0:
                self._said, self._reasoning_end = self._said[at + len(end) :], b""
                self._begin_answer()
        elif len(self._said) < 64 + len(data) and not self._form.answer:
            starts = filter(self._said.lstrip().startswith, self._reasoning)
            self._reasoning_end = self._reasoning.get(next(starts, b""), b"")
        text = self._decoder.decode(data)
        if text := text.lstrip() if self._after_mark else text:
            self._after_mark = False
            yield {"text": text}

    def _begin_answer(self) -> None:
        if self._form.answer:
            self._matcher = self._matchers.begin(self._form, self._tools)

    def _close(self, matcher: "LLMatcher") -> Iterator[Json]:
        self._matcher, self._after_mark = None, True
        if not (call := captured_call(dict(matcher.get_captures()), self._tools)):
            return
        tool, arguments = call
        self.finished, self.reason = bool(self._form.answer), "tool_calls"
        made = {"name": tool["name"], "arguments": arguments}
        if fault := fault_in(arguments, tool["parameters"]):
            made["error"] = f"The arguments do not fit the tool's schema. {fault}"
        yield {"call": made}


class JsonReply(Reply):
    """A reply that a JSON Schema constrains from its first token."""

    def __init__(self, matchers: Matchers, schema: Json) -> None:
        super().__init__(matchers, None, [])
        self._matcher = self._json = matchers.for_json(for_reply(schema))

    def allows(self, token: int) -> bool:
        """The matcher knows only one end token, and a model may have several."""
        if self._matchers.vocabulary.ends_reply(token):
            return self._json.is_accepting()
        return super().allows(token)

    def take(self, token: int) -> Iterator[Json]:
        self._json.consume_token(token)
        _check(self._json)
        self.finished = self._json.is_stopped()
        yield from self._say(self._matchers.vocabulary.decode(token))


def _check(matcher: "LLMatcher") -> None:
    if matcher.is_error():
        raise EngineError(f"a schema is too complex to follow: {matcher.get_error()[:300]}")
