"""What the model calls a server's tool: `mcp__SERVER__TOOL`."""

import re

# With no underscore doubled or at an end, the first `__` after the prefix always ends the name.
_SERVER = r"[A-Za-z0-9-]+(?:_[A-Za-z0-9-]+)*"
_TOOL = r"[A-Za-z0-9_./-]{1,128}"
_QUALIFIED = re.compile(f"mcp__({_SERVER})__({_TOOL})")
_LONGEST_SERVER_NAME = 48


def mcp_identity(tool_name: str) -> tuple[str, str] | None:
    """The server's name and its own name for the tool. `None` for any other tool."""
    found = _QUALIFIED.fullmatch(tool_name)
    return (found[1], found[2]) if found else None


def qualified_name(server: str, tool: str) -> str | None:
    """`None` if a permission rule could not tell this tool from another."""
    name = f"mcp__{server}__{tool}"
    return name if mcp_identity(name) == (server, tool) else None


def server_name(written: str) -> str:
    """The nearest valid name: other programs allow spaces, dots and slashes. It may be empty."""
    dashed = re.sub(r"[^A-Za-z0-9_-]+", "-", written).strip("-_")
    return re.sub("_+", "_", dashed)[:_LONGEST_SERVER_NAME].strip("-_")
