import click
import pytest

from onyx_kernel import Cancelled, Effect, Refused, Tool, ToolCall, Verdict


@pytest.fixture
def call(scratch, plugin):
    def call(*policies, effect=Effect.READ, run=lambda call, turn: "Done", name="tool"):
        tools = plugin(register_tools=lambda: [Tool("tool", "", run, effect=effect)])
        onyx = scratch.open(tools, *(plugin(on_tool_call=policy) for policy in policies))
        return onyx.call_tool(ToolCall(name, {"path": "a.py"}), onyx.new_turn())

    return call


@pytest.mark.parametrize("effect", Effect)
def test_with_no_policy_a_read_runs_and_the_rest_ask(scratch, call, effect):
    reads = effect is Effect.READ
    assert (call(effect=effect).text == "Done") == reads
    assert len(scratch.host.questions) == (0 if reads else 1)


@pytest.mark.parametrize(
    ("decisions", "asked", "result"),
    [
        (["allow"], False, "allow"),
        (["allow", "ask"], True, "allow"),
        (["deny", "allow"], False, "deny"),
        (["ask", "deny"], False, "deny"),
    ],
)
def test_the_strictest_answer_wins(scratch, call, decisions, asked, result):
    scratch.host.answers = [True]
    policies = [lambda *, d=decision: Verdict(d) for decision in decisions]
    assert call(*policies, effect=Effect.WRITE).verdict.decision == result
    assert any("a.py" in question for question in scratch.host.questions) == asked


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (lambda: Verdict("deny", "Not today."), "Not today."),
        (lambda: 1 / 0, "plugin2 failed"),
        (lambda: "allow", "not an answer"),
        (lambda: Verdict("yes"), "plugin2 failed"),
    ],
)
def test_a_refused_call_does_not_run_and_gives_the_model_the_reason(call, policy, reason):
    ran = []
    result = call(policy, run=lambda call, turn: ran.append(call))
    assert (ran, result.failed, result.verdict.decision) == ([], True, "deny")
    assert reason in result.text


@pytest.mark.parametrize(
    ("error", "text"),
    [(Refused("Hidden."), "Refused: Hidden."), (KeyError("x"), "tool failed: KeyError: 'x'")],
)
def test_a_tools_failure_is_a_result(call, raising, error, text):
    assert call(run=lambda call, turn: raising(error)()).text == text


def test_ctrl_c_at_a_tools_question_stops_the_turn(call, raising):
    with pytest.raises(click.Abort):
        call(run=lambda call, turn: raising(click.Abort())())


def test_ctrl_c_at_a_policys_question_stops_the_turn_before_the_tool(call, raising):
    ran = []
    with pytest.raises(click.Abort):
        call(raising(click.Abort()), run=lambda call, turn: ran.append(call))
    assert ran == []


def test_an_unknown_tool_is_a_result(call):
    assert "no tool named other" in call(name="other").text


def test_a_turn_cancelled_while_the_call_is_judged_runs_nothing(call):
    ran = []
    with pytest.raises(Cancelled):
        call(lambda turn: turn.cancellation.cancel(), run=lambda call, turn: ran.append(call))
    assert ran == []


def test_tools_are_offered_in_name_order(scratch, plugin):
    tools = [Tool(name, "", str, effect=Effect.READ) for name in "cab"]
    onyx = scratch.open(plugin(register_tools=lambda: tools))
    assert [tool.name for tool in onyx.tools(onyx.new_turn())] == ["a", "b", "c"]
