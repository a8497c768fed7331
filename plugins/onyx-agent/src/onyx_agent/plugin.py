"""The agent: lets the model read, edit and run things, as far as the mode and the rules allow."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from onyx_agent._mcp import commands as mcp_commands
from onyx_agent._mcp import settings as mcp_settings
from onyx_agent._mcp.servers import Servers, mcp_pills, server_instructions
from onyx_agent._memory import commands as memory_commands
from onyx_agent._modes import settings as mode_settings
from onyx_agent._permissions import commands as permission_commands
from onyx_agent._permissions import settings as permission_settings
from onyx_agent._sessions import SessionModes
from onyx_agent._shell import settings as shell_settings
from onyx_agent._shell.jobs import Jobs
from onyx_agent._tools import settings as tool_settings
from onyx_agent._tools.setbacks import Setbacks
from onyx_agent._worktrees import commands as worktree_commands
from onyx_agent._worktrees import settings as worktree_settings
from onyx_agent._worktrees.worktrees import Worktrees
from onyx_chat import Chat, Edit, Modes, events
from onyx_kernel import (
    Check,
    McpServers,
    Onyx,
    Prompt,
    Purpose,
    Setting,
    StatusItem,
    Tool,
    ToolCall,
    Turn,
    Verdict,
    hookimpl,
)


@hookimpl
def register_settings() -> list[Setting[Any]]:
    owners = (
        *(mode_settings, tool_settings, permission_settings),
        *(shell_settings, worktree_settings, mcp_settings),
    )
    return [setting for owner in owners for setting in owner.ALL]


@hookimpl
def register_commands() -> list[click.Command]:
    owners = (permission_commands, worktree_commands, mcp_commands, memory_commands)
    return [command for owner in owners for command in owner.COMMANDS]


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {
        Jobs: Jobs,
        McpServers: lambda: onyx.get(Servers),
        Modes: lambda: SessionModes(onyx),
        Servers: lambda: Servers(onyx),
        Setbacks: Setbacks,
        Worktrees: lambda: Worktrees(onyx),
    }


@hookimpl
def register_tools(onyx: Onyx, turn: Turn) -> list[Tool]:
    from onyx_agent._memory.tools import memory_tools
    from onyx_agent._shell.tool import shell_tools
    from onyx_agent._tools.toolbox import file_tools

    own = [*file_tools(onyx), *shell_tools(onyx), *memory_tools(onyx)]
    return [*own, *onyx.get(Servers).tools(turn)]


@hookimpl
def on_prompt(onyx: Onyx, prompt: Prompt) -> None:
    from onyx_agent._briefing import brief
    from onyx_agent._memory.tools import memory_context
    from onyx_agent._shell.tool import usable_tools

    if prompt.purpose is Purpose.TURN:
        prompt.context += memory_context(onyx) + server_instructions(prompt.tools)
        if prompt.tools:
            prompt.tools = usable_tools(prompt)
            brief(onyx, prompt)


@hookimpl
def hide_paths(folder: Path) -> Callable[[str, bool], str | None] | None:
    if not any((folder / name).exists() for name in (".onyx", ".claude")):
        return None
    from onyx_agent._permissions.files import read_denials

    return read_denials(folder)


@hookimpl
def on_tool_call(onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn) -> Verdict | None:
    from onyx_agent._permissions.judge import verdict_for

    return verdict_for(onyx, call, tool, turn)


@hookimpl(optionalhook=True)
def on_edit(edit: Edit, turn: Turn) -> Verdict | None:
    from onyx_agent._briefing import refuse_broken_code

    return refuse_broken_code(edit, turn)


@hookimpl(optionalhook=True)
def replay_tool_call(call: ToolCall) -> events.Event | None:
    from onyx_agent._tools.todo import TODO_TOOL, todos_of

    return todos_of(call) if call.name == TODO_TOOL.name else None


@hookimpl(tryfirst=True)
def around_tool_call(onyx: Onyx, tool: Tool, turn: Turn) -> AbstractContextManager[None]:
    """First, so that a checkpoint does not take what the user keeps for the command's work."""
    from onyx_agent._shell.tool import before_command

    return before_command(onyx, tool, turn)


@hookimpl
def on_start(onyx: Onyx) -> None:
    if any((onyx.project_home / shell_settings.RUNS).glob("*/run.json")):
        from onyx_agent._shell.git_guard import finish_interrupted_runs

        finish_interrupted_runs(onyx)


@hookimpl
def forget_session(onyx: Onyx, session: str) -> None:
    (jobs := onyx.get(Jobs)).end(*jobs.of(session))


@hookimpl
def status_items(onyx: Onyx) -> list[StatusItem]:
    chat = onyx.find(Chat)
    bypass = [StatusItem("bypass", "BYPASSING APPROVALS")] if chat and chat.bypass else []
    return [*bypass, *mcp_pills(onyx)]


@hookimpl
def run_checks(onyx: Onyx) -> list[Check]:
    from onyx_agent._checkup import checks

    return list(checks(onyx))
