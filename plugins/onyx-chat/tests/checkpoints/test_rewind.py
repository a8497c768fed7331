import json
import os
import random
import subprocess
import sys

import pytest

from onyx_chat import Chat, Conversation
from onyx_chat._checkpoints import baseline, versions
from onyx_kernel import Launch, Verdict, hookimpl

EVERYTHING = (
    "sed -i s/^3$/three/ a.txt; mkdir -p new/deep; mv b.txt new/deep; printf '\\0\\377' > new/bin;"
    " rm -r old; chmod +x run; ln -sf a.txt link; rm both; mkdir both; : > both/x; : > 'a\nb'"
)
REPOSITORY = "git init -q; git add -A; git commit -qm Start"


def edit(old, new, path="a.txt"):
    return f"{path}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"


@pytest.fixture(params=["no repository", "small repository", "large repository"])
def project(request, conversation, sh, monkeypatch):
    sh("mkdir -p old/empty; printf 'gr\\366\\337e\\r\\n' > old/x; echo r > run; echo b > both")
    sh("ln -s b.txt link")
    if request.param != "no repository":
        sh(f"{REPOSITORY}; echo unsaved >> old/x")
    if request.param == "large repository":
        monkeypatch.setattr(baseline, "_COPIED_WHOLE", (0, 0))
        monkeypatch.setattr(baseline, "_COARSEST_TICK_NS", 0)


@pytest.mark.usefixtures("project")
def test_all_that_a_command_did_is_shown_taken_back_and_redone(conversation, turn, files, onyx_run):
    turn(question="Hello")
    before = files()
    turn(EVERYTHING, question="Rename it all")
    after = files()
    shown = onyx_run("rewind").stdout.splitlines()
    assert files() == before
    assert [question for _, question in conversation.turns()] == ["Hello"]
    expected = {'forget   "Rename it all"', "restore  a.txt (+1 -1)", "delete   new/bin"}
    assert expected <= set(shown)
    onyx_run("redo")
    assert files() == after
    assert len(conversation.turns()) == 2


def test_the_users_edits_stay_whenever_they_were_made(sh, turn, onyx_run):
    turn("sed -i s/^3$/first/ a.txt")
    sh("sed -i s/^7$/between/ a.txt; echo mine > mine.txt")
    turn("sed -i s/^11$/second/ a.txt", meanwhile="sed -i s/^15$/during/ a.txt; echo x >> b.txt")
    sh("sed -i s/^19$/after/ a.txt")
    onyx_run("rewind", "2")
    assert sh("grep -v '[0-9]' a.txt; cat mine.txt b.txt").split() == [
        *("between", "during", "after", "mine", "b", "x")
    ]
    assert sh("wc -l < a.txt") == "20"


@pytest.mark.parametrize(
    ("model", "user", "path"),
    [
        ("sed -i s/^3$/model/ a.txt", "sed -i s/model/mine/ a.txt", "a.txt"),
        ("echo new > c.txt", "echo mine >> c.txt", "c.txt"),
        ("rm a.txt", "echo mine > a.txt", "a.txt"),
        ("rm a.txt", "mkdir a.txt; echo mine > a.txt/x", "a.txt"),
        ("echo 21 >> a.txt", "rm a.txt", "a.txt"),
        ("rm -r d", "echo mine > d", "d/x"),
        ("rm -r d", "mkdir e; ln -s e d", "d/x"),
    ],
)
def test_a_file_whose_change_the_user_has_built_on_is_left_and_named(
    sh, turn, files, onyx_run, model, user, path
):
    sh("mkdir d; echo x > d/x")
    turn(model)
    sh(user)
    expected = files()
    turn("echo more >> b.txt")
    assert f"leave    {path}: " in onyx_run("rewind", "2").stdout
    assert files() == expected


def test_a_moved_file_stays_where_it_is_if_its_old_name_is_taken(sh, turn, onyx_run):
    turn("mv b.txt c.txt")
    sh("echo mine > b.txt")
    assert "leave    c.txt" in onyx_run("rewind").stdout
    assert sh("cat b.txt c.txt").split() == ["mine", "b"]


def test_a_new_package_goes_with_its_compiled_files(sh, turn, onyx_run):
    turn("mkdir -p pkg/__pycache__; touch pkg/a.py pkg/__pycache__/a.pyc")
    onyx_run("rewind")
    assert sh("ls").split() == ["a.txt", "b.txt"]


def test_history_and_the_index_are_not_touched(scratch, conversation, sh, turn, onyx_run):
    sh(f"{REPOSITORY}; echo staged >> b.txt; git add b.txt")
    turn("echo 21 >> a.txt; git commit -qm More a.txt")
    inside = [path for path in (scratch.root / ".git").rglob("*") if path.is_file()]
    before = {path: path.read_bytes() for path in inside}
    onyx_run("rewind")
    assert {p: p.read_bytes() for p in (scratch.root / ".git").rglob("*") if p.is_file()} == before
    assert sh("tail -1 a.txt") == "20"


