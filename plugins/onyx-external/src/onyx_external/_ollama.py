"""Ollama's native protocol. Its `/v1` cannot set a window, and cuts prompts silently. Pure."""

from collections.abc import Iterable, Iterator

from onyx_external import _failures, _raw, _wire
from onyx_external._json import Json, at, count, objects, text
from onyx_external._profile import Profile
from onyx_kernel import Finish, Message, RawPrompt, Request

PATH = "/api/chat"
RAW_PATH = "/api/generate"


def body(request: Request, profile: Profile) -> Json:
    prompt = request.prompt
    options: Json = {
        "num_ctx": profile.model.window,
        "temperature": prompt.sampling.temperature,
        "repeat_penalty": prompt.sampling.repeat_penalty,
    }
    if prompt.sampling.max_tokens is not None:
        options["num_predict"] = prompt.sampling.max_tokens
    fields: Json = {
        "model": profile.model.name,
        "messages": [_message(message) for message in request.messages],
        "stream": True,
        "truncate": False,
        "shift": False,
        "options": options,
    }
    # Ollama rejects tools that a model cannot take. A plain question should still be answered;
    # a user who named a mode should hear why it cannot work.
    if prompt.tools and (profile.model.has_tool_template or prompt.turn.mode):
        fields["tools"] = _wire.described(prompt.tools)
    return fields


def raw_body(prompt: RawPrompt, profile: Profile) -> Json:
    return {
        "model": profile.model.name,
        "prompt": _raw.text_of(prompt),
        "raw": True,
        "stream": True,
        "truncate": False,
        "shift": False,
        "options": {
            "num_ctx": profile.model.window,
            "num_predict": prompt.max_tokens or 1,
            "temperature": prompt.temperature,
            "repeat_penalty": 1.0,
            "stop": _raw.stops_of(prompt),
        },
    }


def pieces(blocks: Iterable[bytes]) -> Iterator[_wire.Piece]:
    """Read the reply's bytes: a JSON object a line."""
    called = False
    for line in filter(bytes.strip, _lines(blocks)):
        chunk = _wire.chunk_of(line.decode(errors="replace"))
        if text(chunk, "message", "thinking"):
            yield _wire.Thinking()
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


def _lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """httpx2's `iter_lines` also splits at U+0085, which Ollama leaves bare in a JSON string."""
    rest = b""
    for block in blocks:
        *whole, rest = (rest + block).split(b"\n")
        yield from whole
    yield rest


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.text}
    if message.tool_calls:
        sent["tool_calls"] = [
            {"function": {"name": call.name, "arguments": dict(call.arguments)}}
            for call in message.tool_calls
        ]
    if message.answers:
        sent["tool_name"] = message.answers.name
    return sent
