"""The `shell` tool."""

from functools import partial

from onyx_kernel import Effect, Onyx, Tool, ToolCall, Turn

_PARAMETERS = {
    "type": "object",
    "properties": {"command": {"type": "string"}},
    "required": ["command"],
}


def shell_tools(onyx: Onyx, turn: Turn) -> list[Tool]:
    about = "Run a bash command in the project's root. It has no terminal and no input."
    return [
        Tool("shell", about, partial(_run, onyx), effect=Effect.EXECUTE, parameters=_PARAMETERS)
    ]


def _run(onyx: Onyx, call: ToolCall, turn: Turn) -> str:
    from onyx_agent._shell.running import run_command

    return run_command(onyx, turn, call.arguments["command"])
