"""The package's own test is run by the tutorial's."""

import tomllib

import pytest


def test_a_name_is_spelled_as_a_package_index_would(scratch):
    result = scratch.run("plugins", "new", "My_Rules")
    assert result.stdout == f"{scratch.root / 'my-rules'}\n"
    project = tomllib.loads((scratch.root / "my-rules/pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"onyx": {"my-rules": "my_rules"}}
    assert (scratch.root / "my-rules/src/my_rules/__init__.py").exists()


@pytest.mark.parametrize(
    "name", ["", "../up", "a/b", "a b", "2fast", 'a"b', "café", "a" * 65, "class", "json", "mine"]
)
def test_a_name_that_cannot_work_is_refused_and_nothing_is_written(scratch, name):
    scratch.write({"mine/pyproject.toml": "Mine"})
    before = sorted(scratch.root.parent.rglob("*"))
    result = scratch.run("plugins", "new", name)
    assert (result.exit_code, "name" in result.stderr) == (1, True)
    assert sorted(scratch.root.parent.rglob("*")) == before
