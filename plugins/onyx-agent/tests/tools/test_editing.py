import json

import pytest

from onyx_chat import Conversation, PendingChanges
from onyx_kernel import Context, Model, ToolCall, hookimpl


def edit(old, new, path="a.py"):
    return "edit_file", {"path": path, "old": old, "new": new}


def write(content, path="a.py"):
    return "write_file", {"path": path, "content": content}


def read(path="a.py"):
    return "read_file", {"path": path}


def pending(scratch, root=None):
    onyx = scratch.open()
    changes = onyx.get(PendingChanges).at(onyx.workspace.at(root or scratch.root))
    return {change.path: change.new for change in changes.list()}


def worktree(scratch):
    [path] = (scratch.root / ".onyx-agents").glob("[!.]*")
    return path


@pytest.mark.parametrize("mode", ["ask", "edit"])
def test_a_change_to_an_existing_file_reaches_the_disk_only_on_keep(scratch, mode):
    scratch.write({"a.py": "x = 1\n"})
    scratch.backend.replies = [ToolCall(*edit("x = 1", "x = 2"))]
    answer = json.loads(scratch.run("ask", "--json", "--mode", mode, "Go.").stdout)
    assert answer["changes"] == [{"path": "a.py", "status": "modified"}]
    assert (scratch.root / "a.py").read_text() == "x = 1\n"
    scratch.run("changes", "keep")
    assert (scratch.root / "a.py").read_text() == "x = 2\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a = 1\r\nb = 2\r\n", b"a = 1\r\nb = 3\r\n"),
        (b"a = 1\r\nb = 2", b"a = 1\r\nb = 3"),
        (b"\xef\xbb\xbfb = 2\n", b"\xef\xbb\xbfb = 3\n"),
        (b"# caf\xe9\nb = 2\n", b"# caf\xe9\nb = 3\n"),
    ],
)
def test_a_file_keeps_its_own_bytes_and_mode(scratch, model_calls, before, after):
    scratch.write({"a.py": before})
    (file := scratch.root / "a.py").chmod(0o751)
    model_calls(edit("b = 2\n", "b = 3\n"))
    scratch.run("changes", "keep")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o751)


def test_edits_and_reads_build_on_what_the_same_turn_did(scratch, model_calls):
    results = model_calls(write("x = 1\n"), edit("1", "2"), edit("2", "3"), read())
    assert results[-1].text == "x = 3\n"
    assert (scratch.root / "a.py").read_text() == "x = 1\n"
    assert pending(scratch) == {"a.py": "x = 3\n"}


def test_what_another_session_stages_meanwhile_is_not_this_turns(scratch):
    scratch.write({"a.py": "x = 1\n"})
    scratch.backend.replies = [ToolCall(*edit("1", "2"))]
    onyx = scratch.open()
    answer = Conversation(onyx).ask(
        "Go.", on_request=lambda _: onyx.get(PendingChanges).stage("b.py", "y\n", base=None)
    )
    assert answer.changes == {"a.py": "modified"}


def test_retry_discards_what_the_tools_staged(scratch, model_calls):
    scratch.write({"a.py": "x = 1\n"})
    model_calls(edit("1", "2"))
    scratch.run("retry")
    assert not pending(scratch)


@pytest.mark.parametrize("mode", ["edit", "auto"])
def test_a_placeholder_changes_nothing(scratch, commit_files, model_calls, mode):
    code = "def f():\n    a = 1\n    return a\n"
    commit_files({"a.py": code})
    results = model_calls(
        edit("    a = 1\n    return a", "    b = 2\n    # ... rest of the function ..."),
        write("def f():\n    # ... existing code ...\n"),
        write("// ... existing code ...\nf();\n", "b.js"),
        read(),
        mode=mode,
    )
    assert all("Write the real code" in result.text for result in results[:3])
    assert results[3].text == code


def test_a_failed_edit_is_run_again_only_once_the_file_has_changed(scratch, model_calls):
    scratch.write({"a.py": "total = 1\n"})
    miss = edit("total = 2", "total = 3")
    first, second, _, third = model_calls(miss, miss, edit("= 1", "= 2"), miss)
    assert "nearest text, from line 1:\ntotal = 1" in first.text
    assert "would fail the same way" in second.text
    assert not third.failed


