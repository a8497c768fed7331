"""A turn of many steps: it fits the window, can be steered, and never ends in a loop."""

from itertools import pairwise

import pytest

from onyx_chat import Chat, Conversation, events
from onyx_kernel import Effect, OnyxError, Overflow, Purpose, Tool, ToolCall, hookimpl
from onyx_kernel.testing import ScriptedBackend

TASK = "Rename every helper, and leave the comments."


class Model(ScriptedBackend):
    def stream(self, request):
        if request.prompt.purpose is Purpose.SUMMARY:
            self.replies.insert(0, "Half is done.")
        yield from super().stream(request)


class Tools:
    def __init__(self):
        self.ran = []

    @hookimpl
    def register_tools(self):
        def read(call, turn):
            self.ran.append(call)
            return turn.workspace.read(call.arguments["path"])

        def plan(call, turn):
            return "[ ] " + "the whole plan " * 30

        return [
            Tool("read", "Reads.", read, effect=Effect.READ),
            Tool("plan", "Plans.", plan, effect=Effect.READ, pinned=True),
            Tool(
                "touch",
                "Writes.",
                lambda call, turn: "Done.",
                effect=Effect.WRITE,
                writes=("path",),
            ),
        ]


def read(number):
    return ToolCall("read", {"path": f"m{number}.py"})


@pytest.fixture
def tools():
    return Tools()


@pytest.fixture
def start(scratch, tools):
    def start(*replies, window=4096, **settings):
        scratch.write({f"m{n}.py": f"value_{n} = {n}\n" * 120 for n in range(70)})
        scratch.write({"AGENTS.md": "Never touch vendor."})
        scratch.backend = Model(*replies, window=window)
        chosen = {"maxToolRounds": 100, "primer": False} | settings
        return scratch.open(tools, settings={f"onyxcode.chat.{k}": v for k, v in chosen.items()})

    return start


def prompts(scratch):
    asked = (r for r in scratch.backend.requests if r.prompt.purpose is Purpose.TURN)
    return ["\n".join(message.text for message in request.messages) for request in asked]


@pytest.mark.parametrize("summaries", [True, False])
def test_the_task_rules_plan_changes_and_newest_result_outlast_compaction(
    scratch, start, summaries
):
    scratch.host.answers = [True]
    script = [ToolCall("plan"), ToolCall("touch", {"path": "new.py"}), *map(read, range(65))]
    conversation = Conversation(start(*script, "Done.", autoSummarize=summaries))
    assert conversation.ask(TASK).text == "Done."
    for number, prompt in enumerate(prompts(scratch)[3:]):
        assert all(text in prompt for text in (TASK, "Never touch vendor.", "the whole plan"))
        assert prompt.count(f"value_{number} = ") == 120
    conversation.ask("And now?")
    assert all(text in prompts(scratch)[-1] for text in (TASK, "new.py", "the whole plan"))
    assert ("Half is done." in prompts(scratch)[-1]) == summaries
    assert not any("were cut" in notice for notice in scratch.host.notices)
    assert len(conversation.transcript()) == 2 * len(script) + 4


def test_between_compactions_each_request_extends_the_last(scratch, start):
    Conversation(start(*map(read, range(30)), window=8192)).ask(TASK)
    sent = [request.messages for request in scratch.backend.requests]
    breaks = sum(new[: len(old)] != old for old, new in pairwise(sent))
    assert 0 < breaks == len(scratch.host.notices) - 30 <= 4


def test_a_superseded_read_goes_before_an_older_one(scratch, start):
    scratch.write({"short.py": "kept = 1\n" * 40})
    again = [ToolCall("read", {"path": "m1.py", "try": n}) for n in range(9)]
    Conversation(start(ToolCall("read", {"path": "short.py"}), *again)).ask(TASK)
    assert prompts(scratch)[-1].count("kept = 1") == 40
    assert "[Dropped" in prompts(scratch)[-1]


