"""The kinds of the agent's own tools that the rules know. Another plugin's get no such trust."""

from collections.abc import Callable

from attrs import field, frozen

from onyx_kernel import Effect, Tool, ToolCall, Turn

OWNER = "onyx-agent"


@frozen
class ShellTool(Tool):
    """Its argument `command` is judged part by part, and runs confined."""


@frozen
class StateTool(Tool):
    """It touches only what Onyx keeps for itself, such as memory."""


@frozen
class EditTool(Tool):
    """It ends in chat's edit pipeline."""

    missing: Callable[[ToolCall, Turn], str | None] = field(kw_only=True)
    """The file that a call cannot do without, if there is no such file."""


def fits_plan(tool: Tool) -> bool:
    """Whether any call of it could run in Plan."""
    return tool.effect is Effect.READ or (tool.owner == OWNER and isinstance(tool, ShellTool))
