"""The VS Code extension's own tests, which are in editors/vscode."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXTENSION = ROOT / "editors" / "vscode"
CODE_SERVER = ROOT / ".tools" / "code-server" / "bin"


def npm(script, **env):
    if not (EXTENSION / "node_modules").exists():
        pytest.skip("`npm ci` has not been run in editors/vscode")
    # code-server brings a newer Node than Debian's.
    path = os.pathsep.join([os.path.dirname(sys.executable), str(CODE_SERVER), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, **env}
    assert subprocess.run(["npm", "run", script], cwd=EXTENSION, env=env).returncode == 0


def test_the_unit_tests_pass():
    npm("test")


@pytest.mark.vscode
@pytest.mark.timeout(1500)
def test_the_package_is_small_and_works_in_a_real_editor(program, starter_model):
    program("chromium")
    if not CODE_SERVER.exists():
        pytest.skip("code-server is not in .tools/code-server. See docs/vscode.md.")
    npm("test:editor", STARTER_MODEL=str(starter_model))
    assert (EXTENSION / "onyx.vsix").stat().st_size < 2_000_000