def test_the_task_survives_the_round_limit_and_continue(scratch, start):
    conversation = Conversation(start(*map(read, range(40)), maxToolRounds=20))
    assert conversation.ask(TASK).finish_reason == "tool_limit"
    assert "go on?" in scratch.host.questions[-1]
    assert conversation.continue_reply().finish_reason == "stop"
    assert TASK in prompts(scratch)[-1]


def test_a_yes_at_the_round_limit_goes_on(scratch, start):
    scratch.host.answers = [True]
    answer = Conversation(start(*map(read, range(4)), maxToolRounds=2)).ask(TASK)
    assert (answer.finish_reason, len(answer.tool_calls)) == ("stop", 4)


@pytest.mark.parametrize("calls", [[read(1)], [read(1), read(2)], [read("missing")]])
def test_a_repeated_call_runs_twice_and_the_turn_ends_in_words(start, tools, calls):
    answer = Conversation(start(*calls * 25, window=16384)).ask(TASK)
    assert len(tools.ran) == 2 * len(calls)
    assert answer.finish_reason == "stuck"
    assert "same call" in answer.text


def test_a_read_may_be_repeated_after_a_change(scratch, start, tools):
    scratch.host.answers = [True] * 3
    script = [c for n in range(3) for c in (read(1), ToolCall("touch", {"path": f"{n}.py"}))]
    assert Conversation(start(*script, read(1), window=16384)).ask(TASK).finish_reason == "stop"
    assert len(tools.ran) == 4


def test_an_empty_reply_is_asked_for_once_more_and_then_reported(scratch, start):
    thought = "<think>Hm.</think>"
    conversation = Conversation(start(read(1), thought, "Found it.", thought, thought))
    assert conversation.ask(TASK).text == "Found it."
    assert conversation.ask("More?").finish_reason == "empty"
    assert "no answer" in scratch.host.notices[-1]


def test_reasoning_goes_back_within_its_turn_only(scratch, start):
    conversation = Conversation(start(["<think>Read it first.</think>", read(1)]))
    conversation.ask(TASK)
    conversation.ask("More?")
    _, within, later = ([m.reasoning for m in r.messages] for r in scratch.backend.requests)
    assert "Read it first." in within
    assert not any(later)


def test_a_message_typed_meanwhile_reaches_the_next_step(scratch, start):
    heard = []

    def type_once(event):
        heard.append(event)
        if isinstance(event, events.ToolStarted):
            chat.steer("Skip m2.")

    chat = Chat(start(read(1)), on_event=type_once)
    chat.send(TASK)
    roles = [message.role for message in scratch.backend.requests[-1].messages]
    assert roles[-3:] == ["tool", "assistant", "user"]
    assert prompts(scratch)[-1].endswith("Skip m2.")
    assert chat.unsent() == []
    assert events.Steered("Skip m2.") in heard
    assert events.Steered("Skip m2.") in chat.conversation.replay()


def test_a_sentence_refuses_a_call_and_those_after_it_and_reaches_the_model(scratch, start, tools):
    def answer(event):
        return "Use b.py instead." if isinstance(event, events.Approval) else None

    Chat(start([ToolCall("touch", {"path": "a.py"}), read(1)]), on_event=answer).send(TASK)
    assert tools.ran == []
    assert prompts(scratch)[-1].endswith("Use b.py instead.")


def test_what_was_done_before_a_failure_is_remembered_and_roles_alternate(scratch, start):
    conversation = Conversation(start(read(1), OnyxError("The server went away.")))
    with pytest.raises(OnyxError):
        conversation.ask(TASK)
    conversation.ask("Again")
    roles = [message.role for message in scratch.backend.requests[-1].messages]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


def test_a_prompt_that_the_server_finds_too_long_is_sent_again(start):
    assert Conversation(start(read(1), Overflow("Too long."), "Done.")).ask(TASK).text == "Done."
