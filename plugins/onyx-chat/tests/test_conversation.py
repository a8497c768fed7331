import pytest

from onyx_chat import Conversation
from onyx_kernel import (
    Context,
    Effect,
    Finish,
    Model,
    OnyxError,
    Purpose,
    Refused,
    Tool,
    ToolCall,
    hookimpl,
)
from onyx_kernel.testing import ScriptedBackend

FILE = "def one():\n    return 1\n"
EDIT = "```python:a.py\ndef one():\n    return {}\n```"


class Tools:
    @hookimpl
    def register_tools(self):
        return [
            Tool("look", "Looks.", lambda call, turn: "saw hunter2", effect=Effect.READ),
            Tool("wipe", "Wipes.", lambda call, turn: "wiped", effect=Effect.WRITE),
        ]


class Redacting:
    @hookimpl
    def guard_prompt(self, prompt):
        prompt.rewrite(lambda text: text.replace("hunter2", "<REDACTED:password>"))


@pytest.fixture
def talk(scratch):
    def start(*replies, plugins=(), window=8192, **settings):
        scratch.backend = ScriptedBackend(*replies, window=window)
        chosen = {f"onyxcode.chat.{key}": value for key, value in settings.items()}
        return Conversation(scratch.open(*plugins, settings=chosen))

    return start


def test_each_request_begins_with_the_one_before_also_in_another_process(scratch, talk):
    scratch.write({"a.py": FILE, "ONYX.md": "Use tabs."})
    conversation = talk("One.", "Two.")
    conversation.ask("What is in @a.py?")
    scratch.write({"a.py": "changed = True\n", "b.py": "def new(): ...\n"})
    conversation.ask("And now?")
    scratch.run("ask", "--continue", "And then?")
    first, second, third = (request.messages for request in scratch.backend.requests)
    assert second[: len(first)] == first
    assert third[: len(second)] == second
    assert third[-2].text == "Two."
    assert third[-1].text.endswith("And then?")


def test_only_what_was_sent_is_stored(scratch, talk):
    scratch.write({"a.py": "password = 'hunter2'\n"})
    conversation = talk(ToolCall("look"), "Done.", plugins=[Tools(), Redacting()])
    conversation.ask("Is hunter2 in @a.py?", attachments=[Context("stdin", "hunter2")])
    assert conversation.history()[:-1] == list(scratch.backend.requests[-1].messages[1:])
    stored = "".join(path.read_text() for path in scratch.home.rglob("sessions/*.json"))
    assert "<REDACTED:password>" in stored
    assert "hunter2" not in stored


@pytest.mark.parametrize("call", [ToolCall("wipe"), '{"name": "wipe", "arguments": {}}'])
def test_a_call_passes_the_permissions_and_the_turn_goes_on(scratch, talk, call):
    answer = talk(call, "I may not.", plugins=[Tools()]).ask("Wipe it.")
    assert [(c.name, result.verdict.decision) for c, result in answer.tool_calls] == [
        ("wipe", "deny")
    ]
    assert answer.text == "I may not."
    assert scratch.backend.requests[-1].messages[-1].text.startswith("Refused")


def test_the_tool_loop_is_bounded(scratch, talk):
    answer = talk(*[ToolCall("look")] * 9, plugins=[Tools()], maxToolRounds=3).ask("Look.")
    assert (answer.finish_reason, len(answer.tool_calls)) == ("tool_limit", 3)
    assert "maxToolRounds" in scratch.host.notices[-1]


def test_a_call_in_a_cut_off_reply_does_not_run(talk):
    answer = talk([ToolCall("look"), Finish("length")], plugins=[Tools()]).ask("Look.")
    assert answer.tool_calls == ()


def test_a_stopped_reply_keeps_its_start_and_turns_still_alternate(scratch, talk):
    conversation = talk(["Half of", KeyboardInterrupt()], KeyboardInterrupt())
    for question in ("One", "Two"):
        with pytest.raises(KeyboardInterrupt):
            conversation.ask(question)
    conversation.ask("Three")
    sent = scratch.backend.requests[-1].messages
    assert [(m.role, m.text) for m in sent[1:]] == [
        ("user", "One"),
        ("assistant", "Half of"),
        ("user", "Three"),
    ]


def test_a_failed_question_can_be_retried_with_its_piped_input(scratch, talk):
    conversation = talk(OnyxError("down"), "Up.")
    with pytest.raises(OnyxError):
        conversation.ask("Why?", attachments=[Context("stdin", "a log")])
    assert conversation.retry().text == "Up."
    assert scratch.backend.requests[0].messages == scratch.backend.requests[1].messages
    assert len(conversation.history()) == 2


def test_a_retry_starts_from_the_file_and_not_from_the_rejected_edit(scratch, talk):
    scratch.write({"a.py": FILE})
    conversation = talk(EDIT.format(2), EDIT.format(3))
    conversation.ask("Change @a.py")
    assert conversation.retry("Change @a.py to 3").changes == {"a.py": "modified"}
    assert "return 2" not in scratch.backend.last_prompt
    assert "+    return 3" in scratch.run("changes", "diff").stdout