def test_a_file_that_git_converts_or_overlooks_comes_back_as_it_was(
    conversation, sh, turn, files, onyx_run, monkeypatch
):
    monkeypatch.setattr(baseline, "_COPIED_WHOLE", (0, 0))
    monkeypatch.setattr(baseline, "_COARSEST_TICK_NS", 0)
    sh(f"echo '* text=auto' > .gitattributes; printf 'a\\r\\n' > dos.txt; {REPOSITORY}")
    sh("git update-index --assume-unchanged b.txt; echo c > b.txt")
    before = files()
    turn("rm dos.txt b.txt a.txt")
    onyx_run("rewind")
    assert files() == before


def test_a_pending_change_goes_and_comes_back(conversation, turn, onyx_run):
    turn(reply=edit("3", "first"), question="Change @a.txt")
    turn(reply=edit("13", "second"), question="Change @a.txt")
    assert "drop     the pending change to a.txt" in onyx_run("rewind").stdout
    diff = conversation.changes.diff()
    assert ("+first" in diff, "+second" in diff) == (True, False)
    onyx_run("redo")
    assert "+second" in conversation.changes.diff()


def test_of_a_keep_after_the_turn_only_that_turns_share_goes(sh, turn, onyx_run):
    turn(reply=edit("3", "first"), question="Change @a.txt")
    turn(reply=edit("13", "second"), question="Change @a.txt")
    onyx_run("keep")
    turn("mv a.txt moved.txt")
    onyx_run("rewind", "2")
    assert sh("ls; grep -v '[0-9]' a.txt").split() == ["a.txt", "b.txt", "first"]


def test_a_keep_comes_back_byte_for_byte_and_leaves_no_folder(scratch, sh, turn, files, onyx_run):
    sh("printf 'size = 10  # gr\\366\\337e\\r\\nb = 1\\r\\n' > a.py")
    before = files()
    new = "pkg/sub/new.py\n```python\nx = 1\n```"
    turn(reply=f"{edit('b = 1', 'b = 2', 'a.py')}\n\n{new}", question="Change @a.py")
    onyx_run("keep")
    assert sh("cat pkg/sub/new.py") == "x = 1"
    onyx_run("rewind")
    assert files() == before
    assert "nothing to undo" in scratch.run("undo").stderr


def test_redo_reverses_whichever_of_undo_and_rewind_came_last(sh, turn, onyx_run):
    turn(reply=edit("3", "kept"), question="Change @a.txt")
    onyx_run("keep")
    turn("echo ran >> b.txt")
    onyx_run("rewind")
    onyx_run("undo")
    look = "sed -n 3p a.txt; tail -1 b.txt"
    assert sh(look).split() == ["3", "b"]
    onyx_run("redo")
    assert sh(look).split() == ["kept", "b"]
    onyx_run("redo")
    assert sh(look).split() == ["kept", "ran"]


def test_a_keep_that_went_to_an_editors_buffer_is_taken_back_there(scratch, conversation, sh):
    class Buffers(dict):
        read, held = dict.get, dict.keys

        def write(self, path, old, new):
            self[path] = new

    file = scratch.root / "b.txt"
    buffers = Buffers({file: "b\n\nunsaved\n"})
    chat = Chat(conversation.onyx, conversation, documents=buffers)
    scratch.backend.replies = [edit("b", "model", "b.txt")]
    chat.send("Change @b.txt")
    chat.send("/keep")
    buffers[file] += "typed\n"
    chat.send("/rewind")
    assert (buffers[file], sh("cat b.txt")) == ("b\n\nunsaved\ntyped\n", "b")


def test_files_and_chat_can_go_back_alone(conversation, sh, turn, onyx_run):
    for word in ("one", "two", "three"):
        turn(f"echo {word} >> b.txt")
    onyx_run("rewind", "--files")
    assert (sh("tail -1 b.txt"), len(conversation.turns())) == ("two", 3)
    onyx_run("rewind", "2", "--chat")
    assert (sh("tail -1 b.txt"), len(conversation.turns())) == ("two", 1)
    onyx_run("rewind")
    assert (sh("cat b.txt"), len(conversation.turns())) == ("b", 0)
    for _ in range(3):
        onyx_run("redo")
    assert (sh("tail -1 b.txt"), len(conversation.turns())) == ("three", 3)


@pytest.mark.parametrize("is_redone", [False, True])
def test_the_model_hears_that_its_files_went_back(scratch, turn, onyx_run, is_redone):
    turn("touch c.txt")
    onyx_run("rewind", "--files")
    if is_redone:
        onyx_run("redo")
    turn()
    assert ("has taken back" in scratch.backend.last_prompt) != is_redone


