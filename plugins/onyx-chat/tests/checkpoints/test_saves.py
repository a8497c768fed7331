"""The user saves while a tool runs, and nothing logs the tool's writes."""

import os
from itertools import count

import pytest

from onyx_chat import Chat
from onyx_chat._checkpoints import versions
from onyx_kernel import Effect, Tool, ToolCall, Verdict, hookimpl

DOUBT = "Onyx cannot tell whether a command changed these, or you did while it ran:"


class Editor(dict):
    """Its buffers. Every write gets a later time than the last, however coarse the clock is."""

    read, held = dict.get, dict.keys

    def __init__(self, root):
        self.root, self.chat, self._ticks = root, None, count(1)

    def write(self, path, old, new):
        self[path] = new

    def put(self, name, text):
        (file := self.root / name).write_text(text)
        time = file.stat().st_mtime_ns + next(self._ticks) * 10**9
        os.utime(file, ns=(time, time))

    def show(self, name, text):
        self[self.root / name] = text
        if self.chat:
            self.chat.buffer_changed(self.root / name)

    def save(self, name):
        self.put(name, text := self[self.root / name])
        if self.chat:
            self.chat.buffer_saved(self.root / name, text)


class Tools:
    steps = ()

    @hookimpl
    def register_tools(self):
        def run(call, turn):
            for step, *arguments in self.steps:
                step(*arguments)
            return "Done."

        return [
            Tool("run", "Runs.", run, effect=Effect.EXECUTE),
            Tool("format", "Formats.", run, effect=Effect.WRITE, writes=("path",)),
        ]

    @hookimpl
    def on_tool_call(self):
        return Verdict("allow")


@pytest.fixture
def editor(scratch, conversation):
    """It reports to an Onyx of its own, as when the chat is in a terminal."""
    editor = Editor(scratch.root)
    editor.chat = Chat(scratch.open())
    editor.show("b.txt", "b\n")
    return editor


@pytest.fixture
def tools():
    return Tools()


@pytest.fixture
def chat(scratch, editor, tools, settings):
    return Chat(scratch.open(tools, settings=settings), documents=editor)


@pytest.fixture
def during(scratch, chat, tools):
    """Takes a turn with one call, in which these things happen."""

    def take(*steps, tool="run"):
        tools.steps = steps
        scratch.backend.replies = [ToolCall(tool, {"path": "b.txt"}), "Done."]
        chat.ask("Do it")

    return take


@pytest.mark.parametrize("name", ["b.txt", "new.txt"])
def test_a_save_that_an_editor_reports_stays(editor, during, sh, onyx_run, name):
    during((editor.show, name, "mine\n"), (editor.save, name), (sh, "rm a.txt"))
    shown = onyx_run("rewind").stdout
    assert (sh(f"cat {name}"), sh("wc -l < a.txt")) == ("mine", "20")
    assert name not in shown


def test_keystrokes_that_are_reported_after_the_write_change_nothing(editor, during, sh, onyx_run):
    reports = (editor.chat.buffer_saved, editor.root / "b.txt", "mine\n")
    during((editor.put, "b.txt", "mine\n"), (editor.show, "b.txt", "mine\n"), reports)
    assert "b.txt" not in onyx_run("rewind").stdout
    assert sh("cat b.txt") == "mine"


def test_an_earlier_change_to_a_saved_file_goes_back_around_the_save(editor, during, sh, onyx_run):
    during((sh, "sed -i s/^3$/model/ a.txt"))
    text = (editor.root / "a.txt").read_text().replace("17", "mine")
    during((editor.show, "a.txt", text), (editor.save, "a.txt"))
    onyx_run("rewind", "2")
    assert sh("grep -v '[0-9]' a.txt") == "mine"


def test_a_commands_change_is_not_the_users_because_the_editor_reloaded_it(
    editor, during, sh, onyx_run
):
    during((editor.put, "b.txt", "model\n"), (editor.show, "b.txt", "model\n"))
    onyx_run("rewind")
    assert sh("cat b.txt") == "b"


def test_a_save_from_before_the_command_does_not_count_if_it_is_reported_late(
    editor, during, sh, onyx_run
):
    editor.show("b.txt", "mine\n")
    editor.put("b.txt", "mine\n")
    reports = (editor.chat.buffer_saved, editor.root / "b.txt", "mine\n")
    during(reports, (editor.put, "b.txt", "model\n"))
    onyx_run("rewind")
    assert sh("cat b.txt") == "mine"