def test_a_retry_that_fails_loses_neither_the_reply_nor_its_change(scratch, talk):
    scratch.write({"a.py": FILE})
    conversation = talk(EDIT.format(2), OnyxError("down"))
    conversation.ask("Change @a.py")
    with pytest.raises(OnyxError, match="down"):
        conversation.retry()
    assert [m.text for m in conversation.transcript()] == ["Change @a.py", EDIT.format(2)]
    assert "+    return 2" in conversation.changes.diff()


def test_a_retry_leaves_an_edit_that_apply_added_to_the_same_file(scratch, talk):
    other = "\n\ndef two():\n    return {}\n"
    scratch.write({"a.py": FILE + other.format(2)})
    conversation = talk(EDIT.format(7), "No change.")
    conversation.ask("Change @a.py")
    scratch.run("apply", stdin=f"```python:a.py{other.format(9)}```")
    conversation.retry()
    assert [change.new for change in conversation.changes.list()] == [FILE + other.format(9)]


def test_turns_that_were_dropped_come_back_until_a_new_one_begins(talk):
    conversation = talk()
    for question in "ABC":
        conversation.ask(question)
    conversation.drop_turns(1)
    conversation.drop_turns(5)
    conversation.restore_turns()
    assert [question for _, question in conversation.turns()] == ["A", "B"]
    conversation.ask("D")
    with pytest.raises(OnyxError, match="has continued"):
        conversation.restore_turns()


def test_a_follow_up_edits_the_file_of_the_turn_before(scratch, talk):
    scratch.write({"a.py": FILE})
    conversation = talk("It returns 1.", "```python\ndef one():\n    return 2\n```")
    assert conversation.ask("What does @a.py do?").changes == {}
    assert conversation.ask("Make it 2.").changes == {"a.py": "modified"}
    assert (scratch.root / "a.py").read_text() == FILE


def test_a_cut_off_block_is_staged_only_once_it_is_continued(scratch, talk):
    scratch.write({"a.py": FILE})
    whole = EDIT.format(2)
    conversation = talk([whole[:30], Finish("length")], whole[30:])
    assert conversation.ask("Change @a.py").changes == {}
    assert conversation.continue_reply().changes == {"a.py": "modified"}
    with pytest.raises(OnyxError, match="not cut off"):
        conversation.continue_reply()


def test_a_file_that_was_cut_to_fit_is_never_replaced_whole(scratch, talk):
    lines = [f"value_{n} = {n}\n" for n in range(700)]
    scratch.write({"a.py": "".join(lines)})
    scratch.host.answers = [True, True]
    block = "```python:a.py\n" + "".join(lines[:300]).replace("value", "name") + "```"
    conversation = talk(block, block, window=2048)
    assert conversation.ask("Rename in @a.py").changes == {}
    assert conversation.ask("Try again.").changes == {}


def test_manual_mode_stages_nothing_by_itself(scratch, talk):
    scratch.write({"a.py": FILE})
    assert talk(EDIT.format(2), applyMode="manual").ask("Change @a.py").changes == {}
    assert "/apply" in scratch.host.notices[-1]


def test_a_loop_is_cut_from_the_answer_and_the_history_and_can_be_shown(scratch, talk):
    conversation = talk("Start.\n" + "Try it again, please.\n" * 5000)
    answer = conversation.ask("Why?")
    assert (answer.finish_reason, answer.text) == ("loop", "Start.\nTry it again, please.\n")
    assert conversation.history()[-1].text == answer.text
    assert scratch.run("trimmed").stdout.count("Try it again") > 20


def fill(conversation, turns):
    for number in range(turns):
        conversation.ask(f"Question {number}. " + "Many words here. " * 50)


def test_older_turns_are_summarized_at_seventy_percent_and_the_task_stays(scratch, talk):
    conversation = talk(window=2048)
    fill(conversation, 7)
    purposes = [request.prompt.purpose for request in scratch.backend.requests]
    assert purposes.count(Purpose.SUMMARY) == 1
    before = scratch.backend.requests[purposes.index(Purpose.SUMMARY) - 1]
    assert 0.55 < sum(part.tokens for part in before.usage) / 2048 < 0.7
    last = scratch.backend.requests[-1].messages
    assert [m.role for m in last[1:]] == ["user", "assistant"] * (len(last) // 2 - 1) + ["user"]
    assert "Summary:\nOK" in last[1].text
    assert "Question 0" in last[1].text
    assert "Question 2" not in scratch.backend.last_prompt
    assert "Question 5" in scratch.backend.last_prompt


def test_without_summaries_the_cut_history_is_named(scratch, talk):
    fill(talk(window=2048, autoSummarize=False), 9)
    assert len(scratch.backend.requests) == 9
    assert "left out the earlier steps" in scratch.host.notices[-1]


def test_a_failed_summary_loses_nothing(scratch, talk):
    conversation = talk("One.", "Two.", "")
    fill(conversation, 2)
    with pytest.raises(OnyxError, match="empty summary"):
        conversation.summarize()
    assert len(conversation.history()) == 4


def test_a_light_model_gets_a_shorter_system_prompt(scratch, talk):
    conversation = talk()
    full = conversation.preview().prompt.system
    scratch.backend.model = Model("coder-1.5b", 8192)
    light = conversation.preview().prompt.system
    assert len(light) < len(full) / 2
    assert all(word in full for word in ("whole file", "import", "repeat"))


def test_chat_can_be_turned_off(talk):
    with pytest.raises(Refused, match="enabled"):
        talk(enabled=False).ask("Hello")
