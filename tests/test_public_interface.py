"""What is public must go on working, and the references must say what the code does."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def refresh(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("refresh")


def test_nothing_public_is_removed_or_changed_incompatibly(refresh):
    with refresh.first_party() as onyx:
        faults = "\n".join(refresh.broken(onyx))
    assert not faults, f"This would break plugins or scripts that work today.\n{faults}"


def test_the_references_and_the_snapshot_are_fresh(refresh):
    with refresh.first_party() as onyx:
        files = refresh.generated(onyx)
    stale = [path.name for path, text in files.items() if path.read_text("utf-8") != text]
    assert not stale, "Run `./run python scripts/refresh.py`."


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("(a: int)", "(a: int, b: int = 1)", False),
        ("(a: int)", "(a: int = 1)", False),
        ("(a: int)", "(a: int | None)", False),
        ("(*, a: int = 1)", "(a: int = 1)", False),
        ("() -> int | None", "() -> int", False),
        ("(a: int)", "(a: int, *, b: int)", True),
        ("(a: int)", "(b: int)", True),
        ("(a: int)", "(*, a: int)", True),
        ("(a: int)", "(a: str)", True),
        ("(a: int = 1)", "(a: int)", True),
        ("(a: int, b: int)", "(b: int, a: int)", True),
        ("(*a: int)", "()", True),
        ("() -> int", "() -> int | None", True),
        ("() -> int", "attribute", True),
        ("required (a: int)", "required (a: int, b: int = 1)", True),
        ("required value", "values", False),
        ("required subcommand", "command", False),
        ("command", "required subcommand", True),
        ("value", "required value", True),
        ("values", "value", True),
        ("flag", "value", True),
    ],
)
def test_a_change_breaks_only_if_some_use_would_stop_working(refresh, old, new, breaks):
    assert bool(refresh._interface.broken({"x": old}, {"x": new})) == breaks


@pytest.mark.parametrize(
    ("new", "faults"),
    [
        ({}, ["Removed: onyx a"]),
        ({"onyx a": "command", "onyx a --b": "value", "onyx c <1>": "required value"}, []),
        (
            {"onyx a": "command", "onyx a <1>": "required value"},
            ["Changed incompatibly: onyx a now requires onyx a <1>"],
        ),
    ],
)
def test_a_removal_or_a_new_demand_is_named(refresh, new, faults):
    assert refresh._interface.broken({"onyx a": "command"}, new) == faults


def test_everything_in_the_api_reference_is_described(refresh):
    with refresh.first_party() as onyx:
        page = refresh._references.pages(onyx)["api.md"]
    entries = re.findall(
        r"^### (\S+)\n\n(?:```.*?```\n\n)?([^\n]*)", page, re.DOTALL | re.MULTILINE
    )
    assert len(entries) > 100
    assert [name for name, first in entries if not re.match(r"[\w`]", first)] == []
