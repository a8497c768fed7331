from pathlib import Path

import pytest
from pygls.uris import to_fs_path

CODE = "@app.route\ndef add(a, b):\n    return a - b\n\n\ndef other():\n    return 1\n"
FIXED = "```python:my shop.py\n@app.route\ndef add(a, b):\n    return a + b\n```"
NAME = "my shop.py"


@pytest.fixture
def editor(serve, scratch):
    scratch.write({NAME: "old = 1\n"})
    editor = serve()
    editor.open(NAME, CODE)
    return editor


def test_explain_sends_the_unsaved_selection_and_opens_the_answer(editor, scratch):
    scratch.backend.replies = ["It subtracts.\nThat is all.\x1b[2J"]
    editor.choose(editor.actions(NAME, editor.span(0, 0, 3, 0))["explain"])
    assert "lines 1-3" in scratch.backend.last_prompt
    assert scratch.backend.last_prompt.count("return a - b") == 2
    [shown] = editor.said("window/showDocument")
    assert Path(to_fs_path(shown["uri"])).read_text() == "It subtracts.\nThat is all.␛[2J"
    assert not editor.messages


def test_a_fix_is_staged_and_then_offered_for_keeping(editor, scratch):
    scratch.backend.replies = [FIXED]
    problem = {"range": editor.span(2, 4, 2, 9), "message": "wrong sign, see @.env"}
    fixes = editor.actions(NAME, problem["range"], diagnostics=[problem], only=["quickfix"])
    [fix] = fixes.values()
    editor.choose(fix)
    assert problem["message"] in scratch.backend.last_prompt
    assert editor.texts[NAME] == CODE
    editor.choose(editor.actions(NAME, problem["range"])["keep the pending change"])
    assert editor.texts[NAME] == CODE.replace("a - b", "a + b")


def test_an_edit_without_an_instruction_offers_some(editor, scratch):
    action = editor.actions(NAME, editor.span(1, 0, 2, 5))["edit by instruction"]
    editor.choose(action)
    assert not scratch.backend.requests
    editor.answers["window/showMessageRequest"] = lambda params: params["actions"][1]
    editor.choose(action)
    assert "Simplify it" in scratch.backend.last_prompt
    editor.run(
        "onyx.editSelection", {**action["command"]["arguments"][0], "instruction": "Use sum"}
    )
    assert "Use sum" in scratch.backend.last_prompt


def test_tests_for_a_selection_land_in_the_conventional_file(editor, scratch):
    scratch.backend.replies = ["```python\ndef test_other():\n    assert other() == 1\n```"]
    editor.choose(editor.actions(NAME, editor.span(5, 0, 7, 0))["generate tests"])
    assert "def other" in scratch.backend.last_prompt
    assert "a - b" not in scratch.backend.last_prompt
    editor.run("onyx.keep")
    assert "test_other" in (scratch.root / "tests/test_my shop.py").read_text()


def test_the_kill_switch_reaches_a_running_editor(editor, scratch):
    editor.run("onyx.ai", "off")
    assert editor.actions(NAME, editor.span(0, 0, 0, 0)) == {}
    assert editor.complete(NAME, 1, 3, trigger=1) == []
    with pytest.raises(editor.Failed, match="AI is off"):
        editor.run("onyx.chat", "Hello")
    editor.run("onyx.ai", "on")
    assert editor.actions(NAME, editor.span(0, 0, 0, 0))


def test_a_selection_inside_a_private_key_is_withheld(serve, scratch):
    rows = "".join(f"{'MadeUpRow' * 7}{number:02}\n" for number in range(9))
    editor = serve(installed=["chat", "airgap"])
    editor.answers["window/showMessageRequest"] = lambda params: params["actions"][0]
    editor.open("a.py", f"-----BEGIN PRIVATE KEY-----\n{rows}-----END PRIVATE KEY-----\n")
    editor.choose(editor.actions("a.py", editor.span(3, 0, 5, 0))["explain"])
    assert "lines 4-5" in scratch.backend.last_prompt
    assert "MadeUpRow" not in scratch.backend.last_prompt
