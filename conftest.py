"""Fixtures for the tests of the kernel and of every plugin."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from onyx_kernel import Onyx
from onyx_kernel.testing import Scratch

pytest_plugins = ["installation", "island"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TEST_MODEL = "smollm2-135m-instruct"
STARTER = "granite-4.0-350m"
TOOLS = Path(__file__).parent / ".tools" / "programs" / "bin"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every outside program, so there a skip means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ONYX_HOME", str(tmp_path / "home"))


@pytest.fixture
def scratch(tmp_path):
    with Scratch(tmp_path) as scratch:
        yield scratch


@pytest.fixture(scope="session")
def program():
    """Finds an outside program, on PATH or where CI installs it, or skips the test."""

    def find(name):
        found = shutil.which(name) or shutil.which(name, path=TOOLS)
        return found or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def real_model(tmp_path_factory):
    """The path of a real, small GGUF model. It is downloaded once, and kept between runs."""
    return _downloaded(TEST_MODEL, tmp_path_factory)


@pytest.fixture(scope="session")
def starter_model(tmp_path_factory):
    """The starter, for tests that need real tool calls or real fill-in-the-middle."""
    return _downloaded(STARTER, tmp_path_factory)


def _downloaded(name, tmp_path_factory):
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "onyx-tests"
    path = cache / f"{name}-q8_0.gguf"
    if not path.exists():
        folder = tmp_path_factory.mktemp("download")
        chosen = {"onyxcode.ai.model": name, "onyxcode.ai.modelsPath": str(cache)}
        with Onyx(folder, home=folder, installed=["onyx-models"], settings=chosen) as onyx:
            onyx.model(onyx.new_turn())
    return path


@pytest.fixture
def onyx_process(scratch):
    """Runs the real `onyx` command, with every installed plugin, in the scratch project."""

    def run(*arguments, env=None, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run(
            [sys.executable, "-P", "-m", "onyx_kernel", *map(str, arguments)],
            cwd=scratch.root,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            **options,
        )

    return run
