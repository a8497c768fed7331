"""Pending changes, by hunk."""

import random

import pytest

from onyx_chat import Change, PendingChanges, Revision, Route, submit
from onyx_editor._lsp import review

SAVED = "".join(f"v{number} = '😀'\r\n" for number in range(20))
FIRST = SAVED.replace("v1 = '😀'", "v1 = '😀!'\r\nw = 1")
BOTH = FIRST.replace("v18 = '😀'\r\n", "")


@pytest.fixture
def pending(scratch):
    scratch.installed = ["onyx-chat"]
    scratch.write({"a.py": SAVED})
    pending = scratch.open().get(PendingChanges)
    pending.stage("a.py", BOTH, base=SAVED)
    return pending


def shown(editor, path="a.py"):
    return editor.ask("onyx/change", {"path": path})


def settle(editor, action, change, *hunks):
    params = {"path": change["path"], "version": change["version"], "hunks": hunks or None}
    editor.ask("onyx/settle", {"action": action, **params})


@pytest.mark.parametrize("is_open", [False, True])
def test_one_hunk_is_kept_and_another_discarded(panel, scratch, pending, is_open):
    editor, unsaved = panel(), "# 😀 unsaved\r\n" * is_open
    if is_open:
        editor.open("a.py", SAVED + unsaved)
    change = shown(editor)
    assert (change["old"], change["new"]) == (SAVED + unsaved, BOTH + unsaved)
    ends = ("oldStart", "oldEnd", "newStart", "newEnd")
    spans = [[hunk[end] for end in ends] for hunk in change["hunks"]]
    assert spans == [[1, 2, 1, 3], [18, 19, 19, 19]]
    settle(editor, "keep", change, 1)
    settle(editor, "discard", shown(editor), 1)
    assert editor.texts.get("a.py", scratch.read("a.py")) == FIRST + unsaved
    assert scratch.read("a.py") == (SAVED if is_open else FIRST)
    assert (editor.state["changes"], shown(editor)) == ([], None)


def test_a_hunk_that_was_numbered_in_an_older_version_is_refused(panel, scratch, pending, until):
    editor = panel()
    editor.open("a.py", SAVED)
    change = shown(editor)
    editor.change("a.py", editor.span(10, 9, 10, 9), "typed")
    until(lambda: editor.state["changes"][0]["version"] != change["version"])
    for action, hunks in [("keep", [1]), ("discard", [2]), ("keep", [])]:
        with pytest.raises(editor.Failed, match="changed since it was shown"):
            settle(editor, action, change, *hunks)
    with pytest.raises(editor.Failed, match="no hunk 3"):
        settle(editor, "keep", shown(editor), 3)
    settle(editor, "keep", change := shown(editor), 1)
    with pytest.raises(editor.Failed, match="changed since it was shown"):
        settle(editor, "keep", change, 1)  # A double click must not take the next hunk.
    assert editor.texts["a.py"] == FIRST.replace("v10 = '😀", "v10 = '😀typed")


def test_typing_over_a_hunk_makes_a_conflict_and_loses_nothing(panel, pending, until):
    editor = panel()
    editor.open("a.py", typed := SAVED.replace("v1 =", "mine ="))
    until(lambda: editor.state["changes"][0]["status"] == "conflict")
    for hunks in ([], [1]):
        with pytest.raises(editor.Failed, match="conflict"):
            settle(editor, "keep", shown(editor), *hunks)
    settle(editor, "discard", shown(editor))
    assert (editor.texts["a.py"], editor.state["changes"]) == (typed, [])


def test_keep_with_no_path_takes_new_and_deleted_files_too(panel, scratch, pending):
    scratch.write({"old.py": "o\n"})
    pending.stage("old.py", None, base="o\n")
    pending.stage("new é.py", "n\n", base=None)
    editor = panel()
    listed = {change["uri"]: change["status"] for change in editor.state["changes"]}
    assert (listed[editor.uri("new é.py")], listed[editor.uri("old.py")]) == ("added", "deleted")
    assert shown(editor, "new é.py")["old"] is shown(editor, "old.py")["new"] is None
    editor.ask("onyx/settle", {"action": "keep"})
    assert (scratch.read("a.py"), scratch.read("new é.py")) == (BOTH, "n\n")
    assert not (scratch.root / "old.py").exists()


