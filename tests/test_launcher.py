"""`./run`, in a copy of the checkout, with a uv that only notes what it is asked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FILES = ["run", "pyproject.toml", "scripts/launcher.py", "src/onyx_kernel/prerequisites.py"]


@pytest.fixture
def clone(tmp_path):
    for name in [*FILES, "plugins/onyx-rag/pyproject.toml", "plugins/onyx-chat/pyproject.toml"]:
        (path := tmp_path / "a clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, path)
    return tmp_path / "a clone"


@pytest.fixture
def run(clone, tmp_path):
    """Returns what `./run` said, and each command that it gave to uv or to the new Python."""
    log, programs = tmp_path / "log", tmp_path / "bin"
    noting = f'#!/bin/sh\n[ "$1" = -I ] && exec "{sys.executable}" "$@"\necho "$*" >> "{log}"\n'
    for program in (programs / "uv", clone / ".venv/bin/python"):
        program.parent.mkdir(parents=True)
        program.write_text(noting)
        program.chmod(0o755)
    (programs / "dirname").symlink_to(shutil.which("dirname"))

    def run(*command):
        log.write_text("")
        argv, env = [clone / "run", *command], {"PATH": str(programs)}
        ran = subprocess.run(argv, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stderr, log.read_text().splitlines()

    return run


def test_the_first_run_names_what_is_missing_and_installs_no_tools(run):
    said, (sync, *later, command) = run("onyx", "chat")
    assert said.index("git is missing") < said.index("no C++ compiler") < said.index("Installing")
    assert {"--no-dev", "cpython>=3.11,<3.15", "--no-install-package=hnswlib"} <= {*sync.split()}
    assert [line.split("plugins install ")[1] for line in later] == ["onyx-models", "onyx-rag"]
    assert run("onyx", "chat") == ("", [command])


def test_tools_come_with_the_first_command_that_needs_them_and_stay(run):
    run("onyx")
    assert "--no-dev" not in run("pytest")[1][0]
    assert len(run("onyx")[1]) == len(run("ruff")[1]) == 1


def test_an_update_leaves_out_a_plugin_that_was_uninstalled(run, clone):
    run("onyx")
    (clone / ".venv/lib/python3/site-packages/onyx_chat-1.dist-info").mkdir(parents=True)
    os.utime(clone / "pyproject.toml", (0, 0))
    sync, *others = run("onyx")[1]
    assert "--no-install-package=onyx-rag" in sync
    assert not any("onyx-rag" in line for line in others)
