import json
from contextlib import suppress

import pytest

from onyx_chat import Chat, Conversation
from onyx_kernel import Model, Refused, ToolCall, Verdict, hookimpl

BLOCKS = "```python:a.py\nx = 2\n```\n```python:new.py\ny = 1\n```\n```python:no/b.py\nz = 1\n```"
WRITE = ToolCall("write_file", {"path": "new.py", "content": "y = 1\n"})


def offered(scratch):
    return [tool.name for tool in scratch.backend.requests[-1].prompt.tools]


def worktrees(scratch):
    return list((scratch.root / ".onyx-agents").glob("[!.]*"))


def test_plan_offers_only_reads_and_stages_nothing(scratch):
    scratch.write({"a.py": "x = 1\n"})
    scratch.backend.replies = [WRITE, BLOCKS]
    answer = json.loads(scratch.run("ask", "--json", "--mode", "plan", "Go.").stdout)
    assert (answer["tool_calls"][0]["verdict"], answer["changes"]) == ("deny", [])
    assert offered(scratch) == ["list_dir", "readMemory", "read_file", "search", "shell", "todo"]
    assert [path.name for path in scratch.root.iterdir()] == ["a.py"]
    assert scratch.run("changes", "list", "--json").stdout == "[]\n"


@pytest.mark.parametrize(
    "arguments",
    [("ask", "--mode", "auto"), ("-s", "onyxcode.agent.mode=auto", "ask")],
)
def test_auto_refuses_outside_a_worktree(scratch, arguments):
    result = scratch.run(*arguments, "Go.")
    assert (result.exit_code, scratch.backend.requests) == (3, [])
    assert "--worktree" in result.stderr


@pytest.mark.parametrize("agrees", [True, False])
def test_auto_offers_to_make_its_worktree(scratch, commit_files, agrees):
    commit_files({"a.py": ""})
    scratch.host.answers = [agrees]
    with suppress(Refused):
        (chat := Chat(scratch.open())).send("/auto")
    assert (chat.mode, len(worktrees(scratch))) == (("auto", 1) if agrees else ("ask", 0))


def test_a_write_denial_refuses_a_code_block_as_it_does_a_tool(scratch):
    scratch.write({".onyx/permissions.json": '{"permissions": {"deny": ["Write(no/**)"]}}'})
    scratch.backend.replies = [BLOCKS]
    scratch.run("ask", "Add them.")
    staged = [
        change["path"] for change in json.loads(scratch.run("changes", "list", "--json").stdout)
    ]
    assert sorted(staged) == ["a.py", "new.py"]


def test_a_project_cannot_choose_the_mode(scratch):
    scratch.write({".vscode/settings.json": '{"onyxcode.agent.mode": "editAuto"}'})
    scratch.run("trust")
    assert "Mode: Ask" in scratch.run("status").stdout
    assert "Mode: Edit" in scratch.run("-sonyxcode.agent.mode=editAuto", "status").stdout


def test_slash_commands_switch_the_mode_of_one_session(scratch):
    typed = (
        "/plan\n/status\n/auto\n/status\n/edit Make it's file\n/ask\n/status\n/edit\n/new\n/status"
    )
    scratch.backend.replies = [WRITE]
    result = scratch.run("chat", stdin=typed)
    shown = [line[6:] for line in result.stdout.splitlines() if line.startswith("Mode: ")]
    assert shown == ["Plan", "Plan", "Ask", "Ask"]
    assert "only in a worktree" in result.stderr
    assert (scratch.root / "new.py").exists()


def test_in_auto_a_block_creates_a_file_but_waits_to_change_one(scratch, commit_files):
    rules = json.dumps({"permissions": {"deny": ["Write(no/**)"]}})
    commit_files({"a.py": "x = 1\n", ".onyx/permissions.json": rules})
    scratch.backend.replies = [BLOCKS]
    result = scratch.run("chat", stdin="/auto --worktree Go.\n/status\n/changes\n")
    [root] = worktrees(scratch)
    assert {p.name: p.read_text() for p in root.glob("**/*.py")} == {
        "a.py": "x = 1\n",
        "new.py": "y = 1\n",
    }
    assert "AUTO MODE" in result.stdout
    assert "modified  a.py" in result.stdout
    assert not (scratch.root / "new.py").exists()


