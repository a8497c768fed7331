"""The chat, for a client that draws it from events and pushed state."""

import threading

import pytest

from onyx_kernel import ToolCall
from onyx_kernel.testing import ScriptedBackend

CREATE = ToolCall("write_file", {"path": "new.py", "content": "n = 1\n"})
SCRIPTED = """
from onyx_kernel import ToolCall
from onyx_kernel.testing import ScriptedBackend

edit = ToolCall("edit_file", {"path": "a.py", "old": "1", "new": "2"})
register_backends = ScriptedBackend(edit, "Done.").register_backends
"""


class Held(ScriptedBackend):
    """Its first reply waits until it is released or stopped."""

    def __init__(self, *replies):
        super().__init__(*replies)
        self.began, self.released = threading.Event(), threading.Event()

    def stream(self, request):
        if not self.began.is_set():
            yield "Well, "
            self.began.set()
            with request.prompt.turn.cancellation.interrupting(self.released.set):
                self.released.wait()
        yield from super().stream(request)


def held_turn(panel, scratch, *replies):
    scratch.backend = Held(*replies)
    editor = panel()
    turn = editor.begin("onyx/chat", {"text": "Go"})
    assert scratch.backend.began.wait(60)
    return editor, turn


def questions(editor):
    events = editor.ask("onyx/transcript")["events"]
    return [event["question"] for event in events if event["type"] == "turn_started"]


def test_the_real_process_takes_a_question_through_to_a_kept_hunk(launch, install, scratch):
    install(SCRIPTED)
    scratch.write({"a.py": "x = 1\n"})
    editor = launch()
    editor.initialize(editor.PANEL)
    assert "onyx-agent" in editor.offers["experimental"]["onyx"]["plugins"]
    for name in ("state", "status", "transcript", "history", "sessions"):
        assert editor.begin(f"onyx/{name}", omit_params=True).result(60) is not None
    editor.open("a.py", "x = 1\n")
    editor.send("Change it", {"kind": "file", "uri": editor.uri("a.py")})
    kinds = [event["type"] for event in editor.said("onyx/event")]
    wanted = ["turn_started", "sources", "tool_started", "edited", "tool_ended", "text"]
    assert sorted(wanted, key=kinds.index) == wanted
    assert (kinds[-1], editor.events("notice")) == ("turn_ended", [])
    [change] = editor.state["changes"]
    assert (change["uri"], change["added"], editor.state["busy"]) == (editor.uri("a.py"), 1, False)
    hunk = {"path": "a.py", "version": change["version"], "hunks": [1]}
    editor.ask("onyx/settle", {"action": "keep", **hunk})
    assert (editor.texts["a.py"], editor.state["changes"], editor.junk) == ("x = 2\n", [], [])


def test_a_transcript_comes_back_after_a_restart_and_sessions_can_be_switched(panel, scratch):
    scratch.backend.replies = [ToolCall("todo", {"items": ["Test"]}), "Done."]
    first = panel()
    revision = first.state["revision"]
    first.send("One")
    assert (first.state["revision"], first.state["title"]) == (revision, "One")
    assert first.state["context"]["window"] == 8192
    editor = panel()
    replayed = {event["type"]: event for event in editor.ask("onyx/transcript")["events"]}
    assert (replayed["todos"], replayed["text"]["text"]) == (first.events("todos")[0], "Done.")
    editor.ask("onyx/command", {"words": ["new"]})
    assert questions(editor) == []
    [saved] = editor.ask("onyx/sessions")
    editor.ask("onyx/command", {"words": ["resume", saved["id"]]})
    assert (editor.state["session"], questions(editor)) == (first.state["session"], ["One"])


