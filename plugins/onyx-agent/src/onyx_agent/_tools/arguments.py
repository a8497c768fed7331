"""A tool's arguments: declared briefly, and checked in words that a model can act on."""

from typing import Any

from onyx_kernel import OnyxError, ToolCall


def strings(*required: str, **optional: str) -> dict[str, Any]:
    """The JSON Schema of some required strings, and of optional arguments of the given types."""
    types = dict.fromkeys(required, "string") | optional
    return {
        "type": "object",
        "properties": {name: {"type": kind} for name, kind in types.items()},
        "required": list(required),
    }


def text_argument(call: ToolCall, name: str, default: str | None = None) -> str:
    value = call.arguments.get(name)
    if not isinstance(value := default if value is None else value, str):
        raise OnyxError(f"It needs the argument `{name}`, a string.")
    return value


def line_argument(call: ToolCall, name: str) -> int:
    value = str(call.arguments.get(name) or 1)
    if not (value.isdecimal() and len(value) < 10):
        raise OnyxError(f"`{name}` must be a line number.")
    return max(int(value), 1)
