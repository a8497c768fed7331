"""Onyx inside another program, with every plugin and a real model."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HOST = Path(__file__).parent / "fixtures" / "embedding_host.py"


@pytest.fixture
def report(real_model, tmp_path, island):
    """On an island, since a long-lived index would fetch its embedding model."""
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").write_text("def total_price(items):\n    return 0\n")
    command = [sys.executable, "-P", HOST, real_model, "first", "second"]
    return json.loads(subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL))


def test_onyx_leaves_its_host_as_it_was(report):
    """And two at once keep apart: the second is used after the first has closed."""
    each = {"answered": True, "suggested": True, "sessions": 1}
    assert report["uses"] == [
        {**each, "found": ["first.py"], "air gap": True},
        {**each, "found": ["second.py"], "air gap": False},
    ]
    assert report["changed"] == {"by importing": {}, "by use": {}, "in modules": {}}
