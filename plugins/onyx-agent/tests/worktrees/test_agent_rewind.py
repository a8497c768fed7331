"""Rewind, with the agent's own tools."""

import subprocess

import pytest

from onyx_chat import Chat
from onyx_kernel import ToolCall


@pytest.mark.parametrize("mode", ["edit", "auto --worktree"])
def test_edits_moves_deletions_and_commands_go_back_together(scratch, program, project, sh, mode):
    program("bwrap")
    scratch.installed = [*scratch.installed, "onyx-sandbox"]
    chat = Chat(scratch.open())
    chat.send(f"/{mode}")
    chat.bypass = True
    look = "git status --porcelain -uall; cat *.txt"
    before = sh(look, chat.workspace.root)
    scratch.backend.replies = [
        ToolCall("read_file", {"path": "a.txt"}),
        ToolCall("edit_file", {"path": "a.txt", "old": "13\n", "new": "thirteen\n"}),
        ToolCall("move_file", {"source": "b.txt", "destination": "d/b.txt"}),
        ToolCall("delete_file", {"path": "c.txt"}),
        ToolCall("write_file", {"path": "new.txt", "content": "new\n"}),
    ]
    assert not any(result.failed for _, result in chat.ask("Change it all.").tool_calls)
    chat.send("/keep")
    line = "sed -i s/thirteen/sed/ a.txt; mv d e"
    scratch.backend.replies = [ToolCall("shell", {"command": line})]
    chat.ask("Change more.")
    after = sh(look, chat.workspace.root)
    assert all(part in after for part in ("sed", "e/b.txt", "D c.txt", "new.txt"))
    chat.send("/rewind 2")
    assert sh(look, chat.workspace.root) == before
    chat.send("/redo")
    assert sh(look, chat.workspace.root) == after


def test_the_work_of_an_applied_worktree_is_left_and_named(scratch, project, sh):
    scratch.backend.replies = [ToolCall("write_file", {"path": "new.txt", "content": "new\n"})]
    scratch.run("ask", "--mode", "auto", "--worktree", "Add a file.")
    scratch.run("worktree", "apply")
    assert "leave    new.txt: its worktree" in scratch.run("rewind").stdout
    assert sh("git status --porcelain") == "A  new.txt"


@pytest.fixture
def command(scratch, program, project, sh):
    """Runs a line for the model. At its `pause`, the user runs `meanwhile`, outside the sandbox."""
    program("bwrap")
    scratch.installed = [*scratch.installed, "onyx-sandbox"]
    sh("mkdir pkg; echo p > pkg/p.txt; ln -s b.txt link; echo '*.flag' > .gitignore")
    sh("git add -A; git commit -qm More")
    chat = Chat(scratch.open())
    chat.send("/edit")
    chat.bypass = True

    def run(line, meanwhile=":"):
        wait = "until [ -e {}.flag ]; do sleep 0.05; done".format
        script = f"{wait('paused')}; {meanwhile}; touch saved.flag"
        with subprocess.Popen(["sh", "-c", script], cwd=chat.workspace.root) as user:
            line = line.replace("pause", f"touch paused.flag; {wait('saved')}")
            scratch.backend.replies = [ToolCall("shell", {"command": line})]
            [(_, result)] = chat.ask("Go.").tool_calls
            user.kill()
        assert not result.failed, result.text
        return scratch.run("rewind").stdout

    return run


def test_what_the_user_saves_while_a_command_runs_is_not_rewound(command, sh):
    saves = "sed -i s/^3$/mine/ a.txt; mkdir d; echo mine > d/new.txt; rm c.txt"
    shown = command("echo x >> link; pause; cd pkg; mv p.txt ../q.txt; chmod +x ../q.txt", saves)
    assert sh("git status --porcelain -uall").split() == [
        *("M", "a.txt", "D", "c.txt", "??", "d/new.txt")
    ]
    assert "mine" in sh("cat a.txt")
    assert "a.txt" not in shown


@pytest.mark.parametrize(
    ("line", "path", "ends_in"),
    [
        ("pause; sed -i s/9/model/ a.txt", "a.txt", "a.txt"),
        ("echo model >> a.txt; sleep 1.5; pause", "a.txt", "a.txt"),
        ("mv pkg moved; sleep 1.5; pause", "moved/p.txt", "moved/p.txt"),
        ("pause; mv pkg moved", "pkg/new.txt", "moved/new.txt"),
        ("pause; mv a.txt b.txt", "a.txt", "b.txt"),
    ],
)
def test_a_file_that_the_user_and_a_command_both_change_is_left(command, sh, line, path, ends_in):
    shown = command(line, f"echo mine >> {path}")
    assert "mine" in sh(f"cat {ends_in}")
    assert f"leave    {ends_in}: you changed it too" in shown


def test_every_way_in_which_a_command_changes_a_file_is_rewound(command, sh):
    look = "find . -name .git -prune -o -printf '%p %m %l\\n' | sort; cat *.txt"
    before = sh(look)
    command(
        "{ echo 1; sleep 1; echo 2; } > slow.log; cp -a pkg copy; mv pkg/ moved; ln a.txt hard;"
        " tar c moved | tar x -C copy; ln -sf a.txt link; truncate -s 3 a.txt; chmod 700 c.txt;"
        " mkdir -p x/y; (cd x; echo z > y/../z); git mv b.txt x; rm -r moved"
    )
    assert sh(look) == before


@pytest.mark.parametrize(
    "temporary",
    [
        "mkdir t; sleep 1; touch t/x; rm -r t",
        "python3 -c \"import socket; socket.socket(socket.AF_UNIX).bind('t')\"; rm t",
        "mkdir o.flag; (cd o.flag; touch x; ln x y; sleep 1; echo more >> y; rm x)",
    ],
)
def test_a_commands_temporary_files_are_not_taken_for_the_users(command, sh, temporary):
    command(f"{temporary}; echo model >> a.txt; echo new > new.txt")
    assert not sh("git status --porcelain")


def test_a_save_of_the_edited_file_while_its_check_runs_is_not_rewound(
    scratch, program, project, sh
):
    program("bwrap")
    scratch.installed = [*scratch.installed, "onyx-sandbox"]
    sh("echo '*.flag' > .gitignore")
    wait = "until [ -e {}.flag ]; do sleep 0.05; done".format
    check = {"onyxcode.agent.lintCommand": f"touch paused.flag; {wait('saved')}"}
    chat = Chat(scratch.open(settings=check))
    chat.send("/edit")
    chat.bypass = True
    scratch.backend.replies = [ToolCall("write_file", {"path": "new.txt", "content": "new\n"})]
    script = f"{wait('paused')}; echo mine >> new.txt; touch saved.flag"
    with subprocess.Popen(["sh", "-c", script], cwd=scratch.root) as user:
        chat.ask("Add a file.")
        user.kill()
    assert "leave    new.txt: you have changed it since" in scratch.run("rewind").stdout
    assert sh("cat new.txt").split() == ["new", "mine"]
