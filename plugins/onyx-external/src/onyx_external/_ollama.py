"""Ollama's native protocol. Its `/v1` cannot set a window, and cuts prompts silently. Pure."""

from collections.abc import Iterable, Iterator

from onyx_external import _failures, _raw, _wire
from onyx_external._json import Json, at, count, objects, text
from onyx_external._profile import Profile
from onyx_kernel import Finish, Message, RawPrompt, Reasoning, Request


def request(asked: Request, profile: Profile, max_tokens: int | None) -> tuple[str, Json]:
    sampling = asked.prompt.sampling
    messages, tools = _wire.conversation(asked, profile)
    options = _wire.options(sampling, "temperature", "top_p", "top_k", "min_p", "repeat_penalty")
    if not profile.has_own_penalty:
        # Ollama's stock penalty steers a model away from the paths and code that it must copy.
        options.setdefault("repeat_penalty", 1.0)
    fields = _fields(profile, options | {"num_predict": max_tokens})
    fields["messages"] = list(map(_message, messages))
    if tools:
        fields["tools"] = tools
    if sampling.choices:
        fields["format"] = _wire.choice_schema(sampling)
    elif sampling.schema is not None:
        fields["format"] = sampling.schema or "json"
    if sampling.choices or sampling.reasoning is False:
        # gpt-oss cannot stop reasoning, and takes a level instead.
        fields["think"] = "low" if profile.thinks and "gpt-oss" in profile.model.name else False
    elif sampling.reasoning and profile.thinks:
        fields["think"] = True
    return "/api/chat", fields


def raw_request(prompt: RawPrompt, profile: Profile) -> tuple[str, Json]:
    options = {
        "num_predict": prompt.max_tokens or 1,
        "temperature": prompt.temperature,
        "repeat_penalty": 1.0,
        "stop": _raw.stops_of(prompt),
    }
    return "/api/generate", _fields(profile, options) | {
        "prompt": _raw.text_of(prompt),
        "raw": True,
    }


def pieces(blocks: Iterable[bytes]) -> Iterator[_wire.Piece]:
    """Read the reply's bytes: a JSON object a line."""
    called = False
    for line in filter(bytes.strip, _lines(blocks)):
        chunk = _wire.chunk_of(line.decode(errors="replace"))
        if thought := text(chunk, "message", "thinking"):
            yield Reasoning(thought)
        if content := text(chunk, "message", "content") or text(chunk, "response"):
            yield content
        for call in objects(chunk, "message", "tool_calls"):
            called = True
            name, arguments = text(call, "function", "name"), at(call, "function", "arguments")
            yield _wire.tool_call(name, arguments, text(call, "id"))
        if chunk.get("done"):
            yield Finish(
                _wire.reason(text(chunk, "done_reason"), called=called),
                tokens_in=count(chunk, "prompt_eval_count"),
                tokens_out=count(chunk, "eval_count"),
            )
            return
    raise _failures.cut_short()


def _fields(profile: Profile, options: Json) -> Json:
    """`shift` is left alone: a value unlike another client's makes Ollama reload the model."""
    return {
        "model": profile.model.name,
        "stream": True,
        "truncate": False,
        "options": {"num_ctx": profile.model.window, **options},
        **({"keep_alive": profile.keep_alive} if profile.keep_alive else {}),
    }


def _lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """httpx2's `iter_lines` also splits at U+0085, which Ollama leaves bare in a JSON string."""
    rest = b""
    for block in blocks:
        *whole, rest = (rest + block).split(b"\n")
        yield from whole
    yield rest


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.text}
    if message.reasoning:
        sent["thinking"] = message.reasoning
    if message.images:
        sent["images"] = [url.partition(",")[2] for url in message.images]
    if message.tool_calls:
        sent["tool_calls"] = [
            {"function": {"name": call.name, "arguments": dict(call.arguments)}}
            for call in message.tool_calls
        ]
    if message.answers:
        sent["tool_name"] = message.answers.name
    return sent