@pytest.mark.parametrize("what", ["before", "after", "before the report", "chmod", "move"])
def test_a_saved_file_that_the_command_changed_too_is_left(editor, during, sh, onyx_run, what):
    types, saves = (editor.show, "b.txt", "mine\n"), (editor.save, "b.txt")
    changes = (editor.put, "b.txt", "mine\nmodel\n")
    steps = {
        "before": [(editor.put, "b.txt", "model\n"), types, saves],
        "after": [types, saves, changes],
        "before the report": [
            *(types, changes, (editor.chat.buffer_saved, editor.root / "b.txt", "mine\n"))
        ],
        "chmod": [types, saves, (sh, "chmod +x b.txt")],
        "move": [types, saves, (sh, "mv b.txt c.txt")],
    }
    during(*steps[what])
    name = "c.txt" if what == "move" else "b.txt"
    assert f"leave    {name}: you changed it too" in onyx_run("rewind").stdout
    assert sh(f"head -1 {name}") == "mine"


def test_a_buffers_unsaved_text_that_reaches_the_disk_is_the_users(editor, during, sh, onyx_run):
    editor.chat = None
    editor.show("b.txt", "mine\n")
    during((editor.save, "b.txt"), (sh, "rm a.txt"))
    onyx_run("rewind")
    assert (sh("cat b.txt"), sh("wc -l < a.txt")) == ("mine", "20")


@pytest.mark.parametrize("first_by", ["command", "user"])
def test_a_buffer_that_is_only_out_of_date_proves_nothing(
    editor, chat, during, sh, onyx_run, first_by
):
    if first_by == "command":
        during((editor.put, "b.txt", "other\n"))
    else:
        chat.buffer_changed(editor.root / "b.txt")
        editor.put("b.txt", "other\n")
    during((editor.put, "b.txt", "b\n"))
    onyx_run("rewind")
    assert sh("cat b.txt") == "other"


def test_the_save_of_a_hidden_file_is_not_noted(editor, during, stored):
    held = []
    saves = [(editor.show, ".env", "MADE_UP=1\n"), (editor.save, ".env")]
    during(*saves, (lambda: held.append(stored()),))
    assert b".env" not in held[0]


@pytest.mark.parametrize("tool", ["run", "format"])
def test_the_preview_sets_apart_the_files_whose_author_is_not_known(
    scratch, chat, during, sh, tool
):
    scratch.backend.replies = ["a.txt\n```\n<<<<<<< SEARCH\n3\n=======\nkept\n>>>>>>> REPLACE\n```"]
    chat.ask("Change @a.txt")
    chat.send("/keep")
    during((sh, "echo whose > b.txt"), tool=tool)
    scratch.host.answers = ["No"]
    chat.send("/rewind 2")
    rows = scratch.host.shown[-1].splitlines()
    assert rows[2:] == ["restore  a.txt (+1 -1)", DOUBT, "restore  b.txt (+1 -1)"]
    assert "Your own saves may be among 1" in scratch.host.questions[-1]


def test_the_user_can_say_who_changed_each_file(scratch, chat, during, sh):
    during((sh, "for name in a c d e; do echo whose > $name.txt; done"))
    rest = "All the rest are the command's"
    scratch.host.answers = ["Ask about each", "The command", "I did", rest]
    chat.send("/rewind")
    assert (sh("ls").split(), sh("wc -l < a.txt")) == (["a.txt", "b.txt", "c.txt"], "20")


def test_a_script_can_claim_a_file_and_a_keep_in_it_still_goes(scratch, chat, during, sh, onyx_run):
    scratch.backend.replies = ["a.txt\n```\n<<<<<<< SEARCH\n3\n=======\nkept\n>>>>>>> REPLACE\n```"]
    chat.ask("Change @a.txt")
    chat.send("/keep")
    during((sh, "sed -i s/^17$/mine/ a.txt; mv b.txt c.txt"))
    refused = scratch.run("rewind", "2", "--mine", "typo.txt")
    assert (refused.exit_code, "typo.txt is not among" in refused.stderr) == (1, True)
    onyx_run("rewind", "2", "--mine", "./a.txt", "--mine", "b.txt")
    assert sh("grep -v '[0-9]' a.txt; ls").split() == ["mine", "a.txt", "c.txt"]


def test_a_file_that_is_too_large_for_a_checkpoint_is_set_aside_too(
    scratch, during, sh, onyx_run, monkeypatch
):
    monkeypatch.setattr(versions, "LARGEST_FILE", 1000)
    during((sh, "seq 3000 > big"))
    text = (scratch.root / "big").read_text()
    onyx_run("rewind")
    [copy] = scratch.home.rglob("replaced/*/big")
    assert (copy.read_text(), sh("ls").split()) == (text, ["a.txt", "b.txt"])


def test_a_file_in_doubt_stays_if_there_is_no_room_for_its_copy(during, sh, onyx_run):
    during((sh, "head -c 600000 /dev/zero > big; touch small"))
    shown = onyx_run("-s", "onyxcode.chat.checkpointMegabytes=1", "rewind").stdout
    assert "leave    big: it may be your own save" in shown
    assert sh("ls").split() == ["a.txt", "b.txt", "big"]
