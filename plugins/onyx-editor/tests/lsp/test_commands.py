import subprocess
import threading

import click
import pytest

from onyx_kernel import ToolCall, hookimpl

WITH_CHAT = {"experimental": {"onyx": {"chat": True}}}


class Extra:
    def __init__(self):
        self.began = threading.Event()

    @hookimpl
    def register_commands(self):
        @click.command()
        @click.pass_obj
        def wait(onyx):
            turn = onyx.new_turn()
            self.began.set()
            while not threading.Event().wait(0.01):
                turn.cancellation.check()

        return [wait, click.Command("typed", callback=lambda: click.prompt("Name"))]


def output(editor, kind):
    return "".join(said["text"] for said in editor.said("onyx/output") if said["kind"] == kind)


def test_the_command_tree_is_offered_less_what_needs_a_shell(serve):
    editor = serve(Extra())
    offered = set(editor.offers["executeCommandProvider"]["commands"])
    assert {"onyx.changes.keep", "onyx.config.set", "onyx.wait"} <= offered
    assert not {"onyx.ask", "onyx.lsp", "onyx.acp"} & offered
    for line in ("/lsp", "/chat", "/typed", "/index --watch"):
        with pytest.raises(editor.Failed, match="needs a shell"):
            editor.run("onyx.chat", line)
    editor.run("onyx.config.get", "onyxcode.autocomplete.debounceMs")
    assert "0" in editor.messages


def test_with_no_other_plugin_it_still_answers(serve):
    editor = serve(installed=[])
    editor.open("a.py", "x = su")
    assert editor.complete("a.py", 0, 6) == []
    assert editor.ask("onyx/nextEdit", editor.at("a.py", 0, 6)) is None
    assert editor.actions("a.py", editor.span(0, 0, 0, 1)) == {}
    assert {"name": "ai", "text": "AI: on"} in editor.ask("onyx/status")
    assert editor.ask("onyx/history") == []
    with pytest.raises(editor.Failed, match="onyx-chat"):
        editor.ask("onyx/chat", {"text": "Hello"})


def test_chat_streams_remembers_and_is_reopened(serve, scratch):
    scratch.backend.replies = ["Paris is the capital.", "```python:new.py\nx = 1\n```"]
    editor = serve(capabilities=WITH_CHAT)
    editor.ask("onyx/chat", {"text": "-What's the capital?"})
    assert len(editor.said("onyx/output")) > 1
    assert output(editor, "reply") == "Paris is the capital."
    editor.ask("onyx/chat", {"text": "Write it down"})
    assert "Paris" in scratch.backend.last_prompt
    assert "+x = 1" in output(editor, "changes")
    history = serve(capabilities=WITH_CHAT).ask("onyx/history")
    assert [said["kind"] for said in history] == [*["question", "reply"] * 2, "changes"]
    assert history[0]["text"] == "-What's the capital?"
    editor.ask("onyx/chat", {"text": "/new"})
    editor.ask("onyx/chat", {"text": "/say It's new"})
    assert "Paris" not in scratch.backend.last_prompt
    editor.ask("onyx/chat", {"text": "/changes keep --help"})
    assert "--hunk" in output(editor, "result")


@pytest.mark.parametrize(("choice", "is_made"), [(None, False), (0, False), (1, True)])
def test_a_tool_call_asks_through_the_editor(serve, scratch, choice, is_made):
    scratch.backend.replies = [ToolCall("write_file", {"path": "new.py", "content": "x = 1\n"})]
    editor = serve(installed=["chat", "agent"])
    if choice is not None:
        editor.answers["window/showMessageRequest"] = lambda params: params["actions"][choice]
    editor.run("onyx.chat", "/ask Make new.py")
    assert editor.said("window/showMessageRequest")
    assert (scratch.root / "new.py").exists() == is_made
    editor.run("onyx.chat", "/plan")
    assert {"name": "mode", "text": "Mode: Plan"} in editor.ask("onyx/status")


@pytest.mark.parametrize("how", ["command", "cancel"])
def test_a_command_can_be_stopped_and_typing_goes_on_meanwhile(serve, scratch, how):
    editor = serve(extra := Extra())
    running = editor.begin("workspace/executeCommand", {"command": "onyx.wait"})
    assert extra.began.wait(60)
    editor.open("a.py", "x = su")
    assert editor.complete("a.py", 0, 6)
    if how == "command":
        editor.run("onyx.stop")
    else:
        editor.tell("$/cancelRequest", {"id": running.id})
    editor.run("onyx.chat", "Hello")
    assert running.done()
    assert scratch.backend.requests


