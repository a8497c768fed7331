"""What the kernel and plugins report: finished replies, events, status and checks."""

from typing import Literal

from attrs import field, frozen
from attrs.validators import in_

from onyx_kernel._raw_prompt import Role
from onyx_kernel._tool import ToolCall


@frozen(kw_only=True)
class Completion:
    """A reply that has ended."""

    text: str
    """The answer alone, without reasoning or calls."""
    model: str
    finish_reason: str
    """`stop`, `length`, `tool_calls`, `unsure`, `cancelled` or `error`."""
    tokens_in: int
    tokens_out: int
    tokens_cached: int
    tool_calls: tuple[ToolCall, ...]
    reasoning: str = ""
    role: Role = "chat"
    latency_ms: int = 0
    remote: bool = False
    """Whether the model is on another machine."""
    was_sent: bool = True
    """False if it was stopped or refused before the model got the prompt."""
    is_warming: bool = False
    """The request only prefilled the cache."""
    is_draft: bool = False
    """It was written ahead of the user's typing."""


@frozen(kw_only=True)
class Event:
    """A record for the activity log. It has no field for a prompt, a reply or a file's content."""

    kind: str = field(kw_only=False)
    model: str | None = None
    name: str | None = None
    """The tool, host, program or pattern concerned."""
    outcome: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    latency_ms: int | None = None
    count: int | None = None
    net: bool = False
    """Whether it involved another machine."""


@frozen
class StatusItem:
    """An item of a status bar. `name` is for programs, and `text` for people."""

    name: str
    text: str


@frozen
class Check:
    """A line of `onyx doctor`. Unless it is `ok`, it needs a `fix`: what the user should do."""

    name: str
    state: Literal["ok", "warning", "failed"] = field(validator=in_(("ok", "warning", "failed")))
    text: str
    fix: str = ""

    def __attrs_post_init__(self) -> None:
        if self.state != "ok" and not self.fix:
            raise ValueError(f"the check {self.name} gives no fix")
