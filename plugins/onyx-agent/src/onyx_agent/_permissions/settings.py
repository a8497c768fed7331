"""Allowances for a whole kind of tool. No workspace may set one."""

from typing import Any

from onyx_kernel import Setting

_PREFIX = "onyxcode.agent.alwaysAllow"
FILE_READ = Setting(f"{_PREFIX}.fileRead", True, "Let the model read the project without asking.")
FILE_WRITE = Setting(f"{_PREFIX}.fileWrite", False, "Let the model create files without asking.")
SHELL_EXEC = Setting(f"{_PREFIX}.shellExec", False, "Run the model's commands without asking.")
MCP = Setting[tuple[str, ...]](
    f"{_PREFIX}.mcp", (), "MCP tools that run without asking, as SERVER:TOOL or SERVER:*."
)

ALL: tuple[Setting[Any], ...] = (FILE_READ, FILE_WRITE, SHELL_EXEC, MCP)
