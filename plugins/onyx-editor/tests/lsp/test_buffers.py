import os

import pytest

from onyx_chat import Conversation, PendingChanges
from onyx_editor._lsp import buffers
from onyx_kernel import Effect, OnyxError, Tool, ToolCall, Verdict, hookimpl

SAVED = "a = 1\r\nb = 2\r\nc = 3\r\nd = 4\r\n"


@pytest.fixture
def pending(scratch):
    """As another process has them."""
    scratch.installed = ["onyx-chat"]
    scratch.write({"a.py": SAVED, "b.py": "b\n"})
    pending = scratch.open().get(PendingChanges)
    pending.stage("a.py", SAVED.replace("a = 1", "a = 10"), base=SAVED)
    return pending


def on_disk(scratch, name):
    return (scratch.root / name).read_bytes().decode()


def test_a_keep_goes_through_the_editor_and_round_unsaved_text(serve, scratch, pending):
    pending.stage("b.py", "B\n", base="b\n")
    editor = serve()
    editor.open("a.py", unsaved := SAVED.replace("d = 4", "d = '😀'"))
    editor.run("onyx.keep")
    assert editor.texts["a.py"] == unsaved.replace("a = 1", "a = 10")
    assert (on_disk(scratch, "a.py"), on_disk(scratch, "b.py")) == (SAVED, "B\n")
    assert not pending.list()
    editor.run("onyx.changes.undo")
    assert (editor.texts["a.py"], on_disk(scratch, "b.py")) == (unsaved, "b\n")


def test_a_keep_that_collides_with_unsaved_text_changes_nothing(serve, scratch, pending):
    editor = serve()
    editor.open("a.py", unsaved := SAVED.replace("a = 1", "a = 7"))
    with pytest.raises(editor.Failed, match="conflict"):
        editor.run("onyx.keep")
    assert (editor.texts["a.py"], on_disk(scratch, "a.py")) == (unsaved, SAVED)


@pytest.mark.parametrize("applied", [False, True])
def test_an_edit_that_the_editor_drops_stays_pending(serve, scratch, pending, monkeypatch, applied):
    monkeypatch.setattr(buffers, "_SECONDS_TO_SHOW_AN_EDIT", 0.05)
    pending.stage("0.py", "new\n", base=None)
    editor = serve()
    editor.answers["workspace/applyEdit"] = lambda params: {"applied": applied}
    editor.open("a.py", SAVED)
    with pytest.raises(editor.Failed, match=r"the edit to a\.py"):
        editor.run("onyx.keep")
    assert [change.path for change in pending.list()] == ["0.py", "a.py"]
    assert on_disk(scratch, "a.py") == SAVED


def test_an_editor_that_takes_no_edits_is_not_written_behind(serve, scratch, pending):
    editor = serve(capabilities={"workspace": {}})
    editor.open("a.py", SAVED)
    with pytest.raises(editor.Failed, match=r"Close a\.py"):
        editor.run("onyx.keep")
    editor.tell("textDocument/didClose", editor.at("a.py", 0, 0))
    editor.run("onyx.keep")
    assert on_disk(scratch, "a.py").startswith("a = 10")


def test_a_buffer_that_was_typed_in_since_it_was_read_is_not_rewritten(scratch):
    class Typed:
        def read(self, path):
            return "typed\n"

    view = scratch.open().workspace.through(Typed())
    with pytest.raises(OnyxError, match="just changed"):
        view.rewrite("a.py", "read earlier\n", "new\n")


def test_a_byte_order_mark_stays_out_of_the_buffer(serve, scratch, pending):
    scratch.write({"b.py": "\ufeffb\n"})
    pending.stage("b.py", "B\n", base="b\n")
    editor = serve()
    editor.open("b.py", "b\n")
    editor.run("onyx.keep", "b.py")
    assert editor.texts["b.py"] == "B\n"


def test_undoing_a_deletion_brings_the_file_back_though_its_buffer_stayed(serve, scratch, pending):
    pending.stage("b.py", None, base="b\n")
    editor = serve()
    editor.open("b.py", "b\n")
    editor.run("onyx.keep", "b.py")
    assert not (scratch.root / "b.py").exists()
    editor.run("onyx.undo")
    assert on_disk(scratch, "b.py") == "b\n"


def test_chat_reads_unsaved_text_and_files_that_were_never_saved(serve, scratch):
    scratch.write({"a.py": "saved = 1\n"})
    editor = serve()
    editor.open("a.py", "typed = 1\n")
    editor.open("new file.py", "fresh = 2\n")
    editor.run("onyx.chat", "Compare @a.py and @new file.py")
    prompt = scratch.backend.last_prompt
    assert ("typed = 1" in prompt, "fresh = 2" in prompt, "saved = 1" in prompt) == (1, 1, 0)


def test_search_finds_unsaved_text_but_does_not_store_it(serve, scratch, monkeypatch):
    monkeypatch.setattr("onyx_rag._searcher.Searcher.keep_fresh", lambda self: None)
    scratch.write({"a.py": "def saved(): ...\n"})
    editor = serve(installed=["rag"])
    editor.open("a.py", "def refund(): ...\n")
    editor.run("onyx.search", "refund")
    assert "a.py:1" in editor.messages
    editor.tell("textDocument/didClose", editor.at("a.py", 0, 0))
    editor.run("onyx.search", "saved")
    assert editor.messages.count("a.py:1") == 2


