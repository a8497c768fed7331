import os
import subprocess

import pytest

from onyx_kernel import Prompt


@pytest.fixture
def git(scratch, program, monkeypatch):
    """Runs git in the project, which is a new repository on the branch main."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]

    def run(*arguments, check=True):
        command = [program("git"), *identity, *arguments]
        done = subprocess.run(command, cwd=scratch.root, check=check, capture_output=True)
        return done.stdout.decode(errors="replace").strip()

    run("init", "-b", "main", "--template=")
    return run


@pytest.fixture
def commit(scratch, git):
    def run(files, message="Work"):
        scratch.write(files)
        git("add", "-A")
        git("commit", "-m", message)

    return run


@pytest.fixture
def sent(scratch):
    """The request that a new Onyx would make, given settings of `onyxcode.chat`."""

    def preview(history=(), **settings):
        onyx = scratch.open(settings={f"onyxcode.chat.{k}": v for k, v in settings.items()})
        return onyx.preview(Prompt("Hello", onyx.new_turn(), history=list(history)))

    return preview
