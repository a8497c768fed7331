"""Follows the tutorial to the letter, in a new environment outside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STEP = re.compile(r"(?:Replace `(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def test_the_tutorial_ends_with_an_installed_plugin(tmp_path):
    uv = os.environ.get("UV") or pytest.skip("uv is needed: run the tests with ./run")
    programs = tmp_path / "venv" / "bin"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, programs.parent], check=True)
    install = [uv, "pip", "install", "-q", "--python", programs / "python", "pip", "pytest", ROOT]
    subprocess.run([*install, "--reinstall-package", "onyx-kernel"], cwd=tmp_path, check=True)

    steps = STEP.findall((ROOT / "docs/tutorial.md").read_text())
    assert all(path or language == "sh" for path, language, _ in steps)
    script = "".join(
        f"cat > {path} <<'END'\n{code}END\n" if path else code for path, _, code in steps
    )
    env = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    ran = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert re.findall(r"(\d+) passed", ran.stdout) == ["1", "2"]
    assert "house-style 0.1.0: on_prompt, register_commands, register_settings" in ran.stdout
    assert ran.stdout.endswith("Name tests as sentences.\n")