def test_a_session_stays_in_its_worktree_and_leaves_auto_when_that_goes(scratch, commit_files):
    commit_files({"a.py": ""})
    scratch.run("ask", "--worktree", "Hello.")
    scratch.backend.replies = [WRITE]
    scratch.run("ask", "--continue", "Go.")
    [root] = worktrees(scratch)
    assert (root / "new.py").exists()
    scratch.run("worktree", "discard", root.name)
    scratch.backend.replies = [WRITE]
    result = scratch.run("ask", "--continue", "--json", "Again.")
    assert json.loads(result.stdout)["tool_calls"][0]["verdict"] == "deny"
    assert "back in your checkout" in result.stderr


@pytest.mark.parametrize("action", ["apply", "discard"])
def test_a_chat_that_ends_its_worktree_says_at_once_where_it_now_is(scratch, commit_files, action):
    commit_files({"a.py": ""})
    scratch.backend.replies = [WRITE]
    (chat := Chat(scratch.open())).send("/auto --worktree Go.")
    chat.send(f"/worktree {action}")
    assert "back in your checkout" in scratch.host.notices[-1]


def test_chat_starts_by_naming_leftover_worktrees(scratch, commit_files):
    commit_files({"a.py": ""})
    scratch.run("ask", "--worktree", "Hello.")
    assert worktrees(scratch)[0].name in scratch.run("chat", stdin="").stderr


class FreeTier:
    @hookimpl
    def allows_feature(self, feature):
        return Verdict("deny", f"{feature} needs Pro.")


def test_without_pro_there_is_no_plan_auto_or_memory(scratch, commit_files):
    commit_files({"a.py": ""})
    for flags in (["--mode", "plan"], ["--worktree"]):
        assert scratch.run("ask", *flags, "Go.", plugins=[FreeTier()]).exit_code == 3
    assert not worktrees(scratch)
    assert scratch.run("ask", "--mode", "edit", "Go.", plugins=[FreeTier()]).exit_code == 0
    assert "writeMemory" not in offered(scratch)


@pytest.mark.parametrize(
    ("arguments", "has_tools"),
    [
        (["ask"], False),
        (["ask", "--mode", "ask"], True),
        (["-sonyxcode.agent.mode=editAuto", "ask"], True),
        (["-sonyxcode.agent.mode=edit", "ask"], True),
        (["ask", "--mode", "editAuto"], True),
    ],
)
def test_a_model_with_no_tool_template_gets_tools_only_in_a_named_mode(
    scratch, arguments, has_tools
):
    scratch.backend.model = Model("plain", 8192, has_tool_template=False)
    scratch.run(*arguments, "Hello.")
    assert bool(offered(scratch)) == has_tools == ("edit_file" in scratch.backend.last_prompt)


def test_each_request_begins_with_the_one_before(scratch):
    scratch.write({"a.py": "x = 1\n"})
    scratch.backend.replies = [ToolCall("read_file", {"path": "a.py"})]
    conversation = Conversation(scratch.open())
    conversation.ask("First.")
    conversation.ask("Second.")
    first, second, third = (request.messages for request in scratch.backend.requests)
    assert (second[: len(first)], third[: len(second)]) == (first, second)


@pytest.mark.parametrize("flags", [["--mode", "plan"], ["--worktree"]])
def test_without_the_agent_its_flags_name_it(scratch, flags):
    scratch.installed = ["onyx-chat"]
    result = scratch.run("ask", *flags, "Go.")
    assert (result.exit_code, "onyx-agent" in result.stderr) == (1, True)


def test_a_front_end_needs_only_public_names(scratch):
    scratch.write({"a.py": "x = 1\n"})
    told = []
    scratch.host.tool_started = lambda call: told.append(call.name)
    scratch.host.tool_ended = lambda call, result: told.append(result.failed)
    scratch.backend.replies = [ToolCall("edit_file", {"path": "a.py", "old": "1", "new": "2"})]
    first = Conversation(scratch.open())
    first.choose_mode("edit")
    first.ask("Change it.")
    [saved] = Conversation.saved(onyx := scratch.open())
    resumed = Conversation(onyx, saved.id)
    assert (saved.title, resumed.mode, told) == ("Change it.", "edit", ["edit_file", False])
    assert [(c.old, c.new) for c in resumed.changes.keep()] == [("x = 1\n", "x = 2\n")]
