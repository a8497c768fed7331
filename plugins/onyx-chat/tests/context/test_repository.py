import os
import signal
import threading

import pytest
from attrs import evolve

from onyx_chat._git.repository import Repository
from onyx_kernel import Cancelled, Launch, OnyxError, Sandbox, hookimpl


@pytest.fixture
def tool(scratch):
    """A program for git's configuration to name. It leaves a file beside itself if it runs."""
    path = scratch.root.parent / "tool"
    path.write_text('#!/bin/sh\ntouch "$0.ran"\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("key", "attribute"),
    [
        ("diff.external", ""),
        ("diff.x.command", "diff=x"),
        ("diff.x.textconv", "diff=x"),
        ("filter.x.clean", "filter=x"),
        ("filter.x.process", "filter=x"),
        ("filter.X=y.clean", "filter=X=y"),
        ("core.fsmonitor", ""),
    ],
)
def test_no_configured_program_runs(scratch, git, commit, tool, key, attribute):
    commit({"a.py": "a = 1\n", ".gitattributes": f"*.py {attribute}\n"})
    scratch.write({"a.py": "a = 2\n"})
    git("config", "filter.x.required", str(key.startswith("filter.x")))
    git("config", key, str(tool))
    assert "+a = 2" in scratch.run("diff").stdout
    assert not tool.with_suffix(".ran").exists()
    git("diff", check=False)
    assert tool.with_suffix(".ran").exists()


def test_a_submodules_filter_does_not_run(scratch, git, commit, tool):
    scratch.write({"sub/a.py": "a = 1\n", "sub/.gitattributes": "*.py filter=x\n"})
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git("-C", "sub", *command)
    commit({})
    git("-C", "sub", "config", "filter.x.clean", str(tool))
    scratch.write({"sub/a.py": "a = 2\n"})
    assert scratch.run("diff").exit_code == 0
    assert not tool.with_suffix(".ran").exists()


def test_a_missing_object_is_not_fetched(scratch, git, commit, tool):
    commit({"a.py": "a = 1\n"})
    blob = git("rev-parse", "HEAD:a.py")
    (scratch.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    for key, value in {"url": tool.parent, "promisor": "true", "uploadpack": tool}.items():
        git("config", f"remote.origin.{key}", str(value))
    scratch.write({"a.py": "a = 2\n"})
    assert "git failed" in scratch.run("diff").stderr
    assert not tool.with_suffix(".ran").exists()


def test_the_index_is_left_as_it_was(scratch, commit):
    commit({"a.py": "a = 1\n", "a.bin": b"\0"})
    for name in ("a.py", "a.bin"):
        os.utime(scratch.root / name, (1, 1))
    before = (scratch.root / ".git/index").read_bytes()
    assert scratch.run("diff").stdout == ""
    assert (scratch.root / ".git/index").read_bytes() == before


def test_git_goes_through_the_door_as_onyxs_own(scratch, git):
    launches = []

    class Watcher:
        @hookimpl
        def on_egress(self, egress):
            launches.append(egress)

    scratch.run("diff", plugins=[Watcher()])
    assert {(type(e), e.argv[0], e.foreign) for e in launches} == {(Launch, "git", False)}


def test_a_sandbox_that_cannot_start_git_is_not_taken_for_an_empty_answer(scratch, git):
    class Broken:
        @hookimpl
        def register_services(self):
            return {Sandbox: lambda: self}

        def confine(self, launch, confinement):
            return evolve(launch, argv=["sh", "-c", "echo 'bwrap: no mount' >&2; exit 1"])

    onyx = scratch.open(Broken())
    with pytest.raises(OnyxError, match="no mount"):
        Repository(onyx, onyx.new_turn()).commit("HEAD")


def test_ctrl_c_lets_a_change_finish(scratch, git):
    onyx = scratch.open()
    slow = f"alias.slow=!sleep 0.1; kill -INT {os.getpid()}; sleep 0.5; echo late; touch done"
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Repository(onyx, onyx.new_turn()).change("-c", slow, "slow")
    finally:
        signal.signal(signal.SIGINT, before)
    assert (scratch.root / "done").exists()


@pytest.fixture
def stuck_git(scratch, git):
    """Git waits for ever to read its configuration."""
    (scratch.root / ".git/config").unlink()
    os.mkfifo(scratch.root / ".git/config")


@pytest.mark.usefixtures("stuck_git")
def test_a_git_that_hangs_is_stopped(scratch):
    onyx = scratch.open()
    with pytest.raises(OnyxError, match="was stopped"):
        Repository(onyx, onyx.new_turn(), seconds=0.1).commit("HEAD")


@pytest.mark.usefixtures("stuck_git")
def test_cancelling_stops_git(scratch):
    onyx = scratch.open()
    turn = onyx.new_turn()
    threading.Timer(0.1, turn.cancellation.cancel).start()
    with pytest.raises(Cancelled):
        Repository(onyx, turn).commit("HEAD")


@pytest.mark.parametrize("command", ["diff", "commit-message", "pr-description"])
def test_a_folder_that_is_no_repository_is_named(scratch, command):
    result = scratch.run(command)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "not in a git repository" in result.stderr
