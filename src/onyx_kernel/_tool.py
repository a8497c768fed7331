"""Tools: what a model may ask Onyx to do."""

import json
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from attrs import field, frozen

from onyx_kernel._excerpt import Excerpt, listed
from onyx_kernel._turn import Turn
from onyx_kernel._verdict import Verdict


class Effect(Enum):
    """The most that a tool can do. Without a policy plugin, only `READ` runs without asking."""

    READ = "read"
    WRITE = "write"
    EXECUTE = "execute"
    NETWORK = "network"


@frozen
class ToolCall:
    """A model's request to run a tool."""

    name: str
    arguments: Mapping[str, Any] = field(factory=dict)
    id: str = ""
    error: str = field(default="", kw_only=True)
    """Why the arguments could not be parsed. The model is told, and nothing runs."""

    def __str__(self) -> str:
        """For a person: the name, and every argument in full."""
        values = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in self.arguments.items()
        }
        if len(values) <= 1:
            return " ".join([self.name, *values.values()])
        return "\n  ".join([self.name, *(f"{name}: {text}" for name, text in values.items())])


@frozen
class ToolOutput:
    """A tool's text, and the project files that it came from."""

    text: str
    excerpts: tuple[Excerpt, ...] = field(default=(), converter=listed)
    failed: bool = field(default=False, kw_only=True)


@frozen
class Tool:
    """A function that the model can call. `parameters` is a JSON Schema for its arguments.

    `run` returns the text that the model reads. If it raises, the model is told why and the turn
    goes on. For a plain string, the source files are inferred from the reads of `turn.workspace`.
    """

    name: str
    description: str
    run: Callable[[ToolCall, Turn], str | ToolOutput]
    effect: Effect = field(kw_only=True)
    parameters: Mapping[str, Any] = field(
        factory=lambda: {"type": "object", "properties": {}}, kw_only=True
    )
    quiet: bool = field(default=False, kw_only=True)
    """Don't show its calls to the user. They are still checked and logged."""
    reads: tuple[str, ...] = field(default=(), kw_only=True)
    """The arguments that hold paths which it reads, so that `Read` rules apply to them."""
    writes: tuple[str, ...] = field(default=(), kw_only=True)
    """The arguments that hold paths which it changes, so that `Write` rules apply to them."""
    pinned: bool = field(default=False, kw_only=True)
    """Keep its latest result in the prompt when old results are dropped."""
    preview: Callable[[ToolCall, Turn], str] | None = field(default=None, kw_only=True)
    """Gives what an approval shows in place of the arguments, such as a diff."""
    logs_itself: bool = field(default=False, kw_only=True)
    """It emits its own `Event` when it runs, so Onyx emits one only for a denial."""
    logs_writes: bool = field(default=False, kw_only=True)
    """It changes files only through children whose confinement `logs_writes`."""
    owner: str = field(default="", kw_only=True)
    """The plugin that supplied it. Onyx sets this."""


@frozen
class ToolResult:
    """The outcome of a call. `verdict` is allow or deny, since the user has answered any "ask"."""

    text: str
    verdict: Verdict
    failed: bool = False
    excerpts: tuple[Excerpt, ...] = field(default=(), kw_only=True)
    instruction: str = field(default="", kw_only=True)
    """What the user, in denying the call, told the model to do instead."""
