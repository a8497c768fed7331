import json
import os
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from onyx_chat import PendingChanges
from onyx_chat._changes.history import MOST_KEEPS
from onyx_kernel import OnyxError, Workspace

OLD = "".join(f"line {n}\n" for n in range(30))
FIRST = OLD.replace("line 2\n", "two\nmore\n")
SECOND = OLD.replace("line 25\n", "")
NEW = FIRST.replace("line 25\n", "")


@pytest.fixture
def pending(scratch):
    scratch.write({"a.txt": OLD})
    pending = scratch.open().get(PendingChanges)
    pending.stage("a.txt", NEW, base=OLD)
    return pending


@pytest.fixture
def file(scratch):
    return scratch.root / "a.txt"


def statuses(scratch):
    listed = json.loads(scratch.run("changes", "list", "--json").stdout)
    return {change["path"]: change["status"] for change in listed}


def test_a_view_reads_pending_text_and_the_disk_is_untouched(scratch, pending, file):
    assert pending.view(scratch.open().workspace).read("a.txt") == NEW
    assert file.read_text() == OLD
    assert "Changes: 1 pending" in scratch.run("status").stdout


def test_git_can_apply_the_diff(scratch, pending, file, program):
    pending.stage("b.txt", "no end", base=None)
    diff = scratch.run("changes", "diff").stdout
    assert "@@ hunk 2" in diff
    subprocess.run([program("git"), "apply"], input=diff.encode(), cwd=scratch.root, check=True)
    assert (file.read_text(), (scratch.root / "b.txt").read_text()) == (NEW, "no end")
    assert statuses(scratch) == {}


def test_keep_and_undo_merge_around_the_users_saves(scratch, pending, file):
    file.write_text(OLD + "mine\n")
    assert scratch.run("keep").exit_code == 0
    assert file.read_text() == NEW + "mine\n"
    file.write_text("top\n" + NEW + "mine\n")
    assert scratch.run("undo").exit_code == 0
    assert file.read_text() == "top\n" + OLD + "mine\n"
    assert scratch.run("undo").exit_code == 1


def test_a_conflict_keeps_nothing_and_loses_nothing(scratch, pending, file):
    pending.stage("0.txt", "new\n", base=None)
    file.write_text(mine := OLD.replace("line 2\n", "mine\n"))
    assert statuses(scratch) == {"0.txt": "added", "a.txt": "conflict"}
    assert scratch.run("changes", "keep").exit_code == 1
    assert (file.read_text(), (scratch.root / "0.txt").exists()) == (mine, False)
    assert scratch.run("discard", "a.txt", "--hunk", "1").exit_code == 0
    assert scratch.run("keep").exit_code == 0
    assert file.read_text() == mine.replace("line 25\n", "")


def test_undo_refuses_to_overwrite_later_work(scratch, pending, file):
    pending.keep()
    file.write_text(later := NEW.replace("two", "three"))
    result = scratch.run("changes", "undo")
    assert (result.exit_code, "later work" in result.stderr, file.read_text()) == (1, True, later)


def test_undo_removes_an_added_file_and_restores_a_deleted_one(scratch, pending, file):
    file.chmod(0o700)
    pending.stage("a.txt", None, base=NEW)
    pending.stage("b.txt", "", base=None)
    assert statuses(scratch) == {"a.txt": "deleted", "b.txt": "added"}
    pending.keep()
    assert [path.name for path in scratch.root.iterdir()] == ["b.txt"]
    assert (pending.undo("a.txt"), pending.undo()) == (["a.txt"], ["b.txt"])
    assert [path.name for path in scratch.root.iterdir()] == ["a.txt"]
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (OLD, 0o700)


def test_a_failed_write_puts_the_other_files_back(scratch, pending, file):
    pending.stage("z/b.txt", "b\n", base=None)
    scratch.write({"z": "a file in the folder's place"})
    assert scratch.run("keep").exit_code == 1
    assert (file.read_text(), len(pending.list())) == (OLD, 2)
    assert scratch.run("undo").exit_code == 1


def kill_a_keep(pending):
    if (child := os.fork()) == 0:
        write = Workspace.rewrite
        Workspace.rewrite = lambda *given: (write(*given), os.kill(os.getpid(), 9))
        try:
            pending.keep()
        finally:
            os._exit(1)
    os.waitpid(child, 0)


def test_a_keep_that_is_killed_half_way_can_be_undone(scratch, pending, file):
    pending.stage("b.txt", "b\n", base=None)
    kill_a_keep(pending)
    assert (file.read_text(), statuses(scratch)) == (NEW, {"b.txt": "added"})
    pending.undo()
    assert (file.read_text(), len(pending.list())) == (OLD, 2)


def test_processes_that_stage_at_once_lose_nothing(scratch, onyx_process):
    replies = [f"```python:f{n}.py\nx = {n}\n```\n" for n in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda reply: onyx_process("apply", input=reply, check=True), replies))
    assert len(statuses(scratch)) == 4


@pytest.mark.parametrize(
    ("command", "on_disk", "in_the_end"), [("keep", SECOND, NEW), ("discard", OLD, FIRST)], ids="kd"
)
def test_one_hunk_can_be_settled_alone(scratch, pending, file, command, on_disk, in_the_end):
    assert "no hunk 3" in scratch.run("changes", command, "--hunk", "3").stderr
    assert scratch.run("changes", command, "a.txt", "--hunk", "2").exit_code == 0
    assert file.read_text() == on_disk
    pending.keep()
    assert file.read_text() == in_the_end