LATIN = "# café crème brûlée à la française\nx = 1\n"


@pytest.mark.parametrize(
    ("text", "encoding", "shown"),
    [
        (LATIN, "cp1252", LATIN.encode("cp1252").decode(errors="replace")),
        ("a\r\nx = 1\nb\r\nc\n", "utf-8", "a\r\nx = 1\r\nb\r\nc\r\n"),
    ],
)
def test_a_file_that_the_editor_has_garbled_is_kept_on_disk(
    serve, scratch, pending, text, encoding, shown
):
    scratch.write({"b.py": text.encode(encoding)})
    editor = serve()
    editor.open("b.py", shown)
    for old, new in ("12", "23"):  # The second comes before the editor has reloaded it.
        pending.stage("b.py", text.replace("1", new), base=text.replace("1", old))
        editor.run("onyx.keep", "b.py")
    assert (scratch.root / "b.py").read_bytes() == text.replace("1", "3").encode(encoding)
    assert editor.texts["b.py"] == shown


def test_typing_in_a_misread_file_is_neither_written_behind_nor_saved(serve, scratch, pending):
    scratch.write({"b.py": (data := LATIN.encode("cp1252"))})
    pending.stage("b.py", LATIN.replace("1", "2"), base=LATIN)
    editor = serve()
    editor.open("b.py", data.decode(errors="replace"))
    editor.run("onyx.changes.list")
    editor.change("b.py", editor.span(0, 0, 0, 0), "# typed ")
    with pytest.raises(editor.Failed, match="reopen the file as cp1252"):
        editor.run("onyx.keep", "b.py")
    assert (scratch.root / "b.py").read_bytes() == data


def test_a_byte_order_mark_that_the_editor_sends_stays_in_its_buffer(serve, pending):
    editor = serve()
    editor.open("a.py", f"\ufeff{SAVED}")
    editor.run("onyx.keep")
    assert editor.texts["a.py"] == f"\ufeff{SAVED}".replace("a = 1", "a = 10")


def test_an_edit_counts_as_shown_though_a_keystroke_comes_with_it(serve, pending):
    def apply(params):
        [edit] = params["edit"]["documentChanges"][0]["edits"]
        key = {"range": editor.span(3, 0, 3, 0), "text": "k"}
        changes = [{"range": edit["range"], "text": edit["newText"]}, key]
        document = {"uri": editor.uri("a.py"), "version": 3}
        editor.tell("textDocument/didChange", {"textDocument": document, "contentChanges": changes})
        return {"applied": True}

    editor = serve()
    editor.answers["workspace/applyEdit"] = apply
    editor.open("a.py", SAVED)
    editor.run("onyx.keep")
    assert not pending.list()


@pytest.mark.parametrize("applied", [True, False])
def test_a_keep_that_is_stopped_halfway_writes_all_of_its_files_or_none(serve, pending, applied):
    def apply(params):
        if "b.py" not in str(params):
            return editor.apply(params)
        editor.tell("onyx/stop")
        return editor.apply(params) if applied else {"applied": False}

    pending.stage("b.py", "B\n", base="b\n")
    editor, before = serve(), {"a.py": SAVED, "b.py": "b\n"}
    editor.answers["workspace/applyEdit"] = apply
    for name, text in before.items():
        editor.open(name, text)
    editor.begin("onyx/command", {"words": ["keep"]}).exception(60)
    assert [editor.texts[name] != before[name] for name in before] == [applied, applied]
    assert len(pending.list()) == (0 if applied else 2)


def test_a_save_in_the_editor_outlasts_the_rewind_of_a_terminals_command(serve, scratch, program):
    class Command:
        @hookimpl
        def register_tools(self):
            return [Tool("run", "Runs.", self.run, effect=Effect.EXECUTE)]

        @hookimpl
        def on_tool_call(self):
            return Verdict("allow")

        def run(self, call, turn):
            editor.change("a.py", editor.span(0, 0, 0, 1), "mine")
            editor.ask("onyx/sessions")
            scratch.write({"a.py": "mine\n", "b.py": "model\n"})
            editor.change("b.py", editor.span(0, 0, 0, 1), "model")  # It reloads.
            editor.tell("textDocument/didSave", {"textDocument": {"uri": editor.uri("a.py")}})
            editor.ask("onyx/sessions")
            return "Done."

    program("git")
    scratch.installed = ["onyx-chat"]
    scratch.write({"a.py": "a\n", "b.py": "b\n"})
    editor = serve()
    for name in "ab":
        os.utime(scratch.root / f"{name}.py", (1, 1))
        editor.open(f"{name}.py", f"{name}\n")
    scratch.backend.replies = [ToolCall("run"), "Done."]
    Conversation(scratch.open(Command())).ask("Do it")
    scratch.run("rewind")
    assert (on_disk(scratch, "a.py"), on_disk(scratch, "b.py")) == ("mine\n", "b\n")
