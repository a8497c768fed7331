import json

import pytest

from onyx_chat import Conversation, PendingChanges
from onyx_kernel import Context, Excerpt, Model, ToolCall, hookimpl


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
    assert results[-1].text == "1\tx = 3"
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
    assert results[3].text.endswith("2\t    a = 1\n3\t    return a")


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
    first = Excerpt.of("a.py", f"x = 1\r\n{rest}", (1, 1))

    class Retrieval:
        @hookimpl
        def on_prompt(self, prompt):
            prompt.context.append(Context("Found", "x = 1\n", excerpts=(first,)))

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
        write(None, "b"),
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


def move(source, destination):
    return "move_file", {"source": source, "destination": destination}


def test_all_replaces_every_match(scratch, model_calls):
    scratch.write({"a.py": "load(1)\nif x:\n    load(2)\n"})
    name, arguments = edit("load(", "read(")
    once, every = model_calls((name, arguments), (name, {**arguments, "all": True}))
    assert ("more than one place" in once.text, every.failed) == (True, False)
    assert pending(scratch) == {"a.py": "read(1)\nif x:\n    read(2)\n"}


def test_a_move_takes_the_bytes_and_mode_along_and_is_settled_as_one(scratch, model_calls):
    data = "# Größe und Maße\r\nx = 1\r\n".encode("cp1252")
    scratch.write({"a.py": data})
    (old := scratch.root / "a.py").chmod(0o751)
    results = model_calls(move("a.py", "pkg/b.py"), edit("1", "2", "pkg/b.py"), read())
    assert [result.failed for result in results] == [False, False, True]
    assert old.exists()
    scratch.run("keep", "a.py")
    new = scratch.root / "pkg/b.py"
    assert (new.read_bytes(), new.stat().st_mode & 0o777) == (data.replace(b"1", b"2"), 0o751)
    assert (old.exists(), pending(scratch)) == (False, {})
    scratch.run("undo")
    assert (old.read_bytes(), old.stat().st_mode & 0o777, new.exists()) == (data, 0o751, False)


@pytest.mark.parametrize("call", [move("a.py", "b.py"), ("delete_file", {"path": "a.py"})])
def test_a_save_to_a_file_that_is_to_go_is_a_conflict(scratch, model_calls, call):
    scratch.write({"a.py": "x = 1\n"})
    model_calls(call)
    scratch.write({"a.py": "x = 1\nmine = 2\n"})
    assert (scratch.run("keep").exit_code, (scratch.root / "a.py").exists()) == (1, True)


@pytest.mark.parametrize(
    "call",
    [
        *(move("a.py", to) for to in ("b.py", "a.py", "../c.py", ".env", "gen/a.py", "gen")),
        *(move(source, "c.py") for source in ("absent.py", "gen", ".env", "link.py", "gen/x.py")),
        *(
            ("delete_file", {"path": p})
            for p in ("absent.py", "gen", ".env", "link.py", "gen/x.py")
        ),
    ],
)
def test_a_bad_move_or_deletion_changes_nothing(scratch, model_calls, call):
    rules = json.dumps({"permissions": {"deny": ["Write(gen/**)"]}})
    files = dict.fromkeys(("a.py", "b.py", ".env", "gen/x.py"), "x\n")
    scratch.write({**files, ".onyx/permissions.json": rules})
    (scratch.root / "link.py").symlink_to("a.py")
    [result] = model_calls(call)
    assert (result.failed, pending(scratch)) == (True, {})
    assert all((scratch.root / name).read_text() == "x\n" for name in files)


def test_auto_moves_and_deletes_unless_a_file_is_protected(scratch, commit_files, model_calls):
    commit_files({"a.py": "x\n", "b.py": "y\n", "c.txt": "z\n"})
    calls = move("a.py", "d.py"), ("delete_file", {"path": "b.py"}), move("c.txt", ".onyxnoai")
    model_calls(*calls, mode="auto")
    root = worktree(scratch)
    assert {path.name for path in root.glob("?.*")} == {"d.py", "c.txt"}
    assert pending(scratch, root) == {"c.txt": None, ".onyxnoai": "z\n"}


def test_the_user_can_stop_the_question_before_commands_for_one_turn(scratch, model_calls):
    scratch.write({"a.py": "x = 1\n"})
    show = ("shell", {"command": "cat a.py"})
    onyx = scratch.open()
    scratch.host.approve = lambda call, question, always: (
        call.name == "shell" or asked.append(question) or always[0]
    )
    asked = []
    results = model_calls(edit("1", "2"), show, edit("2", "3"), show, onyx=onyx)
    assert ("x = 3" in results[-1].text, len(asked)) == (True, 1)
    model_calls(edit("3", "4"), show, write("{}", ".mcp.json"), show, onyx=onyx)
    assert len(asked) == 3


def test_every_parameter_of_an_edit_tool_is_described(scratch):
    onyx = scratch.open()
    tools = [tool for tool in onyx.tools(onyx.new_turn(mode="edit")) if tool.writes]
    assert {tool.name for tool in tools} == {"write_file", "edit_file", "move_file", "delete_file"}
    assert all(p["description"] for tool in tools for p in tool.parameters["properties"].values())


def test_a_conflict_does_not_hold_up_a_command(scratch, model_calls):
    scratch.write({"a.py": "x = 1\n"})
    model_calls(edit("1", "2"))
    scratch.write({"a.py": "x = 3\n"})
    scratch.host.answers = [True]
    assert "x = 3" in model_calls(("shell", {"command": "cat a.py"}))[0].text


@pytest.mark.parametrize(
    "call", [edit("x", "y"), move("a.py", "b.py"), ("delete_file", {"path": "a.py"})]
)
def test_nobody_is_asked_to_create_a_file_that_the_call_needs(scratch, model_calls, call):
    [result] = model_calls(call, mode="ask")
    assert (result.failed, scratch.host.questions) == (True, [])
    assert "There is no file a.py" in result.text


def test_an_edit_that_replaces_nothing_still_asks_to_create_its_file(scratch, model_calls):
    scratch.host.answers = [True]
    model_calls(edit("", "x = 1\n"), mode="ask")
    assert "creating a.py" in scratch.host.questions[0]
    assert scratch.read("a.py") == "x = 1\n"
