"""The streaming `/v1/chat/completions` and `/v1/completions` protocols. Pure."""

import json
from collections.abc import Iterable, Iterator

from attrs import define

from onyx_external import _failures, _raw, _wire
from onyx_external._json import Json, at, count, objects, parsed, text
from onyx_external._profile import Kind, Profile
from onyx_kernel import Finish, Message, RawPrompt, Reasoning, Request, Sampling, ToolCall

_REPEAT_PENALTY = {
    Kind.LLAMA_SERVER: "repeat_penalty",
    Kind.LM_STUDIO: "repeat_penalty",
    Kind.VLLM: "repetition_penalty",
}


def request(asked: Request, profile: Profile, max_tokens: int | None) -> tuple[str, Json]:
    sampling = asked.prompt.sampling
    messages, tools = _wire.conversation(asked, profile)
    fields: Json = {
        "model": profile.model.name,
        "messages": list(_messages(messages, profile)),
        "stream": True,
        "stream_options": {"include_usage": True},
        **_wire.options(sampling, "temperature", "top_p"),
    }
    if max_tokens is not None:
        fields["max_tokens"] = max_tokens
    if tools:
        fields["tools"] = tools
    if not profile.strict:
        fields |= _extensions(sampling, profile)
    return f"{profile.api}/chat/completions", fields


def _extensions(sampling: Sampling, profile: Profile) -> Json:
    """What some servers reject."""
    fields = _wire.options(sampling, "top_k", "min_p")
    if sampling.repeat_penalty is not None and (penalty := _REPEAT_PENALTY.get(profile.kind)):
        fields[penalty] = sampling.repeat_penalty
    if (reasons := False if sampling.choices else sampling.reasoning) is not None:
        fields["chat_template_kwargs"] = {"enable_thinking": reasons, "thinking": reasons}
        if not reasons and "gpt-oss" in profile.model.name:
            fields["reasoning_effort"] = "low"  # It cannot stop reasoning.
    if profile.kind is Kind.VLLM and not profile.takes_tools:
        fields["skip_special_tokens"] = False  # They may be what marks a call.
    if sampling.schema is not None:
        fields["response_format"] = _held_to(sampling.schema)
    if not (choices := list(sampling.choices)):
        return fields
    if profile.kind is Kind.LLAMA_SERVER:
        quoted = (json.dumps(choice, ensure_ascii=False) for choice in choices)
        fields["grammar"] = f"root ::= {' | '.join(quoted)}"
    elif profile.kind is Kind.VLLM:
        fields["structured_outputs"] = {"choice": choices}
    elif profile.kind is Kind.LM_STUDIO:
        fields["response_format"] = _held_to(_wire.choice_schema(sampling))
    return fields


def _held_to(schema: object) -> Json:
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def raw_request(prompt: RawPrompt, profile: Profile) -> tuple[str, Json]:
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
    return f"{profile.api}/completions", fields


def pieces(events: Iterable[str]) -> Iterator[_wire.Piece]:
    """Read the data of each server-sent event."""
    calls, ended = _Calls(), ""
    usage: object = None
    for data in filter(None, map(str.strip, events)):
        if data == "[DONE]":
            ended = ended or "stop"
            break
        if not data.startswith("{"):
            continue  # A proxy's sign of life.
        chunk = _wire.chunk_of(data)
        usage = chunk.get("usage") or usage
        for choice in objects(chunk, "choices")[:1]:
            delta = choice.get("delta") or choice.get("message")
            yield from filter(None, [*_said(delta), text(choice, "text")])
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


def _said(delta: object) -> Iterator[str | Reasoning]:
    if thought := text(delta, "reasoning") or text(delta, "reasoning_content"):
        yield Reasoning(thought)
    yield text(delta, "content")
    for part in objects(delta, "content"):
        yield from (Reasoning(text(inner, "text")) for inner in objects(part, "thinking"))
        yield text(part, "text")


@define
class _Draft:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""

    def is_followed_by(self, name: str, call_id: str, arguments: object) -> bool:
        """Some servers give every call the index 0, or none. Others repeat the name."""
        if not self.name:
            return False
        if (call_id and call_id != self.id) or (self.index is None and not call_id):
            return True
        is_whole = self.arguments.rstrip().endswith("}") and parsed(self.arguments) is not None
        return is_whole and (bool(arguments) or not call_id or name != self.name)


class _Calls:
    """Joins the fragments of tool calls."""

    def __init__(self) -> None:
        self.drafts: list[_Draft] = []

    def add(self, fragment: Json) -> None:
        index, call_id = count(fragment, "index"), text(fragment, "id")
        name, arguments = text(fragment, "function", "name"), at(fragment, "function", "arguments")
        draft = next((d for d in reversed(self.drafts) if d.index == index), None)
        if draft is None or (name and draft.is_followed_by(name, call_id, arguments)):
            self.drafts.append(draft := _Draft(index))
        draft.id = draft.id or call_id
        if name != draft.name:
            draft.name += name
        if arguments is not None:
            draft.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def finished(self) -> list[ToolCall]:
        drafts = (draft for draft in self.drafts if draft.name or draft.arguments)
        return [_wire.tool_call(draft.name, draft.arguments, draft.id) for draft in drafts]


def _messages(messages: Iterable[Message], profile: Profile) -> Iterator[Json]:
    """A call from another backend may have no id. It gets one by position, the same each turn."""
    unanswered: list[str] = []
    for position, message in enumerate(messages):
        sent: Json = {"role": message.role, "content": message.text}
        if message.images:
            images = ({"type": "image_url", "image_url": {"url": url}} for url in message.images)
            sent["content"] = [{"type": "text", "text": message.text}, *images]
        if message.reasoning and not profile.strict:
            sent["reasoning_content"] = message.reasoning
            if profile.kind is Kind.VLLM:
                sent["reasoning"] = message.reasoning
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
