"""The agent's answer about each tool call, whichever plugin supplies the tool."""

import os
from collections.abc import Iterator

from attrs import evolve

from onyx_agent._mcp.names import mcp_identity
from onyx_agent._modes.mode import Mode
from onyx_agent._permissions import always
from onyx_agent._permissions.command_policy import judge_line
from onyx_agent._permissions.policy import PLAN_IS_READ_ONLY, Policy, naming_tool, strictest
from onyx_agent._permissions.rules import Kind, Rule
from onyx_agent._permissions.unreadable import drop_unreadable, readable
from onyx_kernel import Effect, Onyx, Tool, ToolCall, Turn, Verdict

__all__ = ["drop_unreadable", "readable", "verdict_for"]

_PATH_ARGUMENTS = ("path", "paths", "file", "files", "file_path", "source", "destination")


def verdict_for(onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn) -> Verdict:
    policy = Policy.of(onyx, turn)
    for problem in policy.book.problems:
        turn.host.notify(problem)
    verdict = judge_call(policy, call, tool.effect)
    if verdict.decision != "ask":
        return verdict
    proposals = _proposals(policy, call)
    offers = always.offers(policy, proposals, lambda tried: judge_call(tried, call, tool.effect))
    return evolve(verdict, always=offers)


def judge_call(policy: Policy, call: ToolCall, effect: Effect) -> Verdict:
    # A server's own word that a tool only reads counts for nothing.
    only_reads = effect is Effect.READ and not mcp_identity(call.name)
    if policy.mode is Mode.PLAN and not only_reads:
        return PLAN_IS_READ_ONLY
    by_name = policy.restriction(naming_tool(call.name))
    return strictest([*filter(None, [by_name]), _by_arguments(policy, call, only_reads)])


def _by_arguments(policy: Policy, call: ToolCall, only_reads: bool) -> Verdict:
    match call.name, call.arguments:
        case "shell", {"command": str(line)}:
            return judge_line(policy, line)
        case "write_file" | "edit_file", {"path": str(path)}:
            return policy.write(path)
        case "shell", _:
            return Verdict("deny", 'shell needs "command", as a string.')
        case "write_file" | "edit_file", _:
            return Verdict("deny", f'{call.name} needs "path", as a string.')
        case "read_file" | "list_dir" | "search", _:
            return policy.read(str(call.arguments.get("path") or "."))
        case "readMemory" | "writeMemory", _:
            return Verdict("allow", "Memory is kept outside the project.")
    if identity := mcp_identity(call.name):
        verdict = policy.mcp(":".join(identity))
    else:
        verdict = policy.other_tool(call.name, only_reads=only_reads)
    return strictest([verdict, *_path_refusals(policy, call, only_reads)])


def _path_refusals(policy: Policy, call: ToolCall, only_reads: bool) -> Iterator[Verdict]:
    """What another author's tool does with a path is unknown, so every denial counts."""
    root = policy.turn.workspace.root
    values = [call.arguments.get(name) for name in _PATH_ARGUMENTS]
    for path in (item for value in values for item in (value if type(value) is list else [value])):
        if isinstance(path, str) and path.isprintable():
            is_inside = (root / os.path.realpath(root / path)).is_relative_to(root)
            refusals = (
                policy.hiding(path) if is_inside and len(path) < 1024 else None,
                policy.path_restriction(Kind.READ, path),
                None if only_reads else policy.path_restriction(Kind.WRITE, path),
            )
            yield from filter(None, refusals)


def _proposals(policy: Policy, call: ToolCall) -> always.Proposals:
    if call.name == "shell":
        return always.for_line(policy, call.arguments["command"])
    if identity := mcp_identity(call.name):
        return always.for_mcp(*identity)
    return {"this tool": [Rule(Kind.TOOL, call.name)]}
