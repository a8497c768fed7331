"""An agent: modes, tools, permissions, worktrees, MCP and memory."""
