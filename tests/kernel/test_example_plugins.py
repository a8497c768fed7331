import runpy
from pathlib import Path

import pytest

from onyx_kernel import Context, Refused, ToolCall

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"


@pytest.fixture
def example(scratch, plugin):
    def load(name):
        names = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        return scratch.open(plugin(**{n: f for n, f in names.items() if hasattr(f, "onyx_impl")}))

    return load


def test_the_context_source_adds_the_tickets_that_may_be_seen(scratch, example, ask):
    scratch.write({"tickets/1.md": "It leaks.", "tickets/2.md": "Private.", ".onyxnoai": "2.md"})
    request = ask(example("context_source"), "Fix #1, #2 and #3").request
    assert [(c.source, c.text) for c in request.prompt.context] == [("Ticket #1", "It leaks.")]
    assert not scratch.host.notices


def test_the_tool_counts_lines_but_not_of_a_hidden_file(scratch, example):
    scratch.write({"a.py": "a\nb\n", ".env": "A=1\n"})
    onyx = example("tool")
    calls = (ToolCall("count_lines", {"path": path}) for path in ("a.py", ".env"))
    counted, hidden = (onyx.call_tool(call, onyx.new_turn()) for call in calls)
    assert counted.text == "2"
    assert hidden.verdict.decision == "deny"


def test_the_guard_redacts_and_refuses(scratch, example, ask):
    onyx = example("guard")
    ask(onyx, "Is db-1.corp.example up?").read()
    assert scratch.backend.last_prompt == "Is <internal host> up?"
    with pytest.raises(Refused, match="marked confidential"):
        ask(onyx, context=[Context("plan.md", "Company Confidential")])


def test_the_backend_answers(scratch, example, ask):
    scratch.backend = None
    assert ask(example("backend"), "one\ntwo").read().text == "one\ntwo"
