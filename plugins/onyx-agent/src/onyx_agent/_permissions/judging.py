from collections.abc import Callable

from onyx_kernel import Onyx, Tool, ToolCall, Turn, Verdict


def verdict_for(onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn) -> Verdict | None:
    return None


def readable(onyx: Onyx, turn: Turn) -> Callable[[str], bool]:
    """Whether no rule denies reading a path. For listings and search results."""
    return lambda path: True
