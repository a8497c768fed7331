"""Tools: what a model may ask Onyx to do."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from attrs import field, frozen

from onyx_kernel._turn import Turn
from onyx_kernel._verdict import Verdict


class Effect(Enum):
    """The most that a tool can do. With no policy installed, only `READ` runs unasked."""

    READ = "read"
    WRITE = "write"
    EXECUTE = "execute"
    NETWORK = "network"


@frozen
class ToolCall:
    name: str
    arguments: Mapping[str, Any] = field(factory=dict)
    id: str = ""


@frozen
class Tool:
    """`run` returns the text that the model reads. `parameters` is a JSON Schema."""

    name: str
    description: str
    run: Callable[[ToolCall, Turn], str]
    effect: Effect = field(kw_only=True)
    parameters: Mapping[str, Any] = field(
        factory=lambda: {"type": "object", "properties": {}}, kw_only=True
    )
    quiet: bool = field(default=False, kw_only=True)
    """Its calls are not announced to the user. They are judged and logged like any other."""


@frozen
class ToolResult:
    """`verdict` is allow or deny: an "ask" has been put to the user by now."""

    text: str
    verdict: Verdict
    failed: bool = False
