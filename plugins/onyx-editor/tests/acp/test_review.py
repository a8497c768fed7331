import pytest
from acp import RequestError, schema

SAVED, EDITED = "x = 1\ny = 2\n", "x = 9\ny = 2\n"
EDIT = ["edit_file", {"path": "a.py", "old": "x = 1", "new": "x = 9"}]


def test_an_edit_shows_as_a_diff_and_a_keep_goes_into_the_unsaved_buffer(thread):
    thread.buffers["a.py"] = SAVED + "unsaved = 3\n"
    thread.send("Go", replies=[EDIT], answers=["Keep"])
    [(about, _)] = thread.asked
    expected = (str(thread.root / "a.py"), SAVED + "unsaved = 3\n", EDITED + "unsaved = 3\n")
    for diff in (thread.card("edit_file").content[0], about.content[0]):
        assert (diff.path, diff.old_text, diff.new_text) == expected
    assert thread.buffers["a.py"] == EDITED + "unsaved = 3\n"
    assert (thread.root / "a.py").read_text() == SAVED


def test_a_discarded_edit_is_gone(thread):
    thread.send("Go", replies=[EDIT], answers=["Discard"])
    thread.send("/keep")
    assert thread.buffers == {}
    assert "no pending changes" in thread.text


def test_an_edit_that_is_left_for_later_can_be_kept_and_undone_by_command(thread):
    thread.send("Go", replies=[EDIT], answers=["Decide later"])
    thread.send("Something else")
    assert (len(thread.asked), thread.buffers) == (1, {})
    link = schema.ResourceContentBlock(name="a.py", uri=(thread.root / "a.py").as_uri())
    thread.send("/keep ", link)
    assert thread.buffers == {"a.py": EDITED}
    thread.send("/undo")
    assert thread.buffers == {"a.py": SAVED}


def test_what_a_command_stages_is_asked_about_too(thread):
    thread.send("Go", replies=["No."])
    thread.send("/retry", replies=[EDIT], answers=["Keep"])
    assert thread.buffers == {"a.py": EDITED}


def test_typing_during_the_question_is_kept_and_the_new_diff_is_shown_first(thread):
    def type_and_keep():
        thread.buffers["a.py"] = SAVED + "typed = 3\n"
        return "Keep"

    thread.send("Go", replies=[EDIT], answers=[type_and_keep, "Keep"])
    assert len(thread.asked) == 2
    assert thread.buffers["a.py"] == EDITED + "typed = 3\n"


def test_a_protected_file_is_called_so(thread):
    write = ["write_file", {"path": ".vscode/tasks.json", "content": "{}\n"}]
    thread.send("/edit Go", replies=[write], answers=["Discard"])
    assert thread.asked[-1][0].title == "Keep .vscode/tasks.json (added, protected)?"


@pytest.mark.parametrize(
    ("saved", "files"),
    [
        (b"# caf\xe9\nx = 1\n", {}),
        (b"\xef\xbb\xbfx = 1\r\ny = 2\r\n", {"writes": False}),
        (b"x = 1\n", {"reads": False}),
    ],
)
def test_what_cannot_go_through_the_editor_is_kept_on_disk_exactly(shared, scratch, saved, files):
    scratch.write({"a.py": saved})
    thread = shared.open(scratch.root, **files)
    thread.send("Go", replies=[EDIT], answers=["Keep"])
    assert (scratch.root / "a.py").read_bytes() == saved.replace(b"x = 1", b"x = 9")
    assert thread.buffers == {}


def test_a_keep_never_goes_behind_unsaved_text_that_it_cannot_change(shared, scratch):
    scratch.write({"a.py": SAVED})
    thread = shared.open(scratch.root, writes=False)
    thread.buffers["a.py"] = SAVED + "unsaved = 3\n"
    with pytest.raises(RequestError, match="Save it"):
        thread.send("Go", replies=[EDIT], answers=["Keep"])
    assert (scratch.root / "a.py").read_text() == SAVED
