"""Awkward folders, homes and pipes."""

import ctypes
import json
import os
import subprocess
import sys

import pytest

from onyx_kernel import ToolCall

_MOUNTS = 0x20000


def test_a_folder_with_no_git_and_then_no_commit_does_all_that_it_can(project, program):
    project.write({"my fïle.py": "total = 1\n"})
    change = {"path": "my fïle.py", "old": "1", "new": "2"}
    project.backend.replies = [ToolCall("edit_file", change)]
    project.ok("ask", "--mode", "edit", "Change @my fïle.py")
    project.ok("changes", "keep")
    assert (project.root / "my fïle.py").read_text() == "total = 2\n"
    assert json.loads(project.ok("search", "--json", "total"))[0]["path"] == "my fïle.py"
    assert "not in a git repository" in project.run("commit-message").stderr

    for arguments in (["init", "-q"], ["add", "."]):
        subprocess.run([program("git"), *arguments], cwd=project.root, check=True)
    assert "+total = 2" in project.ok("diff")
    assert project.ok("commit-message")
    assert "Commit first" in project.run("ask", "--worktree", "Go").stderr


def test_with_a_read_only_home_a_question_is_answered_and_a_write_says_why_not(project, program):
    project.home.mkdir(mode=0o500)
    project.write({"README.md": "A shop for bicycles.\n"})
    mount = program("mount")

    def protect():
        if os.geteuid() == 0:  # Only a mount stops root.
            assert ctypes.CDLL(None).unshare(_MOUNTS) == 0
            subprocess.run([mount, "--make-rprivate", "/"], check=True)
            subprocess.run([mount, "--bind", "-o", "ro", project.home, project.home], check=True)

    asked = project.start("ask", "--show-prompt", "Hello", first=protect)()
    assert (asked.exit_code, asked.stdout, asked.stderr.count("not saved")) == (0, "OK\n", 1)
    assert "bicycles" in asked.stderr
    saved = project.start("config", "set", "onyxcode.chat.maxTokens", "321", first=protect)()
    assert saved.exit_code == 1
    assert saved.stderr.startswith(f"onyx: Could not write in {project.home}")


@pytest.mark.parametrize("command", ["--help", "config list"])
def test_a_closed_output_pipe_ends_it_quietly(tmp_path, command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        onyx = [sys.executable, "-P", "-m", "onyx_kernel", *command.split()]
        ended = subprocess.run(onyx, cwd=tmp_path, stdout=pipe, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (1, b"")
