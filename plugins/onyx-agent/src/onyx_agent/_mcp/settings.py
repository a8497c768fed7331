"""The limits on MCP servers. The servers themselves are defined in `mcp.json` files."""

from typing import Any

from onyx_kernel import Scope, Setting

START_SECONDS = Setting(
    "onyxcode.agent.mcp.startTimeoutSeconds",
    60.0,
    "How long an MCP server may take to start and list its tools.",
    workspace=Scope.TRUSTED,
    bounds=(0.1, 3600),
)
CALL_SECONDS = Setting(
    "onyxcode.agent.mcp.callTimeoutSeconds",
    120.0,
    "How long an MCP tool may take to answer.",
    workspace=Scope.TRUSTED,
    bounds=(0.1, 86_400),
)
LONGEST_OUTPUT = Setting(
    "onyxcode.agent.mcp.maxOutputCharacters",
    12_000,
    "How much of an MCP tool's answer the model reads.",
    workspace=Scope.TRUSTED,
    bounds=(100, 1_000_000),
)
ALL: tuple[Setting[Any], ...] = (START_SECONDS, CALL_SECONDS, LONGEST_OUTPUT)