@pytest.mark.parametrize(
    "files",
    [{".onyxnoai": "a.py"}, {".onyx/settings.json": '{"onyx.privacy.workspaceAiDisabled": true}'}],
)
def test_a_hidden_file_or_the_kill_switch_takes_a_change_out_of_reach(
    panel, scratch, pending, files
):
    editor = panel()
    change = shown(editor)
    scratch.write(files)
    state = editor.ask("onyx/state")
    assert (state["changes"], bool(state["blocked"])) == ([], ".onyxnoai" not in files)
    for attempt in (
        lambda: shown(editor),
        lambda: shown(editor, "../a.py"),
        lambda: settle(editor, "keep", change, 1),
        lambda: editor.ask("onyx/applyBlock", {"code": "x = 1", "info": "python:a.py"}),
        lambda: editor.send("Explain @a.py"),
    ):
        with pytest.raises(editor.Failed):
            attempt()
    assert (scratch.read("a.py"), scratch.backend.requests) == (SAVED, [])


@pytest.mark.parametrize("half", ["old.py", "new.py"])
@pytest.mark.parametrize(("action", "left"), [("keep", "new.py"), ("discard", "old.py")])
def test_a_hunk_of_a_move_settles_both_halves(panel, scratch, half, action, left):
    scratch.installed = ["onyx-chat"]
    scratch.write({"old.py": "x = 1\n"})
    turn = (onyx := scratch.open()).new_turn()
    submit(onyx, turn, Revision.of_move(onyx, turn, "old.py", "new.py"), Route.STAGE)
    editor = panel()
    settle(editor, action, shown(editor, half), 1)
    assert ([file.name for file in scratch.root.glob("*.py")], editor.state["changes"]) == (
        [left],
        [],
    )


def test_what_is_staged_while_a_keep_asks_its_question_is_not_kept_unseen(panel, scratch, pending):
    def stage_more(_):
        pending.stage("a.py", BOTH + "unseen = 1\r\n", base=BOTH)
        return True

    (scratch.root / "a.py").chmod(0o444)
    editor = panel()
    editor.answers["onyx/ask"] = stage_more
    with pytest.raises(editor.Failed, match="changed since it was shown"):
        settle(editor, "keep", shown(editor))
    assert scratch.read("a.py") == SAVED


def test_a_new_file_that_is_open_and_empty_takes_its_change(panel, pending):
    pending.stage("new.py", "n\n", base=None)
    editor = panel()
    editor.open("new.py", "\n")
    settle(editor, "keep", shown(editor, "new.py"), 1)
    assert editor.texts["new.py"] == "n\n"


def test_a_block_that_names_no_file_is_proposed_for_the_open_one(panel, scratch):
    scratch.write({"b.py": "def f():\n    return 1\n"})
    editor, block = panel(), {"code": "def f():\n    return 2\n", "info": "python"}
    editor.send("/plan")
    editor.ask("onyx/applyBlock", {**block, "uri": editor.uri("b.py")})
    assert shown(editor, "b.py")["new"] == block["code"]
    assert "return 1" in scratch.read("b.py")


def test_the_spans_of_a_change_turn_its_old_text_into_its_new():
    chance = random.Random(1)
    for _ in range(200):
        old = [chance.choice("abcdef\f") + "\r\n" for _ in range(chance.randrange(40))]
        new = [*old]
        for _ in range(3):
            at = chance.randrange(len(new) + 1)
            new[at : at + chance.randrange(3)] = ["x\r\n"] * chance.randrange(3)
        made = [*old]
        for hunk in reversed([*review.hunks(Change.between("a", "".join(old), "".join(new)))]):
            made[hunk.old_start : hunk.old_end] = new[hunk.new_start : hunk.new_end]
        assert made == new
