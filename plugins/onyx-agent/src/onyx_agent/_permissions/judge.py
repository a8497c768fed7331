"""The agent's answer about each tool call, by the tool's effect, owner and declared paths."""

import os
import re
from collections.abc import Iterator, Mapping

from attrs import evolve

from onyx_agent._mcp_tool import McpTool
from onyx_agent._modes.mode import Mode
from onyx_agent._permissions import always
from onyx_agent._permissions.command_policy import judge_line, restriction_of_line
from onyx_agent._permissions.policy import PLAN_IS_READ_ONLY, Policy, naming_tool, strictest
from onyx_agent._permissions.rules import Kind, Rule
from onyx_agent._permissions.tools import OWNER, EditTool, ShellTool, StateTool, fits_plan
from onyx_kernel import Effect, Onyx, Tool, ToolCall, Turn, Verdict

_NAMES_A_PATH = re.compile(r"path|file|dir|folder|source|src|dest|dst|target|^(from|to)$", re.I)
_LONGEST_PATH = 1024


def verdict_for(onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn) -> Verdict:
    policy = Policy.of(onyx, turn)
    for problem in policy.book.problems:
        turn.host.notify(problem)
    verdict = judge_call(policy, call, tool)
    if verdict.decision != "ask":
        return verdict
    if isinstance(tool, EditTool) and (path := tool.missing(call, turn)):
        return Verdict("deny", f"There is no file {path}.")  # A yes could not make it work.
    offers = always.offers(
        policy, _proposals(policy, call, tool), lambda p: judge_call(p, call, tool)
    )
    return evolve(verdict, always=offers)


def judge_call(policy: Policy, call: ToolCall, tool: Tool) -> Verdict:
    if policy.mode is Mode.PLAN and not fits_plan(tool):
        return PLAN_IS_READ_ONLY
    judge = _own if tool.owner == OWNER and not isinstance(tool, McpTool) else _foreign
    by_name = policy.restriction(naming_tool(tool.name))
    return strictest(filter(None, [by_name, *judge(policy, call, tool)]))


def _own(policy: Policy, call: ToolCall, tool: Tool) -> Iterator[Verdict]:
    """These read through the workspace, and stage what must be reviewed."""
    needed = ("command",) if isinstance(tool, ShellTool) else tool.writes
    if missing := [name for name in needed if not isinstance(call.arguments.get(name), str)]:
        yield Verdict("deny", f'{tool.name} needs "{missing[0]}", as a string.')
    elif isinstance(tool, ShellTool):
        yield judge_line(policy, call.arguments["command"])
    elif isinstance(tool, StateTool):
        yield Verdict("allow", "It touches nothing in the project.")
    elif tool.writes:
        yield from map(policy.write, _declared(call, tool.writes))
        yield from map(policy.read, _declared(call, tool.reads))
    elif tool.effect is Effect.READ:
        yield from map(policy.read, _declared(call, tool.reads) or ["."])
    else:
        yield policy.other_tool(tool)


def _foreign(policy: Policy, call: ToolCall, tool: Tool) -> Iterator[Verdict | None]:
    """What it does with a path is unknown, so every denial counts, declared or not."""
    reads, writes = _declared(call, tool.reads), _declared(call, tool.writes)
    if isinstance(tool, McpTool):
        yield policy.mcp(tool.rule_names)
    else:
        yield policy.other_tool(tool, reads, writes)
    root = policy.turn.workspace.root
    guessed = [path for path in _guessed(policy, call.arguments) if path not in reads]
    for path in dict.fromkeys([*reads, *writes, *guessed]):
        if (root / os.path.realpath(root / path)).is_relative_to(root):
            yield policy.hiding(path)
        yield policy.path_restriction(Kind.READ, path)
        if path in writes or (tool.effect is not Effect.READ and path in guessed):
            yield policy.path_restriction(Kind.WRITE, path)
    if tool.effect is not Effect.READ and isinstance(line := call.arguments.get("command"), str):
        yield restriction_of_line(policy, line)


def _declared(call: ToolCall, names: tuple[str, ...]) -> list[str]:
    values = (call.arguments.get(name) for name in names)
    items = (item for value in values for item in (value if type(value) is list else [value]))
    # The edit pipeline takes `src\\b.py` for `src/b.py`.
    return [str(item).replace("\\", "/").replace("\0", "\ufffd") for item in items if item]


def _guessed(policy: Policy, value: object, key: str = "") -> Iterator[str]:
    """Each text, at any depth, that names a file or stands under a name such as `path`."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _guessed(policy, item, str(name))
    elif isinstance(value, list):
        for item in value:
            yield from _guessed(policy, item, key)
    elif isinstance(value, str) and value.isprintable() and 0 < len(value) < _LONGEST_PATH:
        path = os.path.expanduser(value.removeprefix("file://"))
        if _NAMES_A_PATH.search(key) or os.path.isfile(policy.turn.workspace.root / path):
            yield path


def _proposals(policy: Policy, call: ToolCall, tool: Tool) -> always.Proposals:
    if isinstance(tool, ShellTool):
        return always.for_line(policy, call.arguments["command"])
    if isinstance(tool, McpTool):
        return always.for_mcp(tool)
    return {"this tool": [Rule(Kind.TOOL, tool.name)]}
