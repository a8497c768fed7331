import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "house-style"


def test_the_example_changes_a_prompt_once_installed(scratch, tmp_path, monkeypatch, ask):
    uv = os.environ.get("UV") or pytest.skip("uv is needed: run the tests with ./run")
    site = tmp_path / "site"
    install = [uv, "pip", "install", "--no-deps", "--python", sys.executable, "--target", site]
    subprocess.run([*install, EXAMPLE], cwd=tmp_path, check=True)
    scratch.installed = ["house-style"]
    ask(scratch.open()).read()
    assert scratch.backend.last_prompt == "Hello"

    monkeypatch.syspath_prepend(site)
    ask(scratch.open()).read()
    assert "British English" in scratch.backend.last_prompt
