"""`permissions` and `bypass`."""

import os

import click

from onyx_agent._permissions.bypass import Bypass
from onyx_kernel import Effect, Onyx, OnyxError, Refused, ToolCall


@click.group(invoke_without_command=True)
@click.pass_context
def permissions(context: click.Context) -> None:
    """Show the rules for the model's tools. Without a rules file, create a starter."""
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
        onyx.host.notify(f"These mean nothing to Onyx: {', '.join(book.ignored)}.")
    if book.problems:
        raise OnyxError("\n".join(book.problems))
    if book.allow and not onyx.workspace.trust.granted:
        onyx.host.notify("The allow rules apply only after `onyx trust`.")


@permissions.command(context_settings={"ignore_unknown_options": True})
@click.argument("rule", nargs=-1, required=True)
@click.pass_obj
def check(onyx: Onyx, rule: tuple[str, ...]) -> None:
    """Say whether a call, such as 'Shell(git log -3)', would run, and why."""
    from onyx_agent._permissions.judging import judge_call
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
    """In chat, stop or resume asking for approval. Denials still apply."""
    from onyx_agent._permissions.files import read_rules

    switch = onyx.get(Bypass)
    wanted = state == "on" if state else not switch.is_on
    if wanted and read_rules(onyx).forbids_bypass:
        raise Refused("This project's permissions set disableBypassPermissionsMode.")
    switch.is_on = wanted
    bypassed = "Approvals are bypassed until this Onyx exits. Denials still apply."
    onyx.host.show(bypassed if wanted else "Approvals are asked for again.")


def _call_described_by(text: str) -> tuple[ToolCall, Effect]:
    from onyx_agent._mcp.names import qualified_name
    from onyx_agent._permissions.rules import Kind, Rule, parse_rule

    try:
        rule = parse_rule(text)
    except ValueError as error:
        raise click.UsageError(f"{error}.") from None
    match rule:
        case Rule(Kind.SHELL, line):
            return ToolCall("shell", {"command": line}), Effect.EXECUTE
        case Rule(Kind.READ, path):
            return ToolCall("read_file", {"path": path}), Effect.READ
        case Rule(Kind.WRITE, path):
            return ToolCall("write_file", {"path": path}), Effect.WRITE
        case Rule(Kind.TOOL, name):
            return ToolCall(name), Effect.EXECUTE
        case Rule(Kind.MCP, both) if qualified := qualified_name(*both.split(":", 1)):
            return ToolCall(qualified), Effect.EXECUTE
    raise click.UsageError(f"{text} does not describe one call of a tool that Onyx has.")


COMMANDS: tuple[click.Command, ...] = (permissions, bypass)