def test_editing_an_earlier_message_replaces_all_that_followed(panel, scratch):
    editor = panel()
    for text in ("One", "Two", "Three"):
        editor.send(text)
    revision = editor.state["revision"]
    with pytest.raises(editor.Failed, match="only 3"):
        editor.ask("onyx/amend", {"turnsBack": 4, "text": "None"})
    for answer, left in [("No", ["One", "Two", "Three"]), ("Yes", ["One", "--Second"])]:
        editor.answers["onyx/ask"] = lambda params, answer=answer: answer
        editor.ask("onyx/amend", {"turnsBack": 2, "text": "--Second"})
        assert questions(editor) == left
    assert editor.state["revision"] > revision


def test_a_turn_from_a_shell_makes_the_client_fetch_the_transcript(panel, scratch):
    editor = panel()
    editor.send("One")
    revision, scratch.installed = editor.state["revision"], ["onyx-chat"]
    assert scratch.run("amend", "Two").exit_code == 0
    assert editor.ask("onyx/state")["revision"] > revision
    assert questions(editor) == ["Two"]


def test_the_cursor_and_the_unsaved_selection_go_along_and_stay_for_a_retry(panel, scratch):
    editor = panel()
    editor.open("a.py", "one = '😀'\r\ntwo = 2\r\nthree = 3\r\n")
    backwards = editor.span(2, 0, 1, 4)
    editor.send("Why?", {"kind": "file", "uri": editor.uri("a.py"), "range": backwards})
    for _ in ("asked", "retried"):
        assert "a.py, lines 2-2 (selected" in scratch.backend.last_prompt
        assert "cursor on line 2" in scratch.backend.last_prompt
        assert "three = 3" in scratch.backend.last_prompt
        editor.send("/retry")
    editor.send("And?")
    assert scratch.backend.requests[-1].question.text == "And?"


def test_no_attachment_carries_a_hidden_file(panel, scratch):
    scratch.write({".onyxnoai": "secret.py", "secret.py": "plum = 1\n", "a.py": "x = y\n"})
    editor = panel()
    editor.open("secret.py", "plum = 1\n")
    patches = "diff --git a/secret.py b/secret.py\n+plum\ndiff --git a/a.py b/a.py\n+pear\n"
    editor.send(
        "Fix @problems and @terminal",
        {"kind": "file", "uri": editor.uri("secret.py"), "range": editor.span(0, 0, 1, 0)},
        {"kind": "problems", "uri": editor.uri("secret.py"), "text": "plum is unused"},
        {"kind": "problems", "uri": editor.uri("a.py"), "text": "y is undefined"},
        {"kind": "terminal", "text": f"$ git diff\n{patches}"},
    )
    prompt = scratch.backend.last_prompt
    assert ("plum" in prompt, "y is undefined" in prompt, "+pear" in prompt) == (False, True, True)
    assert len(editor.events("notice")) == 3
    offered = [item["insert"] for item in editor.ask("onyx/menu", {"text": "@"})]
    assert ("@a.py" in offered, "@secret.py" in offered) == (True, False)


@pytest.mark.parametrize(
    "header",
    [
        "diff --cc {0}",
        "diff --combined {0}",
        "\x1b[1mdiff --git a/{0} b/{0}\x1b[m",
        "| diff --git a/{0} b/{0}",
    ],
)
def test_a_hidden_files_patch_is_left_out_however_git_prints_it(panel, scratch, header):
    scratch.write({".onyxnoai": "secret.py"})
    text = f"{header.format('secret.py')}\n+plum\n{header.format('a.py')}\n+pear\n"
    panel().send("Fix @terminal", {"kind": "terminal", "text": text})
    prompt = scratch.backend.last_prompt
    assert ("plum" in prompt, "+pear" in prompt) == (False, True)


def test_a_question_that_is_refused_is_given_back(panel, scratch):
    scratch.write({".onyxnoai": "secret.py", "secret.py": "plum = 1\n"})
    editor = panel()
    with pytest.raises(editor.Failed, match="secret"):
        editor.send("Read @secret.py")
    assert editor.said("onyx/didNotSend") == [{"text": "Read @secret.py"}]


