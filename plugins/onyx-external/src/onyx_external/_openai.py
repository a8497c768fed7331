"""The streaming `/v1/chat/completions` and `/v1/completions` protocols. Pure."""

import json
from collections.abc import Iterable, Iterator

from attrs import define

from onyx_external import _failures, _raw, _wire
from onyx_external._json import Json, at, count, objects, text
from onyx_external._profile import Kind, Profile
from onyx_kernel import Finish, Message, RawPrompt, Request, ToolCall

PATH = "/v1/chat/completions"
RAW_PATH = "/v1/completions"
# The protocol has no such field, and a strict server rejects one that it does not know.
_REPEAT_PENALTY = {
    Kind.LLAMA_SERVER: "repeat_penalty",
    Kind.LM_STUDIO: "repeat_penalty",
    Kind.VLLM: "repetition_penalty",
}


def body(request: Request, profile: Profile) -> Json:
    sampling = request.prompt.sampling
    fields: Json = {
        "model": profile.model.name,
        "messages": list(_messages(request.messages)),
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": sampling.temperature,
    }
    if sampling.max_tokens is not None:
        fields["max_tokens"] = sampling.max_tokens
    if penalty := _REPEAT_PENALTY.get(profile.kind):
        fields[penalty] = sampling.repeat_penalty
    if request.prompt.tools:
        fields["tools"] = _wire.described(request.prompt.tools)
    return fields


def raw_body(prompt: RawPrompt, profile: Profile) -> Json:
    fields: Json = {
        "model": profile.model.name,
        "prompt": _raw.text_of(prompt),
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": prompt.max_tokens or 1,
        "temperature": prompt.temperature,
    }
    if stops := _raw.stops_of(prompt):
        fields["stop"] = stops
    if penalty := _REPEAT_PENALTY.get(profile.kind):
        fields[penalty] = 1.0
    if prompt.markers and profile.kind is Kind.LLAMA_SERVER:
        fields["preserved_tokens"] = list(prompt.markers)
    elif prompt.markers and profile.kind is Kind.VLLM:
        fields |= {"skip_special_tokens": False, "spaces_between_special_tokens": False}
    return fields


def pieces(events: Iterable[str]) -> Iterator[_wire.Piece]:
    """Read the data of each server-sent event."""
    calls, ended = _Calls(), ""
    usage: object = None
    for data in filter(None, map(str.strip, events)):
        if data == "[DONE]":
            ended = ended or "stop"
            break
        chunk = _wire.chunk_of(data)
        usage = chunk.get("usage") or usage
        for choice in objects(chunk, "choices")[:1]:
            delta = choice.get("delta")
            if text(delta, "reasoning") or text(delta, "reasoning_content"):
                yield _wire.Thinking()
            if content := text(delta, "content") or text(choice, "text"):
                yield content
            for fragment in objects(delta, "tool_calls"):
                calls.add(fragment)
            ended = text(choice, "finish_reason") or ended
    if not ended:
        raise _failures.cut_short()
    reason = _wire.reason(ended, called=bool(calls.drafts))
    # A call in a reply that ran out of room may lack its last arguments.
    if reason == "tool_calls":
        yield from calls.finished()
    yield Finish(
        reason,
        tokens_in=count(usage, "prompt_tokens"),
        tokens_out=count(usage, "completion_tokens"),
        tokens_cached=count(usage, "prompt_tokens_details", "cached_tokens") or 0,
    )


@define
class _Draft:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""


class _Calls:
    """Joins the fragments of tool calls."""

    def __init__(self) -> None:
        self.drafts: list[_Draft] = []

    def add(self, fragment: Json) -> None:
        index, call_id = count(fragment, "index"), text(fragment, "id")
        name, arguments = text(fragment, "function", "name"), at(fragment, "function", "arguments")
        draft = next((d for d in reversed(self.drafts) if d.index == index), None)
        # Some servers give every call the index 0, or none.
        if draft is None or (
            name and draft.name and (call_id != draft.id if call_id else index is None)
        ):
            self.drafts.append(draft := _Draft(index))
        draft.id = draft.id or call_id
        if name != draft.name:
            draft.name += name
        if arguments is not None:
            draft.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def finished(self) -> list[ToolCall]:
        return [_wire.tool_call(d.name, d.arguments, d.id) for d in self.drafts]


def _messages(messages: Iterable[Message]) -> Iterator[Json]:
    """A call from another backend may have no id. It gets one by position, the same each turn."""
    unanswered: list[str] = []
    for position, message in enumerate(messages):
        sent: Json = {"role": message.role, "content": message.text}
        if message.tool_calls:
            # Mistral's templates accept only nine letters and digits.
            unanswered = [c.id or f"c{position:05}{n:03}" for n, c in enumerate(message.tool_calls)]
            sent["tool_calls"] = list(map(_call, message.tool_calls, unanswered))
        elif message.role == "tool":
            in_order = unanswered.pop(0) if unanswered else ""
            sent["tool_call_id"] = (message.answers and message.answers.id) or in_order
        yield sent


def _call(call: ToolCall, call_id: str) -> Json:
    function = {
        "name": call.name,
        "arguments": json.dumps(dict(call.arguments), ensure_ascii=False),
    }
    return {"id": call_id, "type": "function", "function": function}
