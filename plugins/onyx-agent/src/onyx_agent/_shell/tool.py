"""The tools `shell` and `shell_job`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from attrs import evolve

from onyx_agent._modes.mode import Mode, mode_of
from onyx_agent._permissions.tools import ShellTool, StateTool, fits_plan
from onyx_agent._tools.arguments import Parameter, flag_argument, schema, text_argument
from onyx_agent._tools.pending import settle_pending
from onyx_kernel import Effect, Onyx, OnyxError, Prompt, Tool, ToolCall, ToolOutput, Turn

_COMMAND = Parameter("command", "The command line.")
_BACKGROUND = Parameter(
    "background", "True to leave it running, as for a server.", "boolean", required=False
)
_JOB = Parameter("job", "The number of the background command.", "integer")
_STOP = Parameter("stop", "True to stop it.", "boolean", required=False)


def shell_tools(onyx: Onyx) -> list[Tool]:
    return [
        ShellTool(
            "shell",
            "Run a bash command in the project's root. It has no terminal and no input.",
            partial(_run, onyx),
            effect=Effect.EXECUTE,
            parameters=schema(_COMMAND, _BACKGROUND),
            logs_writes=True,
        ),
        StateTool(
            "shell_job",
            "Read the new output of a background command, or stop it.",
            partial(_read, onyx),
            effect=Effect.EXECUTE,
            parameters=schema(_JOB, _STOP),
            logs_writes=True,
        ),
    ]


def usable_tools(prompt: Prompt) -> list[Tool]:
    """In Plan the others stay registered, so that a call to one is refused with the reason."""
    if prompt.turn.mode != Mode.PLAN.value:
        return prompt.tools
    return [
        evolve(tool, parameters=schema(_COMMAND)) if isinstance(tool, ShellTool) else tool
        for tool in filter(fits_plan, prompt.tools)
    ]


@contextmanager
def before_command(onyx: Onyx, tool: Tool, turn: Turn) -> Iterator[None]:
    """A command would run against old code, so the user is asked to Keep. Plan changes nothing."""
    if isinstance(tool, ShellTool) and mode_of(onyx, turn) is not Mode.PLAN:
        settle_pending(onyx, turn)
    yield


def _run(onyx: Onyx, call: ToolCall, turn: Turn) -> ToolOutput:
    from onyx_agent._shell.runner import run_command, start_job

    stays = flag_argument(call, _BACKGROUND.name) and mode_of(onyx, turn) is not Mode.PLAN
    run = start_job if stays else run_command
    return run(onyx, call, turn, text_argument(call, _COMMAND.name))


def _read(onyx: Onyx, call: ToolCall, turn: Turn) -> ToolOutput:
    from onyx_agent._shell.runner import read_job

    if not (number := str(call.arguments.get(_JOB.name))).isdecimal():
        raise OnyxError("It needs the argument `job`, a number.")
    return read_job(onyx, call, turn, int(number[:9]), stop=flag_argument(call, _STOP.name))
