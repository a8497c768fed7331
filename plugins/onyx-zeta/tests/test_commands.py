import json

import pytest

OLD = "count = 0\n" + "pass\n" * 20 + "print('🙂', count)\n"
NEW = OLD.replace("count", "total", 1)


def crlf(text):
    return "\ufeff" + text.replace("\n", "\r\n").rstrip()


@pytest.mark.parametrize("old", [OLD, crlf(OLD), OLD.replace("pass\nprint", "gone\nprint")])
@pytest.mark.parametrize("new", [NEW, crlf(NEW), NEW.replace("\n", "\r")])
def test_a_rename_yields_its_next_site(scratch, old, new):
    scratch.write({"old.py": old, "a.py": new})
    result = scratch.run("next-edit", "--json", "a.py:1:6", "--before", "old.py")
    where = {"line": 22, "column": 12, "end_line": 22, "end_column": 17}
    assert json.loads(result.stdout) == {"edit": {**where, "old": "count", "text": "total"}}


def test_the_real_command_prints_the_line_before_and_after(scratch, onyx_process):
    scratch.write({"old.py": OLD, "a.py": NEW})
    result = onyx_process("next-edit", "a.py:1:6", "--before", "old.py")
    assert result.stdout == "a.py:22:12\n-print('🙂', count)\n+print('🙂', total)\n"
    assert (scratch.root / "a.py").read_text() == NEW


def test_nothing_to_suggest_is_no_failure(scratch):
    scratch.write({"a.py": NEW})
    result = scratch.run("next-edit", "--json", "a.py:1:1", "--before", "a.py")
    assert (result.exit_code, json.loads(result.stdout)) == (0, {"edit": None})


@pytest.mark.parametrize(
    ("place", "before", "code", "message"),
    [
        ("a.py", "a.py", 2, "FILE:LINE:COL"),
        ("a.py:0:1", "a.py", 2, "counting from 1"),
        ("a.py:99:1", "a.py", 2, "before line 99"),
        ("a.py:1:99", "a.py", 2, "before column 99"),
        ("a.py:1:1", "missing.py", 1, "not a file"),
        (".env:1:1", "a.py", 3, "hidden"),
        ("a.py:1:1", ".env", 3, "hidden"),
    ],
)
def test_bad_input_gets_a_clear_error(scratch, place, before, code, message):
    scratch.write({"a.py": NEW, ".env": "A=1\n"})
    result = scratch.run("next-edit", place, "--before", before)
    assert result.exit_code == code
    assert message in result.stderr


@pytest.mark.parametrize(
    ("setting", "pill"),
    [
        ("onyxcode.nextEdit.enabled=true", "renames only (no next-edit model is set)"),
        ("onyxcode.nextEdit.enabled=false", "off"),
        ("onyxcode.ai.nextEditModel=/m/zeta-2.1.gguf", "zeta-2.1.gguf (zeta-2.1 format)"),
        ("onyxcode.ai.nextEditModel=/m/x.gguf", "renames only (set onyxcode.nextEdit.format"),
    ],
)
def test_status_says_what_predicts(scratch, setting, pill):
    scratch.installed = ["onyx-zeta", "onyx-models"]
    assert f"Next edit: {pill}" in scratch.run("-s", setting, "status").stdout
