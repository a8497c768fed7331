"""Each kind of write, met by a kill, by a full disk, and by another Onyx."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from onyx_kernel import ToolCall

SERVER = ("-s", "onyxcode.ai.external.url=http://127.0.0.1:1")
WRITES = {
    "session": ("ask", "--continue", "Second"),
    "import": ("import", "saved.json"),
    "export": ("export", "--force", "saved.json"),
    "memory": ("ask", "--continue", "--mode", "edit", "Remember"),
    "mode": ("chat", "--continue"),
    "staging": ("apply", "--force"),
    "keep": ("changes", "keep"),
    "undo": ("changes", "undo"),
    "settings": ("config", "set", "onyxcode.chat.maxSessions", "9"),
    "trust": ("trust",),
    "permissions": ("permissions",),
    "servers": ("mcp", "add", "second", "--", "true"),
    "key": (*SERVER, "external", "key"),
}


def edit(*names):
    return "".join(f"```python:{name}.py\n{name} = 2\n```\n" for name in names)


def remember(project, name):
    note = {"filename": f"{name}.md", "type": "project", "body": f"The {name} note."}
    project.backend.replies = [ToolCall("writeMemory", note)]


@pytest.fixture
def used(project):
    """It has something of each kind to lose."""
    project.write({f"{name}.py": f"{name} = 1\n" for name in "abcd"})
    project.ok("config", "set", "onyxcode.chat.maxTokens", "321")
    project.ok("mcp", "add", "first", "--", "true")
    project.ok("mcp", "stop", "first")
    project.ok(*SERVER, "external", "key", stdin="old-key")
    remember(project, "first")
    project.ok("ask", "--mode", "ask", "First")
    project.ok("export", "saved.json")
    project.ok("apply", "--force", stdin=edit("a"))
    project.ok("changes", "keep")
    project.ok("apply", "--force", stdin=edit("b", "c"))
    return project


def attempt(project, kind, first=lambda: None):
    if kind == "memory":
        remember(project, "second")
    stdin = {"staging": edit("d"), "key": "new-key", "mode": "/plan\n"}.get(kind)
    return project.start(*WRITES[kind], first=first, stdin=stdin)()


def assert_nothing_is_lost(project):
    assert "First" in project.ok("sessions")
    assert "The first note." in project.ok("memory")
    assert project.ok("config", "get", "onyxcode.chat.maxTokens") == "321\n"
    assert "first" in project.ok("mcp", "list")
    assert "Deleted" in project.ok(*SERVER, "external", "key", "--forget")
    assert "intact" in project.ok("log", "verify")
    project.ok("import", "saved.json")
    project.ok("changes", "keep")
    assert [(project.root / f"{n}.py").read_text() for n in "bc"] == ["b = 2\n", "c = 2\n"]
    while project.run("changes", "undo").exit_code == 0:
        pass
    assert all((project.root / f"{n}.py").read_text() == f"{n} = 1\n" for n in "abcd")


def die_at_rename(number):
    count = itertools.count(1)

    def watch(event, arguments):
        if (
            event == "os.rename"
            and "__pycache__" not in str(arguments[0])
            and next(count) == number
        ):
            os.kill(os.getpid(), signal.SIGKILL)

    return lambda: sys.addaudithook(watch)


@pytest.mark.parametrize("kind", WRITES)
def test_a_kill_at_any_step_of_a_write_loses_nothing(used, kind, tmp_path):
    """Every write ends in a rename, so these are the states in which a kill can leave the files."""
    folder = used.root.parent
    shutil.copytree(folder, tmp_path / "before")
    for step in itertools.count(1):
        outcome = attempt(used, kind, die_at_rename(step))
        if outcome.exit_code != -signal.SIGKILL:
            break
        assert_nothing_is_lost(used)
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "before", folder)
    assert (outcome.exit_code, step > 1) == (0, True)


def test_what_a_kill_leaves_of_an_applied_worktree_deletes_none_of_its_work(project, program):
    git = [program("git"), "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for arguments in (["init", "-q"], ["commit", "-qm", "Start", "--allow-empty"]):
        subprocess.run([*git, *arguments], cwd=project.root, check=True)
    project.backend.replies = [ToolCall("write_file", {"path": "new.txt", "content": "Done.\n"})]
    project.ok("ask", "--worktree", "Go")
    [new] = project.root.glob(".onyx-agents/*/new.txt")

    def die_once_it_has_gone():
        sys.addaudithook(lambda event, _: event != "os.rmdir" or new.exists() or os._exit(9))

    assert project.start("worktree", "apply", first=die_once_it_has_gone)().exit_code == 9
    assert "worktree discard" in project.run("worktree", "apply").stderr
    project.ok("worktree", "discard")
    assert (project.root / "new.txt").read_text() == "Done.\n"


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def test_a_full_disk_is_named_and_loses_nothing(used):
    for kind in WRITES:
        outcome = attempt(used, kind, fill_the_disk)
        assert "Could not write" in outcome.stderr, kind
        assert outcome.exit_code == (0 if WRITES[kind][0] in ("ask", "chat") else 1), kind
    assert not list(used.root.parent.rglob("*.tmp"))
    assert_nothing_is_lost(used)


def test_several_at_once_lose_none_of_each_others_writes(used):
    names = ["north", "south"]
    waits = [
        start
        for name in names
        for start in (
            used.start("ask", "--continue", f"Question {name}"),
            used.start("apply", stdin=edit(name)),
            used.start("mcp", "add", name, "--", "true"),
        )
    ]
    assert {wait().exit_code for wait in waits} == {0}
    used.ok("export", "all.md")
    stored = (used.root / "all.md").read_text(), used.ok("changes", "list"), used.ok("mcp", "list")
    assert all(name in text for name in names for text in stored)
    assert_nothing_is_lost(used)
