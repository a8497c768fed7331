"""Allowances for a kind of tool, and grants to unattended commands. No workspace may set one."""

from typing import Any

from onyx_kernel import Setting

_PREFIX = "onyxcode.agent.alwaysAllow"
FILE_READ = Setting(f"{_PREFIX}.fileRead", True, "Let the model read the project without asking.")
FILE_WRITE = Setting(f"{_PREFIX}.fileWrite", False, "Let the model create files without asking.")
SHELL_EXEC = Setting(f"{_PREFIX}.shellExec", False, "Run the model's commands without asking.")
MCP = Setting[tuple[str, ...]](
    f"{_PREFIX}.mcp", (), "MCP tools that run without asking, as SERVER:TOOL or SERVER:*."
)

_SHELL = "onyxcode.agent.shell"
NETWORK = Setting(f"{_SHELL}.allowNetwork", False, "Let commands in Auto use the network.")
VARIABLES = Setting[tuple[str, ...]](
    f"{_SHELL}.allowVariables",
    (),
    "More environment variables for commands in Auto. * is a wildcard.",
)
READ_PATHS = Setting[tuple[str, ...]](
    f"{_SHELL}.allowRead", (), "Paths in the home folder that commands in Auto may read."
)
WRITE_PATHS = Setting[tuple[str, ...]](
    f"{_SHELL}.allowWrite", (), "Paths outside the worktree that commands in Auto may change."
)

ALL: tuple[Setting[Any], ...] = (
    *(FILE_READ, FILE_WRITE, SHELL_EXEC, MCP),
    *(NETWORK, VARIABLES, READ_PATHS, WRITE_PATHS),
)