def test_a_retried_turn_answers_for_the_commands_of_its_first_try(conversation, sh, turn, onyx_run):
    turn("echo first >> b.txt")
    conversation.retry()
    onyx_run("rewind")
    assert sh("cat b.txt") == "b"


def test_a_command_that_was_stopped_can_be_taken_back(sh, turn, onyx_run):
    with pytest.raises(KeyboardInterrupt):
        turn("rm b.txt", stop=True)
    onyx_run("rewind")
    assert sh("cat b.txt") == "b"


def test_a_new_turn_ends_the_chance_to_redo(scratch, turn, onyx_run, stored):
    turn("echo abandoned > b.txt")
    onyx_run("rewind")
    turn()
    assert "nothing to redo" in scratch.run("redo").stderr
    [copy] = scratch.home.rglob("replaced/*/b.txt")
    copy.unlink()
    assert b"abandoned" not in stored()


def test_a_no_changes_nothing(scratch, conversation, sh, turn):
    turn("rm b.txt")
    scratch.host.answers = ["No"]
    Chat(conversation.onyx, conversation).send("/rewind")
    assert "restore  b.txt" in scratch.host.shown[-1]
    assert (sh("ls"), len(conversation.turns())) == ("a.txt", 1)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [(["2"], "only 1 turn"), (["0"], "range"), (["--files", "--chat"], "or neither")],
)
def test_bad_arguments_change_nothing(scratch, sh, turn, arguments, reason):
    turn("rm b.txt")
    result = scratch.run("rewind", *arguments)
    assert (bool(result.exit_code), reason in result.stderr, sh("ls")) == (True, True, "a.txt")


@pytest.mark.parametrize(
    "line",
    [
        "rm .gitignore",
        "echo b.txt >> .gitignore",
        "mv notes.log notes.txt",
        "mv build/out out",
        "mv .env env.txt",
    ],
)
def test_a_file_of_which_there_is_no_copy_is_never_deleted(sh, turn, onyx_run, line):
    sh("printf '*.log\\nbuild/\\n' > .gitignore; mkdir build")
    sh("for f in notes.log build/out .env; do echo precious > $f; done; sleep 0.05")
    turn(line)
    onyx_run("rewind")
    assert sh("grep -r precious . | wc -l; cat b.txt .gitignore").split() == [
        *("3", "b", "*.log", "build/")
    ]


def test_a_file_that_is_too_large_is_named_and_what_may_hold_it_stays(
    sh, turn, onyx_run, monkeypatch
):
    monkeypatch.setattr(versions, "LARGEST_FILE", 1000)
    sh("seq 2000 > big")
    turn("gzip big", "seq 3000 > output")
    shown = onyx_run("rewind").stdout
    assert "leave    big: there is no copy" in shown
    assert "delete   output (too large for `redo`" in shown
    assert sh("ls").split() == ["a.txt", "b.txt", "big.gz"]


def test_no_hidden_file_is_stored_or_restored(sh, turn, onyx_run, stored):
    sh("echo private/ > .onyxnoai; mkdir private; echo swordfish | tee .env > private/plan")
    turn("echo more | tee -a .env private/plan b.txt")
    assert not any(word in stored() for word in (b"swordfish", b".env", b"private"))
    onyx_run("rewind")
    assert sh("tail -qn1 .env b.txt").split() == ["more", "b"]


@pytest.mark.parametrize("hidden", ["plan.txt", "moved.txt"])
def test_a_file_that_is_hidden_later_is_dropped_at_any_sessions_next_question(
    conversation, sh, turn, onyx_run, stored, hidden
):
    sh("echo swordfish > plan.txt")
    turn("mv plan.txt moved.txt; echo more >> b.txt")
    assert b"swordfish" in stored()
    sh(f"echo {hidden} > .onyxnoai")
    Conversation(conversation.onyx).ask("Hello")
    assert b"swordfish" not in stored()
    Chat(conversation.onyx, conversation).send("/rewind")
    assert sh("cat b.txt; grep -rl swordfish .").split() == ["b", "./moved.txt"]


def test_hiding_a_file_that_the_model_read_keeps_the_other_checkpoints(sh, turn, onyx_run):
    turn("echo more >> b.txt", question="Look at @a.txt")
    sh("echo a.txt > .onyxnoai")
    turn()
    onyx_run("rewind", "2")
    assert sh("cat b.txt") == "b"


def test_a_deleted_session_leaves_nothing(conversation, turn, onyx_run, stored):
    turn("echo swordfish > b.txt")
    onyx_run("sessions", "delete", conversation.id)
    assert json.loads(stored())["sessions"] == {}


