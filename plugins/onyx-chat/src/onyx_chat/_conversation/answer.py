"""What one turn came to."""

from collections.abc import Mapping

from attrs import frozen

from onyx_kernel import ToolCall, ToolResult, Usage


@frozen(kw_only=True)
class Answer:
    """Token counts are summed over the turn's requests."""

    text: str
    model: str
    finish_reason: str
    """`stop`, `length`, `cancelled`, `loop` (it was trimmed) or `tool_limit`."""
    tokens_in: int
    tokens_out: int
    tokens_cached: int
    context: tuple[Usage, ...]
    tool_calls: tuple[tuple[ToolCall, ToolResult], ...]
    changes: Mapping[str, str]
    """The status of each change that it staged, by path."""
