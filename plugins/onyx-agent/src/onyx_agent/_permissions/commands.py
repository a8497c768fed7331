"""`permissions` and `bypass`."""

import os
from typing import Any

import click

from onyx_chat import Chat
from onyx_kernel import Effect, Onyx, OnyxError, Refused, Tool, ToolCall


@click.group(invoke_without_command=True)
@click.pass_context
def permissions(context: click.Context) -> None:
    """Show the permission rules. If there is no rules file, create one."""
    from onyx_agent._permissions import files

    if context.invoked_subcommand:
        return
    onyx: Onyx = context.obj
    if not os.path.lexists(path := onyx.workspace.root / files.SHARED):
        files.create_starter(onyx)
        onyx.host.notify("Created a starter file.")
    book = files.read_rules(onyx)
    lists = {"deny": book.deny, "ask": book.ask, "allow": book.allow}
    rows = [f"{name:<5}  {rule}  ({rule.file})" for name, rules in lists.items() for rule in rules]
    onyx.host.show("\n".join([str(path), *rows]))
    if book.ignored:
        onyx.host.notify(f"Onyx does not recognise these rules: {', '.join(book.ignored)}.")
    if book.problems:
        raise OnyxError("\n".join(book.problems))
    if book.allow and not onyx.workspace.trust.granted:
        onyx.host.notify("The allow rules apply only after `onyx trust`.")


@permissions.command(context_settings={"ignore_unknown_options": True})
@click.argument("rule", nargs=-1, required=True)
@click.pass_obj
def check(onyx: Onyx, rule: tuple[str, ...]) -> None:
    """Say whether a call, such as 'Shell(git log -3)', would run, and why."""
    from onyx_agent._permissions.judge import judge_call
    from onyx_agent._permissions.policy import STAGED, Policy

    policy = Policy.of(onyx, onyx.new_turn())
    verdict = judge_call(policy, *_call_described_by(" ".join(rule)))
    for problem in policy.book.problems:
        onyx.host.notify(problem)
    onyx.host.show(f"{'ask' if verdict is STAGED else verdict.decision}\n{verdict.reason}")


@permissions.command()
@click.pass_obj
def schema(onyx: Onyx) -> None:
    """Print the JSON Schema of the rules files."""
    from onyx_agent._permissions.files import SCHEMA

    onyx.host.show(SCHEMA.read_text(encoding="utf-8"), "json")


@click.command()
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False), required=False)
@click.pass_obj
def bypass(onyx: Onyx, state: str | None) -> None:
    """Turn approval prompts off or on for this chat. Deny rules still apply."""
    from onyx_agent._permissions.files import read_rules

    chat = onyx.find(Chat)
    wanted = state == "on" if state else not (chat and chat.bypass)
    if wanted and read_rules(onyx).forbids_bypass:
        raise Refused("This project's permissions set disableBypassPermissionsMode.")
    if not chat:
        raise click.UsageError("/bypass works only in a chat. Start one with `onyx chat`.")
    chat.bypass = wanted
    bypassed = "Approvals are bypassed in this chat. Deny rules still apply."
    onyx.host.show(bypassed if wanted else "Approval prompts are on again.")


def _call_described_by(text: str) -> tuple[ToolCall, Tool]:
    """With a tool that does nothing, and is judged as the real one would be."""
    from onyx_agent._mcp_tool import McpTool
    from onyx_agent._permissions.rules import Kind, Rule, parse_rule
    from onyx_agent._permissions.tools import OWNER, ShellTool

    try:
        rule = parse_rule(text)
    except ValueError as error:
        raise click.UsageError(f"{error}.") from None
    inert: dict[str, Any] = {"description": "", "run": lambda call, turn: "", "owner": OWNER}
    tool: Tool
    match rule:
        case Rule(Kind.SHELL):
            tool = ShellTool("shell", effect=Effect.EXECUTE, **inert)
        case Rule(Kind.READ):
            tool = Tool("read_file", effect=Effect.READ, reads=("path",), **inert)
        case Rule(Kind.WRITE):
            tool = Tool("write_file", effect=Effect.WRITE, writes=("path",), **inert)
        case Rule(Kind.TOOL, name):
            tool = Tool(name, effect=Effect.EXECUTE, **inert)
        case Rule(Kind.MCP, both) if "*" not in both:
            tool = McpTool.named(*both.split(":", 1))
        case _:
            raise click.UsageError(f"{text} does not describe one call of a tool that Onyx has.")
    names = ("command",) if isinstance(tool, ShellTool) else tool.reads + tool.writes
    return ToolCall(tool.name, dict.fromkeys(names, rule.pattern)), tool


COMMANDS: tuple[click.Command, ...] = (permissions, bypass)