def test_the_slash_menu_goes_down_the_command_tree(panel):
    editor = panel()
    found = editor.ask("onyx/menu", {"text": "/Changes d"})
    assert [item["insert"] for item in found] == ["/changes diff", "/changes discard"]
    assert editor.ask("onyx/menu", {"text": "/lsp"}) == editor.ask("onyx/menu", {"text": ""}) == []


@pytest.mark.parametrize("answer", [True, False, None, "Call it old.py", 1, {"title": "Yes"}])
def test_only_a_plain_yes_approves_a_call(panel, scratch, answer):
    scratch.backend.replies = [CREATE]
    editor = panel()
    editor.answers["onyx/ask"] = lambda params: answer
    editor.send("Make it")
    [asked] = editor.said("onyx/ask")
    assert (asked["question"]["call"]["name"], asked["job"]) == ("write_file", None)
    assert (scratch.root / "new.py").exists() == (answer is True)
    assert ("Call it old.py" in scratch.backend.last_prompt) == isinstance(answer, str)


def test_the_editors_trust_brings_the_always_choices(panel, scratch):
    scratch.backend.replies = [ToolCall("shell", {"command": "touch made"})] * 2
    editor = panel()
    assert editor.ask("onyx/trust", {"trusted": True}) is editor.state["trusted"] is True
    editor.answers["onyx/ask"] = lambda params: params["question"]["always"][0]
    editor.send("Go")
    assert (len(editor.said("onyx/ask")), (scratch.root / "made").exists()) == (1, True)


def test_a_revoked_trust_stands_until_the_user_is_asked_again(panel):
    editor = panel()
    editor.job("trust", "--revoke")
    assert editor.ask("onyx/trust", {"trusted": True}) is False
    assert editor.ask("onyx/trust", {"trusted": True, "justAsked": True}) is True
    assert editor.ask("onyx/trust", {"trusted": False}) is False


@pytest.mark.parametrize("choice", [0, None])
def test_the_sanitizer_asks_and_a_dismissal_sends_nothing(panel, scratch, choice):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    editor = panel(installed=["chat", "airgap"])
    editor.answers["onyx/ask"] = lambda p: None if choice is None else p["question"]["options"][0]
    editor.send(f"Is {key} valid?")
    assert len(editor.said("onyx/ask")[0]["question"]["options"]) == 3
    assert len(scratch.backend.requests) == (choice is not None)
    assert len(editor.said("onyx/didNotSend")) == (choice is None)


def test_stopping_withdraws_a_question(panel, scratch, until):
    scratch.backend.replies = [CREATE]
    editor = panel()
    editor.answers["onyx/ask"] = None
    turn = editor.begin("onyx/chat", {"text": "Make it"})
    until(lambda: editor.said("onyx/ask"))
    editor.tell("onyx/stop")
    turn.result(60)
    assert editor.said("$/cancelRequest")
    assert not (scratch.root / "new.py").exists()


def test_a_cancelled_request_is_answered_when_its_turn_has_ended(panel, scratch):
    editor, turn = held_turn(panel, scratch)
    queued = editor.begin("onyx/chat", {"text": "Next"})
    editor.ask("onyx/state")
    for request in (queued, turn):
        editor.tell("$/cancelRequest", {"id": request.id})
        assert request.exception(60).code == -32800
    assert (len(editor.events("turn_ended")), editor.state["busy"]) == (1, False)
    assert (questions(editor), editor.said("onyx/didNotSend")) == (["Go"], [{"text": "Next"}])


@pytest.mark.parametrize("has_next_step", [True, False])
def test_steering_joins_the_turn_or_else_follows_it(panel, scratch, until, has_next_step):
    calls = [ToolCall("list_dir", {"path": "."})] * has_next_step
    editor, turn = held_turn(panel, scratch, *calls)
    editor.tell("onyx/steer", {"text": "Be brief"})
    assert (editor.ask("onyx/state")["busy"], questions(editor)) == (True, [])
    scratch.backend.released.set()
    turn.result(60)
    until(lambda: not editor.state["busy"] and "Be brief" in scratch.backend.last_prompt)
    assert len(editor.events("steered")) == has_next_step
    assert questions(editor) == (["Go"] if has_next_step else ["Go", "Be brief"])