@pytest.mark.parametrize("settings", [{"onyxcode.chat.checkpointMegabytes": 1}])
def test_the_oldest_checkpoints_make_room_and_a_rewind_says_so(scratch, sh, turn, onyx_run):
    for _ in range(7):
        last = os.urandom(150_000)
        scratch.write({"data": last})
        turn("head -c 150000 /dev/urandom > data")
    kept = scratch.home.glob("projects/*/checkpoints/**/*")
    assert sum(path.stat().st_size for path in kept if path.is_file()) < 1 << 20
    onyx_run("rewind")
    assert (scratch.root / "data").read_bytes() == last
    assert "no checkpoint was kept" in onyx_run("rewind", "6").stdout


def test_a_plain_question_starts_no_child_and_stores_nothing(scratch, settings):
    class NoChildren:
        @hookimpl
        def on_egress(self, egress):
            raise AssertionError(egress)

    Conversation(scratch.open(NoChildren(), settings=settings)).ask("Hello")
    assert not [*scratch.home.glob("projects/*/checkpoints")]
    assert scratch.host.notices == []


def test_without_git_the_work_goes_on_and_the_user_is_told(scratch, conversation, sh, turn):
    class NoGit:
        @hookimpl
        def on_egress(self, egress):
            return Verdict.deny("No git here.") if isinstance(egress, Launch) else None

    turn(reply=edit("3", "kept"), question="Change @a.txt")
    result = scratch.run("keep", plugins=[NoGit()])
    assert "No checkpoint was saved" in result.stderr
    assert sh("sed -n 3p a.txt") == "kept"


@pytest.mark.parametrize("seed", range(4))
def test_in_any_interleaving_only_the_users_lines_are_left(scratch, sh, turn, onyx_run, seed):
    dice, lines = random.Random(seed), [*range(1, 20, 2)]
    dice.shuffle(lines)
    expected, turns = [str(n) for n in range(1, 21)], 1
    turn()
    for line in lines:
        if (who := dice.choice(["user", "command", "edit", "kept edit"])) == "user":
            expected[line - 1] = f"user{line}"
            sh(f"sed -i s/^{line}$/user{line}/ a.txt")
            continue
        turns += 1
        if who == "command":
            turn(f"sed -i s/^{line}$/command{line}/ a.txt")
        else:
            turn(reply=edit(line, f"edit{line}"), question="Change @a.txt")
            onyx_run("keep" if who == "kept edit" else "changes")
    end = sh("cat a.txt"), onyx_run("changes", "diff").stdout
    first = dice.randrange(1, turns)
    for count in (first, turns - first):
        onyx_run("rewind", str(count))
    assert (sh("cat a.txt").split(), onyx_run("changes", "diff").stdout) == (expected, "")
    for _ in range(2):
        onyx_run("redo")
    assert (sh("cat a.txt"), onyx_run("changes", "diff").stdout) == end


KILLED = """
import os, sys
from onyx_chat import Conversation
from onyx_kernel import Effect, Onyx, Tool, ToolCall, Verdict, hookimpl
from onyx_kernel.testing import ScriptedBackend

class Fatal:
    @hookimpl
    def register_tools(self):
        return [Tool("end", "Ends it.", lambda call, turn: os._exit(9), effect=Effect.EXECUTE)]

    @hookimpl
    def on_tool_call(self):
        return Verdict("allow")

plugins = {"fatal": Fatal(), "backend": ScriptedBackend(ToolCall("end"))}
onyx = Onyx(sys.argv[1], home=sys.argv[2], installed=["onyx-chat"], plugins=plugins)
Conversation(onyx).ask("Go")
"""


def test_a_kill_during_a_command_leaves_no_copies_and_a_rewind_says_so(scratch, sh, onyx_run):
    sh("echo swordfish > data.bin")
    command = [sys.executable, "-c", KILLED, scratch.root, scratch.home]
    assert subprocess.run(command).returncode == 9
    kept = (path for path in scratch.home.rglob("*") if path.is_file())
    assert not any(b"swordfish" in path.read_bytes() for path in kept)
    assert "no checkpoint was kept" in onyx_run("rewind").stdout


def test_where_nothing_logs_a_tools_writes_a_rewind_keeps_copies(scratch, sh, turn, onyx_run):
    turn("echo perhaps mine > a.txt; echo too > b.txt")
    said = onyx_run("rewind").stderr
    turn(question="A new turn ends the chance to redo.")
    [copy] = scratch.home.rglob("replaced/*/a.txt")
    assert copy.read_text() == "perhaps mine\n"
    assert str(copy.parent) in said
    sh("echo a.txt > .onyxnoai")
    turn(question="Hello")
    assert [file.name for file in copy.parent.iterdir()] == ["b.txt"]
