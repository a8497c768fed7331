"""A light model gets one way to do what was asked, and cannot turn a question into an edit."""

import pytest

from onyx_chat import Conversation
from onyx_chat._conversation.intent import file_names, is_question
from onyx_kernel import Model, ToolCall
from onyx_kernel.testing import ScriptedBackend

GEO = "def area(w, h):\n    return w * h\n\n\ndef perimeter(w, h):\n    return w + h\n"
FIXED = GEO.replace("w + h", "2 * (w + h)")


@pytest.fixture
def talk(scratch):
    def start(*replies):
        scratch.installed = ["onyx-chat", "onyx-agent"]
        scratch.write({"src/geo.py": GEO})
        scratch.backend = ScriptedBackend(*replies)
        scratch.backend.model = Model("tiny-350m", 8192)
        return Conversation(scratch.open())

    return start


@pytest.mark.parametrize(
    ("message", "asks"),
    [
        ("What does perimeter in @geo.py return?", True),
        ("how do I add a side", True),
        ("Please explain geo.py", True),
        ("In geo.py, where is the fix needed", True),
        ("Was macht diese Funktion?", True),
        ("Find the bug. Don't change anything.", True),
        ("Why does this fail?\n```\nadd(1)\n```", True),
        ("Could you fix perimeter?", False),
        ("Why is it slow? Make it faster.", False),
        ("What is wrong, and fix it", False),
        ("perimeter should count all four sides.", False),
        ("Do the same for area.", False),
        ("Fix perimeter without changing anything else.", False),
        ("is_square gives the wrong answer.", False),
    ],
)
def test_a_question_is_told_from_a_request(message, asks):
    assert is_question(message) == asks


@pytest.mark.parametrize(
    ("message", "has_tools"),
    [
        ("Hello!", False),
        ("Hi there, thanks a lot", False),
        ("How do I reverse a list in Python?", False),
        ("What is a closure?", False),
        ("Hi, where is the area computed?", True),
        ("How do I call half_area?", True),
        ("How do I add a shape to this project?", True),
        ("Looks good, go ahead.", True),
    ],
)
def test_small_talk_and_general_questions_get_no_tools(scratch, talk, message, has_tools):
    talk().ask(message)
    assert bool(scratch.backend.requests[0].prompt.tools) == has_tools


def test_file_names_are_found_in_prose():
    assert file_names("Fix a.py, src/b.js. Not @c.py, 1.5 or os.exit(1)") == ["a.py", "src/b.js"]


@pytest.mark.parametrize(
    "reply",
    [
        f"```python:src/geo.py\n{FIXED}```",
        ToolCall("write_file", {"path": "src/geo.py", "content": FIXED}),
    ],
)
def test_a_question_stages_nothing_by_any_route(talk, reply):
    conversation = talk(reply)
    assert conversation.ask("What does perimeter in geo.py return?").changes == {}
    assert conversation.changes.list() == []


def test_a_named_file_is_attached_and_written_out_again(scratch, talk):
    conversation = talk(f"```python\n{FIXED}```\nUse it so:\n```python\nperimeter(1, 2)\n```")
    conversation.ask("perimeter in geo.py is wrong.")
    assert GEO in scratch.backend.last_prompt
    assert scratch.backend.requests[0].prompt.tools == []
    assert [change.new for change in conversation.changes.list()] == [FIXED]
    assert conversation.turns()[0][1] == "perimeter in geo.py is wrong."


def test_a_new_file_needs_no_name_on_its_block(talk):
    answer = talk("```python\ndef one():\n    return 1\n```").ask("Write one.py, which gives 1.")
    assert answer.changes == {"one.py": "added"}


def test_code_that_does_not_parse_is_refused_and_asked_for_once_more(scratch, talk):
    conversation = talk(f"```python\n{FIXED.replace('h):', 'h)')}```", f"```python\n{FIXED}```")
    conversation.ask("Fix perimeter in geo.py.")
    assert "syntax error" in scratch.backend.last_prompt
    assert [change.new for change in conversation.changes.list()] == [FIXED]


def test_other_work_gets_a_few_simple_tools(scratch, talk):
    talk().ask("Run the tests and mend what fails.")
    tools = {tool.name: tool for tool in scratch.backend.requests[0].prompt.tools}
    assert sorted(tools) == ["edit_file", "list_dir", "read_file", "search", "shell", "write_file"]
    assert list(tools["edit_file"].parameters["properties"]) == ["path", "old", "new"]


def test_the_starter_answers_a_question_and_makes_a_one_line_fix(scratch, starter_model):
    scratch.installed, scratch.backend = ["onyx-chat", "onyx-agent", "onyx-models"], None
    scratch.write({"geo.py": GEO})
    onyx = scratch.open(settings={"onyxcode.ai.model": str(starter_model)})
    answer = Conversation(onyx).ask("What does perimeter in @geo.py return?")
    assert answer.text
    assert answer.changes == {}
    conversation = Conversation(onyx)
    conversation.ask("perimeter in geo.py should count all four sides of the rectangle.")
    exec(conversation.changes.list()[0].new, names := {})
    assert (names["perimeter"](2, 3), names["area"](2, 3)) == (10, 6)
