"""Commands that run outside the chat, and the editor's settings."""

import json
import threading

import click
import pytest

from onyx_kernel import OnyxError, ToolCall, hookimpl

DISABLED = "onyx.privacy.workspaceAiDisabled"


class Download:
    def __init__(self):
        self.ended = threading.Event()

    @hookimpl
    def register_commands(self):
        @click.command()
        @click.pass_obj
        def fetch(onyx):
            turn = onyx.new_turn()
            if not turn.host.confirm("Fetch it?"):
                turn.host.show("Half a report")
                raise OnyxError("Nothing was fetched.")
            with turn.host.progress("Fetching") as report:
                report(1, 4)
                with turn.cancellation.interrupting(self.ended.set):
                    self.ended.wait()

        return [fetch]


def test_a_job_asks_reports_progress_and_is_cancelled_apart_from_the_chat(panel, until):
    editor = panel(download := Download())
    with pytest.raises(editor.Failed, match="Nothing was fetched") as raised:
        editor.job("fetch")
    assert raised.value.data["outputs"] == [{"text": "Half a report", "syntax": None}]
    editor.answers["onyx/ask"] = lambda params: params["job"] == "7"
    job = editor.begin("onyx/run", {"words": ["fetch"], "job": "7"})
    until(lambda: [said for said in editor.said("onyx/jobEvent") if said["event"].get("total")])
    editor.tell("onyx/stop")
    editor.send("Hello")
    assert not job.done()
    assert "Fetching" not in [event["label"] for event in editor.events("progress")]
    editor.tell("$/cancelRequest", {"id": job.id})
    assert job.exception(60).code == -32800
    assert download.ended.wait(60)


def test_the_commands_behind_the_views_print_the_fields_that_they_draw(panel, scratch, commit):
    def fields(*words):
        found = json.loads(editor.job(*words, "--json")["outputs"][-1]["text"])
        return set(found[0] if isinstance(found, list) else found)

    scratch.write({"a.py": "x = 1\n"})
    commit()
    note = {"filename": "role.md", "type": "user", "body": "A tester."}
    scratch.backend.replies = [ToolCall("writeMemory", note)]
    plugins = ["chat", "agent", "models", "rag", "license"]
    editor = panel(installed=plugins, settings={"onyxcode.index.enabled": False})
    editor.answers["onyx/ask"] = lambda params: True
    for line in ("Remember it", "/mcp add notes notes-server", "/auto --worktree"):
        editor.send(line)
    assert fields("memory", "list") == {"name", "summary"}
    assert fields("mcp", "list") >= {"name", "state", "detail", "target", "tools"}
    assert fields("worktree", "list") >= {"id", "branch"}
    assert fields("models", "browse") >= {"name", "role", "size", "installed", "recommended"}
    assert fields("embeddings", "list") >= {"name", "active", "installed"}
    assert fields("license", "status") >= {"tier", "gated", "email", "expires", "machine_id"}


def configure(editor, settings):
    editor.tell("workspace/didChangeConfiguration", {"settings": settings})
    return editor.ask("onyx/state")


def test_the_editors_settings_count_from_the_start_and_when_they_change(panel, scratch):
    editor = panel(options={"settings": {DISABLED: True}})
    with pytest.raises(editor.Failed, match="AI is off"):
        editor.send("Hello")
    for malformed in (None, [], "off"):
        assert configure(editor, malformed)["blocked"]
    assert configure(editor, {DISABLED: "no"})["blocked"]
    assert not configure(editor, {"onyxcode.chat.temperature": 0.25})["blocked"]
    editor.send("Hello")
    assert scratch.backend.requests[-1].prompt.sampling.temperature == 0.25


def test_the_editors_settings_cannot_loosen_the_users_file(panel, scratch):
    scratch.home.mkdir(exist_ok=True)
    (scratch.home / "settings.json").write_text(json.dumps({DISABLED: True}))
    editor = panel(options={"settings": {}})
    assert configure(editor, {DISABLED: False})["blocked"]
    assert f"{DISABLED} in the editor's settings is ignored" in editor.messages


def test_settings_count_only_from_a_client_that_gave_them_at_the_start(panel):
    """Any other may be passing on a project's."""
    assert not configure(panel(), {DISABLED: True})["blocked"]


def test_a_half_edited_settings_file_is_named_in_the_state(panel, scratch):
    editor = panel()
    scratch.write({".onyx/settings.json": "{"})
    assert "settings.json" in editor.ask("onyx/state")["blocked"]
    scratch.write({".onyx/settings.json": "{}"})
    assert editor.ask("onyx/state")["blocked"] is None
