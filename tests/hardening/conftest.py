"""Runs `onyx` in a forked child, which can be killed or starved without harm to the test run."""

import json
import os
import sys
import traceback
from dataclasses import dataclass

import keyring
import pytest
from keyring.backends import fail

from onyx_kernel.testing import Scratch

PLUGINS = ["onyx-agent", "onyx-airgap", "onyx-chat", "onyx-external", "onyx-rag", "onyx-sandbox"]


@dataclass
class Outcome:
    exit_code: int
    """Negative for a signal."""
    stdout: str = ""
    stderr: str = ""


class Project(Scratch):
    def ok(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.exit_code == 0, result.output
        return result.stdout

    def start(self, *arguments, first=lambda: None, stdin=None):
        """Calls `first` in the child. Returns a function that waits for the outcome."""
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                first()
                result = self.run(*arguments, stdin=stdin)
                with open(writer, "w") as pipe:
                    json.dump([result.exit_code, result.stdout, result.stderr], pipe)
            except BaseException:
                traceback.print_exc(file=sys.__stderr__)
                os._exit(99)
            os._exit(0)
        os.close(writer)

        def wait():
            with open(reader) as pipe:
                said = pipe.read()
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            return Outcome(status) if status else Outcome(*json.loads(said))

        return wait


@pytest.fixture
def project(tmp_path, monkeypatch):
    """With awkward letters in its path and in its home's, and no git."""
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    with Project(tmp_path / "Zoë's 日本 $work", PLUGINS) as project:
        yield project
