"""What the OpenAI protocol and Ollama's have in common. Pure."""

import json
import secrets
from collections.abc import Iterable

from attrs import frozen

from onyx_external import _failures
from onyx_external._json import Json, parsed
from onyx_kernel import Finish, Tool, ToolCall


@frozen
class Thinking:
    """The model is reasoning. Its thoughts are no part of the reply, so none are held here."""


Piece = str | Thinking | ToolCall | Finish


def described(tools: Iterable[Tool]) -> list[Json]:
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": dict(tool.parameters),
            },
        }
        for tool in tools
    ]


def chunk_of(data: str) -> Json:
    if (chunk := parsed(data)) is None:
        raise _failures.malformed(data)
    if chunk.get("error") or chunk.get("object") == "error":
        raise _failures.in_stream(data)
    return chunk


def tool_call(name: str, arguments: object, call_id: str) -> ToolCall:
    """`arguments` is an object, or the JSON text of one."""
    raw = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    found = parsed(raw.strip() or "{}")
    if found is None or not name:
        raise _failures.Fault(
            "sent a malformed tool call", f"{name} {raw}", "Try again, or use a larger model."
        )
    return ToolCall(name, found, call_id or secrets.token_hex(5)[:9])


def reason(given: str, *, called: bool) -> str:
    """Servers say `stop` after a tool call too, and each has further words of its own."""
    if given in ("abort", "error", "content_filter"):
        raise _failures.Fault("stopped the reply before it was complete", given)
    return "length" if given == "length" else "tool_calls" if called else "stop"
