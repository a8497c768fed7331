from unittest.mock import Mock

import pytest

from onyx_editor._acp.buffers import Buffers
from onyx_kernel import OnyxError


@pytest.fixture
def editor():
    return Mock(**{"read.return_value": "unsaved\n"})


@pytest.fixture
def view(scratch, editor):
    scratch.write({"a.py": "a\n", "b.py": "b\n"})
    disk = scratch.open().workspace
    return disk.through(Buffers(editor, disk))


def test_text_that_was_typed_since_the_reading_is_not_overwritten(view, editor):
    assert view.read("a.py") == "unsaved\n"
    editor.read.return_value = "unsaved, and more\n"
    with pytest.raises(OnyxError, match="has just changed"):
        view.write("a.py", "new\n")
    editor.write.assert_not_called()


def test_a_silent_editor_is_waited_for_once_and_the_disk_does_not_stand_in(view, editor):
    editor.read.side_effect = TimeoutError
    for name in ("a.py", "b.py"):
        with pytest.raises(OnyxError, match="did not answer"):
            view.read(name)
    editor.read.assert_called_once()


def test_a_search_asks_about_many_files_at_once_and_holds_only_the_unsaved(view, editor):
    editor.read_all.return_value = ["a\n", "unsaved\n"]
    assert dict(view.texts()) == {"a.py": "a\n", "b.py": "unsaved\n"}
    editor.read.assert_not_called()
    assert view.unsaved() == ["b.py"]


def test_a_search_fails_and_does_not_come_back_empty_if_the_editor_is_silent(view, editor):
    editor.read_all.side_effect = TimeoutError
    with pytest.raises(OnyxError, match="did not answer"):
        dict(view.texts())


def test_a_search_finds_unsaved_text_and_never_asks_about_a_hidden_file(scratch, thread):
    scratch.write({f"src/f{n}.py": "x = 1\n" for n in range(250)} | {".env": "MADE_UP=1"})
    thread.buffers["src/f99.py"] = "zebra = 1\n"
    thread.send("Find it", replies=[["search", {"query": "zebra"}]])
    assert "src/f99.py:1: zebra = 1" in thread.prompt
    assert ".env" not in thread.fetched


def test_text_that_was_seen_unsaved_is_the_users_if_it_reaches_the_disk_during_a_command(
    scratch, program, launch
):
    program("git")
    scratch.write({"a.py": "a\n", "b.py": "b\n"})
    connection = launch({"onyxcode.agent.alwaysAllow.shellExec": True}, without=["onyx-sandbox"])
    thread = connection.open(scratch.root)
    thread.buffers["a.py"] = "mine\n"
    line = "echo mine > a.py; echo model > b.py"  # The first half stands for the editor's save.
    thread.send("Look at @a.py", replies=[["shell", {"command": line}]], answers=["Allow once"])
    thread.send("/rewind", answers=["Yes"])
    assert [(scratch.root / name).read_text() for name in ("a.py", "b.py")] == ["mine\n", "b\n"]
