import json
import sys

import pytest


@pytest.mark.parametrize(
    ("requirement", "loads"),
    [
        ("onyx-kernel", True),
        ("onyx-kernel[syntax]>=0.1,<999", True),
        ("onyx-kernel-extras>=999", True),
        ("onyx-kernel>=999; extra == 'future'", True),
        ("onyx-kernel>=999", False),
        ("Onyx_Kernel[syntax] (<0.0.1)", False),
        ("onyx-kernel>=999; python_version >= '3'", False),
    ],
)
def test_a_plugin_is_imported_only_by_a_kernel_that_it_accepts(
    scratch, tmp_path, monkeypatch, requirement, loads
):
    (about := tmp_path / "picky-1.dist-info").mkdir()
    (about / "METADATA").write_text(f"Name: picky\nVersion: 1\nRequires-Dist: {requirement}\n")
    (about / "entry_points.txt").write_text("[onyx]\npicky = picky\n")
    (tmp_path / "picky.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    scratch.installed, scratch.backend = ["picky"], None
    [row] = json.loads(scratch.run("plugins", "--json").stdout)
    assert (sys.modules.pop("picky", None) is not None) == loads
    assert row["error"] is None if loads else row["error"].startswith("it needs onyx-kernel")
    assert ("AI: blocked" not in scratch.run("status").stdout) == loads
    sys.modules.pop("picky", None)