def test_a_redaction_marker_never_overwrites_the_real_value(scratch, model_calls):
    scratch.write({"a.py": 'KEY = "real"\nx = 1\n'})
    shown = 'KEY = "<REDACTED:api-key>"'
    results = model_calls(
        edit(f"{shown}\nx = 1", f"{shown}\nx = 2"),
        write(f"{shown}\nx = 3\n"),
        edit("real", "<REDACTED:api-key>"),
        write(f"{shown}\n", "b.py"),
    )
    assert [result.failed for result in results] == [False, False, True, True]
    assert pending(scratch) == {"a.py": 'KEY = "real"\nx = 3\n'}


@pytest.mark.parametrize(("rest", "is_refused"), [("", False), ("y = 2\n", True)])
def test_an_excerpt_counts_as_the_file_only_if_it_holds_all(scratch, model_calls, rest, is_refused):
    class Retrieval:
        @hookimpl
        def on_prompt(self, prompt):
            prompt.context.append(Context("a.py, lines 1-1", "x = 1\n"))

    scratch.write({"a.py": f"x = 1\r\n{rest}"})
    [result] = model_calls(write("x = 3\n"), onyx=scratch.open(Retrieval()))
    assert ("only part" in result.text) == is_refused


def test_a_file_that_was_read_in_part_is_never_replaced(scratch, model_calls):
    lines = "".join(f"value_{n} = {n}\n" for n in range(3000))
    scratch.write({"a.py": lines})
    _, replaced, edited = model_calls(read(), write(lines[:2000]), edit("_7 = 7\n", "_7 = 8\n"))
    assert "only part" in replaced.text
    assert not edited.failed


@pytest.mark.parametrize(
    "call",
    [
        *(write("x", path) for path in ("../b", ".env", ".git/hooks/pre-commit", "a.py/b", ".")),
        write("\0", "b"),
        write(7, "b"),
        edit("", "x"),
        edit("x", "x"),
        edit("x", "y", "missing.py"),
        ("edit_file", {"path": "a.py"}),
    ],
)
def test_a_bad_call_changes_nothing_and_is_explained(scratch, model_calls, call):
    scratch.write({"a.py": "x\n"})
    [result] = model_calls(call)
    assert result.failed
    assert "Error" not in result.text
    assert [path.name for path in scratch.root.iterdir()] == ["a.py"]
    assert not pending(scratch)


@pytest.mark.parametrize("mode", ["ask", "edit", "auto"])
def test_a_protected_file_waits_for_keep_in_every_mode(scratch, commit_files, model_calls, mode):
    commit_files({"a.py": ""})
    paths = [".onyxnoai", ".onyx/permissions.json", ".VSCode/tasks.json", "a.code-workspace"]
    paths += [".cursor/mcp.json", "src/.onyxnoai"]
    model_calls(*(write("{}\n", path) for path in paths), mode=mode)
    root = worktree(scratch) if mode == "auto" else scratch.root
    assert set(pending(scratch, root)) == set(paths)
    assert not any((root / path).exists() for path in paths)


def test_a_link_does_not_take_a_files_protection_away(scratch, model_calls):
    (scratch.root / "conf").mkdir()
    (scratch.root / ".cursor").symlink_to("conf")
    model_calls(write("{}", "conf/mcp.json"), write("{}", "conf/other.json"))
    assert list(pending(scratch)) == ["conf/mcp.json"]


def test_auto_writes_unless_much_would_go_or_a_change_waits(scratch, commit_files, model_calls):
    lines = [f"value_{n} = {n}\n" for n in range(40)]
    commit_files({"a.py": "x = 1\n", "big.py": "".join(lines)})
    model_calls(
        edit("1", "2"),
        edit("".join(lines[20:]), "", "big.py"),
        edit("value_0 = 0", "value_0 = 1", "big.py"),
        mode="auto",
    )
    root = worktree(scratch)
    assert (root / "a.py").read_text() == "x = 2\n"
    assert (scratch.root / "a.py").read_text() == "x = 1\n"
    assert (root / "big.py").read_text() == "".join(lines)
    assert pending(scratch, root) == {"big.py": "".join(["value_0 = 1\n", *lines[1:20]])}
    scratch.run("changes", "keep", "--worktree", root.name, "big.py")
    assert (root / "big.py").read_text().startswith("value_0 = 1\n")


def test_a_light_models_whole_file_waits_even_in_auto(scratch, commit_files, model_calls):
    commit_files({"a.py": "x = 1\n"})
    scratch.backend.model = Model("tiny-360m", 8192)
    model_calls(write("x = 2\n"), mode="auto")
    assert pending(scratch, worktree(scratch)) == {"a.py": "x = 2\n"}
