"""In a real bash, through the script that `onyx shell-completion` prints."""

import os
import subprocess
import sysconfig

import pytest

PRESS_TAB = """
. "$1"; shift
COMP_WORDS=(onyx "$@") COMP_CWORD=$#
_onyx_completion onyx
echo "${COMPREPLY[*]}"
"""


@pytest.fixture
def tab(scratch, program, tmp_path):
    (script := tmp_path / "onyx.bash").write_text(scratch.run("shell-completion", "bash").stdout)
    env = {**os.environ, "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}

    def press(line):
        command = [program("bash"), "-c", PRESS_TAB, "bash", script, *line.split(" ")]
        ran = subprocess.run(command, cwd=scratch.root, env=env, capture_output=True, text=True)
        assert ran.stderr == ""
        return ran.stdout.strip()

    return press


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("doc", "doctor"),
        ("-C . --trace plugins n", "new"),
        ("doctor --j", "--json"),
        ("ai o", "on off"),
        ("config set onyx.plugins.d", "onyx.plugins.disabled"),
    ],
)
def test_words_are_completed_and_no_warning_lands_in_the_line(tab, configure, line, offered):
    configure("user", {"onyx.misspelt": 1})
    assert tab(line) == offered


@pytest.mark.parametrize("line", ["doc", "doctor x", "config get o"])
def test_a_broken_installation_completes_nothing_and_says_nothing(tab, configure, line):
    configure("user", b"{")
    assert tab(line) == ""