def test_a_job_does_not_wait_for_the_turn_and_stopped_steering_is_given_back(panel, scratch):
    editor, turn = held_turn(panel, scratch)
    editor.tell("onyx/steer", {"text": "Be brief"})
    assert "AI: on" in editor.job("status")["outputs"][0]["text"]
    assert not editor.events("result")
    editor.tell("onyx/stop")
    turn.result(60)
    assert editor.said("onyx/didNotSend") == [{"text": "Be brief"}]


def test_a_worktree_run_is_in_the_state_and_reads_its_own_copy(panel, scratch, commit):
    scratch.write({"a.py": "x = 1\n"})
    commit()
    scratch.backend.replies = [ToolCall("edit_file", {"path": "a.py", "old": "1", "new": "2"})]
    editor = panel()
    editor.ask("onyx/command", {"words": ["auto", "--worktree"]})
    state, id = editor.state, editor.state["worktree"]["id"]
    assert (state["mode"], state["checkout"]) == ("auto", scratch.root.as_uri())
    assert state["root"].endswith(id)
    for text in ("Go", "And?"):
        editor.send(text, {"kind": "file", "uri": editor.uri("a.py")})
    assert "x = 2" in scratch.backend.requests[-1].question.text
    assert "+x = 2" in editor.job("worktree", "diff", id)["outputs"][0]["text"]
    editor.ask("onyx/command", {"words": ["worktree", "apply", id]})
    assert (editor.state["worktree"], scratch.read("a.py")) == (None, "x = 2\n")


def test_malformed_parameters_are_named_and_nothing_runs(panel, scratch, until):
    editor = panel()
    keep = {"action": "keep", "path": "a.py"}
    for method, params, cause in [
        ("chat", None, "must be an object"),
        ("chat", ["Hi"], "must be an object"),
        ("chat", {"text": None}, r"a string at params\.text"),
        ("chat", {"text": "Hi", "attachments": [{"kind": "file"}]}, "needs uri"),
        ("chat", {"text": "Hi", "attachments": [{"kind": "image"}]}, "kind"),
        ("command", {"words": "status"}, "a list"),
        ("run", {"words": []}, "words"),
        ("amend", {"turnsBack": "1", "text": "Hi"}, r"an integer at params\.turnsBack"),
        ("amend", {"turnsBack": 0, "text": "Hi"}, ">= 1"),
        ("applyBlock", {"code": "x"}, r"missing at params\.info"),
        ("settle", {"action": "burn"}, "action"),
        ("settle", {**keep, "path": ""}, "path"),
        ("settle", {**keep, "hunks": [1]}, "version"),
        ("settle", {**keep, "hunks": [], "version": "1"}, "empty"),
        ("settle", {**keep, "hunks": "12", "version": "1"}, "hunks"),
        ("trust", {"trusted": "false"}, "true or false"),
    ]:
        with pytest.raises(editor.Failed, match=cause) as raised:
            editor.ask(f"onyx/{method}", params)
        assert raised.value.code == -32602
    editor.tell("onyx/steer", {"text": 1})
    assert "onyx/steer" in until(lambda: editor.said("window/logMessage"))[0]["message"]
    assert not (scratch.backend.requests)
    assert not (editor.state["trusted"])


def test_a_draft_is_redacted_for_storing_and_nobody_is_asked(panel):
    editor = panel(installed=["chat", "airgap"])
    text = "Use ghp_" + "a1B2c3D4e5F6" * 3
    assert editor.ask("onyx/redact", {"text": text}) == "Use <REDACTED:github-pat>"
    assert editor.ask("onyx/redact", {"text": "Use\r\nit "}) == "Use\r\nit "