@pytest.mark.parametrize(
    ("answers", "on_disk", "left"),
    [(["Keep", "Discard"], FIRST, 0), (["Skip", "Keep"], SECOND, 1), (["Stop"], OLD, 1)],
    ids="abc",
)
def test_review_asks_about_each_hunk(scratch, pending, file, answers, on_disk, left):
    scratch.host.answers = answers
    onyx = scratch.open()
    onyx.commands()["changes"].main(["review"], obj=onyx, standalone_mode=False)
    assert (file.read_text(), len(pending.list())) == (on_disk, left)


def test_hunk_numbers_do_not_outlive_what_was_shown(pending, file):
    [shown] = pending.list()
    file.write_text(OLD + "mine\n")
    with pytest.raises(OnyxError, match="since it was shown"):
        pending.keep_hunks(shown, [1])


def test_a_file_that_became_hidden_is_neither_shown_nor_written(scratch, pending, file):
    scratch.write({".onyxnoai": "a.txt\n"})
    assert (statuses(scratch), scratch.run("changes", "diff").stdout) == ({}, "")
    assert scratch.run("keep", "a.txt").exit_code == 3
    scratch.run("keep")
    assert file.read_text() == OLD


def test_paths_may_be_folders_and_are_read_from_the_current_folder(scratch, pending):
    scratch.write({".git/HEAD": "", "sub/old.txt": ""})
    pending = scratch.open().get(PendingChanges)
    for name in ("sub/x.txt", "sub/y.txt"):
        pending.stage(name, "x\n", base=None)
    assert "Kept sub/x.txt" in scratch.run("-C", str(scratch.root / "sub"), "keep", "x.txt").stderr
    assert "Discarded sub/y.txt." in scratch.run("discard", "sub").stderr
    assert scratch.run("keep", "typo.txt").exit_code == 1
    assert statuses(scratch) == {"a.txt": "modified"}


def test_a_stale_edit_never_replaces_another_pending_one(pending):
    with pytest.raises(OnyxError, match="Another pending change"):
        pending.stage("a.txt", OLD.replace("line 2\n", "other\n"), base=OLD)
    assert pending.list()[0].new == NEW


def test_the_history_is_bounded(pending):
    for number in range(MOST_KEEPS + 1):
        pending.stage(f"{number}.txt", "x\n", base=None)
        pending.keep(f"{number}.txt")
    assert pending.undo("1.txt") == ["1.txt"]
    with pytest.raises(OnyxError, match="nothing to undo"):
        pending.undo("0.txt")


def test_a_killed_keep_that_was_finished_is_undone_whole(scratch, pending, file):
    pending.stage("b.txt", "b\n", base=None)
    kill_a_keep(pending)
    pending.keep()
    assert pending.undo() == ["a.txt", "b.txt"]
    assert (file.read_text(), (scratch.root / "b.txt").exists()) == (OLD, False)


def test_undo_brings_back_an_encoding_that_the_keep_left_no_sign_of(scratch, pending, file):
    scratch.write({"b.txt": (data := "Größe und Maße\nx\n".encode("cp1252"))})
    pending.stage("b.txt", "x\n", base="Größe und Maße\nx\n")
    pending.keep("b.txt")
    pending.undo()
    assert (scratch.root / "b.txt").read_bytes() == data


def test_one_turn_is_withdrawn_and_put_back_around_later_edits(scratch, file):
    scratch.write({"a.txt": OLD})
    onyx = scratch.open()
    pending, turn = onyx.get(PendingChanges), onyx.new_turn()
    pending.during(turn).stage("a.txt", FIRST, base=OLD)
    pending.during(turn).stage("b.txt", "b\n", base=None)
    pending.stage("a.txt", NEW, base=FIRST)
    withdrawal = pending.withdraw(turn.id)
    assert [change.new for change in pending.list()] == [SECOND]
    pending.stage("a.txt", SECOND + "end\n", base=SECOND)
    assert pending.restore(withdrawal) == []
    assert [change.new for change in pending.list()] == [NEW + "end\n", "b\n"]


def test_a_turn_that_a_later_edit_builds_on_is_not_withdrawn(scratch, file):
    scratch.write({"a.txt": OLD})
    onyx = scratch.open()
    pending, turn = onyx.get(PendingChanges), onyx.new_turn()
    pending.during(turn).stage("a.txt", FIRST, base=OLD)
    pending.stage("a.txt", later := FIRST.replace("two", "three"), base=FIRST)
    assert (pending.withdraw(turn.id).stuck, pending.list()[0].new) == (["a.txt"], later)


def test_withdrawing_a_turn_leaves_a_hunk_that_was_kept(scratch, file):
    scratch.write({"a.txt": OLD})
    onyx = scratch.open()
    pending, turn = onyx.get(PendingChanges), onyx.new_turn()
    pending.during(turn).stage("a.txt", NEW, base=OLD)
    pending.keep_hunks(pending.stage("a.txt", NEW + "end\n", base=NEW), [1])
    pending.withdraw(turn.id)
    assert (file.read_text(), pending.list()[0].new) == (FIRST, FIRST + "end\n")
