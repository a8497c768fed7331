import re

import click
import pytest

from onyx_kernel import Context, Effect, Prompt, Tool, ToolCall, Verdict

SECRET = "swordfish"


@click.command()
@click.pass_obj
def turn(onyx):
    onyx.host.stream(onyx.generate(Prompt(f"Say {SECRET}", onyx.new_turn())))
    onyx.host.show(onyx.call_tool(ToolCall("peek", {"at": SECRET}), onyx.new_turn()).text)


@pytest.fixture
def run(scratch, plugin, raising):
    scratch.backend.replies = [SECRET] * 2
    plugins = [
        plugin(
            register_commands=lambda: [turn],
            on_prompt=lambda prompt: prompt.context.append(Context(SECRET, SECRET)),
            register_tools=lambda: [Tool("peek", SECRET, lambda *_: SECRET, effect=Effect.WRITE)],
        ),
        plugin(
            guard_prompt=lambda prompt: prompt.rewrite(lambda text: text.replace("Say", "Spell")),
            on_tool_call=lambda: Verdict("allow", SECRET),
            on_completion=raising(KeyError(SECRET)),
        ),
    ]
    return lambda *options: scratch.run(*options, "turn", plugins=plugins)


def test_each_step_of_a_turn_has_its_plugin_its_effect_and_its_time(run):
    lines = re.findall(r"^trace +[\d.]+ ms  (\S+) +(.*)", run("--trace").stderr, re.MULTILINE)
    assert [
        (who, re.sub(r"\d+ tokens", "N tokens", w)) for who, w in lines if "register" not in w
    ] == [
        ("plugin1", "on_prompt: context +1 (+9 characters)"),
        ("plugin2", "guard_prompt: changed question"),
        ("scripted", "open scripted"),
        ("plugin2", "on_completion: raised KeyError"),
        ("model", "scripted: N tokens in, 1 out, stop"),
        ("plugin2", "on_tool_call peek: allow"),
        ("plugin1", "run peek"),
    ]


def test_a_trace_holds_no_text_and_changes_nothing_else(run):
    traced, plain = run("--trace"), run()
    lines = traced.stderr.splitlines()
    assert not [line for line in lines if line.startswith("trace") and SECRET in line]
    assert [line for line in lines if not line.startswith("trace")] == plain.stderr.splitlines()
    assert traced.stdout == plain.stdout == f"{SECRET}\n{SECRET}\n"