def test_a_question_that_nobody_answers_can_be_stopped(serve, scratch, until):
    scratch.backend.replies = [ToolCall("write_file", {"path": "new.py", "content": "x = 1\n"})]
    editor = serve(installed=["chat", "agent"])
    editor.answers["window/showMessageRequest"] = None
    running = editor.begin("onyx/chat", {"text": "Make new.py"})
    until(lambda: editor.said("window/showMessageRequest"))
    editor.run("onyx.stop")
    running.result(60)
    assert not (scratch.root / "new.py").exists()


@pytest.mark.parametrize(
    ("method", "params", "message"),
    [
        ("onyx/nextEdit", {"position": 3}, "not valid"),
        ("onyx/chat", {"text": ""}, "not valid"),
        ("onyx/chat", {"text": "/keep 'a"}, "quotation"),
        ("onyx/chat", {"text": "/nonsense"}, "no command"),
        ("onyx/nonsense", {}, "Not Found"),
        ("workspace/executeCommand", {"command": "onyx.explain"}, "code action"),
        ("workspace/executeCommand", {"command": "onyx.keep", "arguments": [{}]}, "words"),
        ("workspace/executeCommand", {"command": "onyx.keep", "arguments": ["-x"]}, "option"),
    ],
)
def test_a_bad_request_gets_a_plain_error(serve, method, params, message):
    editor = serve()
    with pytest.raises(editor.Failed, match=message):
        editor.ask(method, params)
    assert editor.ask("onyx/status")


def test_an_editor_that_starts_with_ai_off_can_turn_it_on(serve, scratch):
    subprocess.run(["git", "init", "-q", scratch.root], check=True)
    serve().run("onyx.ai", "off")
    editor = serve(installed=["chat", "agent", "fim"], capabilities=WITH_CHAT)
    assert editor.ask("onyx/history") == []
    editor.run("onyx.ai", "on")
    editor.run("onyx.chat", "Hello")
    assert output(editor, "reply") == "OK"


@pytest.mark.parametrize("method", ["onyx/status", "onyx/history"])
def test_a_request_that_takes_no_params_may_leave_them_out(serve, method):
    editor = serve()
    assert editor.begin(method, omit_params=True).result(60) == editor.ask(method, {})


def test_a_client_can_have_the_events_themselves(serve, scratch):
    scratch.backend.replies = [ToolCall("todo", {"items": ["Test"]}), "Done.\x1b"]
    capabilities = {"experimental": {"onyx": {"chat": True, "events": True}}}
    editor = serve(installed=["chat", "agent"], capabilities=capabilities)
    editor.ask("onyx/chat", {"text": "Go"})
    heard = {event["type"]: event for event in editor.said("onyx/event")}
    assert heard["todos"]["items"] == [{"text": "Test", "status": "pending"}]
    assert heard["text"]["text"] == "Done.␛"
    assert not editor.said("onyx/output")


@pytest.mark.parametrize("is_hidden_later", [False, True])
def test_the_model_hears_once_of_the_problems_that_its_edit_caused(serve, scratch, is_hidden_later):
    def report(*messages):
        found = [{"range": editor.span(n, 0, n, 1), "message": m} for n, m in enumerate(messages)]
        found = [{**each, "severity": 1, "code": 7} for each in found]
        editor.tell("onyx/didChangeDiagnostics", {"uri": editor.uri("a.py"), "diagnostics": found})

    scratch.write({"a.py": "x = 1\n"})
    scratch.backend.replies = ["```python:a.py\nx = y\n```"]
    editor = serve()
    editor.open("a.py", "x = 1\n")
    report("x is unused")
    for line in ("Change @a.py", "/keep"):
        editor.run("onyx.chat", line)
    report("y is undefined", "x is unused")
    scratch.write({".onyxnoai": "a.py" * is_hidden_later})
    editor.run("onyx.chat", "Good?")
    asked = scratch.backend.requests[-1].question.text
    assert ("a.py:1: error: y is undefined" in asked, "unused" in asked) == (
        not is_hidden_later,
        False,
    )
    report("y is undefined", "the user's own")
    editor.run("onyx.chat", "And now?")
    assert scratch.backend.requests[-1].question.text == "And now?"


@pytest.mark.parametrize(("answer", "is_sent"), [({"result": None}, False), ({"error": {}}, True)])
def test_a_dismissed_sanitizer_sends_nothing_and_one_that_cannot_ask_redacts(
    serve, scratch, until, answer, is_sent
):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    editor = serve(installed=["chat", "airgap"])
    editor.answers["window/showMessageRequest"] = None
    turn = editor.begin("onyx/chat", {"text": f"Is {key} valid?"})
    until(lambda: editor.said("window/showMessageRequest"))
    editor.reply(**answer)
    turn.result(60)
    assert len(scratch.backend.requests) == is_sent
    assert key not in repr([request.messages for request in scratch.backend.requests])
