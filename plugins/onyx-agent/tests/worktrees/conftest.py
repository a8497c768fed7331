import os
import subprocess

import pytest

from onyx_agent._worktrees.worktrees import Worktrees
from onyx_kernel.testing import Scratch


@pytest.fixture
def scratch(tmp_path):
    with Scratch(tmp_path / "my café", installed=["onyx-agent", "onyx-chat"]) as scratch:
        yield scratch


@pytest.fixture
def sh(scratch, program, monkeypatch):
    """Runs a shell command, as the user in the checkout or as the agent in a worktree."""
    program("git")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    identity = {
        f"GIT_{role}_{part}": "test@example.invalid"
        for role in ("AUTHOR", "COMMITTER")
        for part in ("NAME", "EMAIL")
    }

    def run(command, cwd=scratch.root):
        env = {**os.environ, **identity}
        done = subprocess.run(["sh", "-ec", command], cwd=cwd, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="surrogateescape").rstrip()

    return run


@pytest.fixture
def project(scratch, sh):
    sh("seq 20 > a.txt; seq 100 120 > b.txt; echo c > c.txt; printf '*.log\\n' > .gitignore")
    sh("git init -qb main --template=; git config core.quotePath false")
    sh("git add -A; git commit -qm Start")
    return scratch.root


@pytest.fixture
def onyx(scratch):
    return scratch.open()


@pytest.fixture
def worktrees(onyx):
    return onyx.get(Worktrees)


@pytest.fixture
def create(project, onyx, worktrees):
    return lambda: worktrees.create(onyx.new_turn())


@pytest.fixture
def worktree(create):
    return create()


@pytest.fixture
def agent(sh, worktree):
    return lambda command: sh(command, worktree.path)


@pytest.fixture
def tool(tmp_path):
    """A program for git's settings to name. It leaves a file beside itself if it runs."""
    path = tmp_path / "tool"
    path.write_text('#!/bin/sh\ntouch "$0.ran"\n')
    path.chmod(0o755)
    return path
