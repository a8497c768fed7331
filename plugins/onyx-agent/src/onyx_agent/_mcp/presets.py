"""The servers that `onyx mcp add NAME` knows by name."""

from pathlib import PurePath

from attrs import frozen

from onyx_agent._mcp.definition import Definition


@frozen
class Preset:
    summary: str
    command: str
    programs: tuple[str, ...]
    """Its package and its executable, by which it is known however it was installed."""
    needs_network: bool = False


PRESETS = {
    "filesystem": Preset(
        "list, read and write the project's files",
        "npx -y @modelcontextprotocol/server-filesystem ${workspaceFolder}",
        ("server-filesystem", "mcp-server-filesystem"),
    ),
    "git": Preset(
        "status, log, diff and commit",
        "uvx mcp-server-git --repository ${workspaceFolder}",
        ("mcp-server-git", "mcp_server_git"),
    ),
    "sqlite": Preset(
        "query a SQLite database",
        # It crashes at start on version 2 of the SDK, which it does not rule out itself.
        "uvx --with mcp<2 mcp-server-sqlite --db-path ${userHome}/onyx.sqlite",
        ("mcp-server-sqlite",),
    ),
    "fetch": Preset(
        "read web pages",
        "uvx mcp-server-fetch",
        ("mcp-server-fetch", "mcp_server_fetch"),
        needs_network=True,
    ),
}


def preset_of(definition: Definition) -> Preset | None:
    words = {PurePath(word).name.partition("@")[0] for word in definition.argv}
    return next((preset for preset in PRESETS.values() if words & set(preset.programs)), None)
