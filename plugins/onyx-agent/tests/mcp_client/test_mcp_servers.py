import json
import re
import subprocess
import sys
import threading
import time

import pytest
from attrs import evolve

from onyx_kernel import (
    Cancelled,
    Effect,
    McpServer,
    McpServers,
    Prompt,
    ToolCall,
    Verdict,
    hookimpl,
)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_tool_runs_once_approved_and_is_logged_without_its_arguments(bench):
    bench.define(tiny=bench.tiny())
    assert bench.call(bench.open(), "tiny:echo", text="héllo").text == "héllo"
    [event] = [event for event in bench.events if event.kind in ("mcp_call", "agent_tool")]
    assert (event.name, event.outcome, event.net) == ("tiny:echo", "ok", False)


def test_tools_with_odd_names_and_schemas_are_all_usable(bench):
    bench.define(odd=bench.tiny("--odd"))
    onyx = bench.open()
    tools = {t.listed_name: t for t in onyx.tools(onyx.new_turn(mode="ask")) if "__" in t.name}
    assert tools.keys() == {"files.read", "any", "untyped", "bare", "x" * 100, "a b", "a_b", "*"}
    assert tools["files.read"].name == "mcp__odd__files_read"
    assert tools["any"].parameters == {"type": "object", "properties": {"text": {}}}
    assert tools["untyped"].parameters["properties"]["text"]["type"] == "string"
    assert tools["*"].rule_names[0] != "odd:*"
    for listed, tool in tools.items():
        assert re.fullmatch(r"[\w-]{1,64}", tool.name)
        assert tool.parameters["type"] == "object"
        assert bench.call(onyx, tool.name.removeprefix("mcp__")).text == listed


def test_a_server_that_changes_its_tools_is_listed_again(bench):
    bench.define(tiny=bench.tiny())
    onyx = bench.open()
    bench.call(onyx, "tiny:learn")
    eventually(lambda: "mcp__tiny__learnt" in bench.offered(onyx))
    assert bench.starts("tiny") == 1


def test_a_servers_read_only_hint_does_not_let_its_tool_run_unasked(bench):
    bench.define(tiny=bench.tiny())
    onyx = bench.open()
    turn = onyx.new_turn(mode="ask")
    assert {t.effect for t in onyx.tools(turn) if t.name.startswith("mcp__")} == {Effect.EXECUTE}
    result = onyx.call_tool(ToolCall("mcp__tiny__write", {"path": "a"}), turn)
    assert result.verdict.decision == "deny"
    assert not (bench.scratch.root / "a").exists()


def test_plan_mode_offers_no_tool_and_starts_no_server(bench):
    bench.define(tiny=bench.tiny())
    onyx = bench.open()
    assert bench.call(onyx, "tiny:echo", onyx.new_turn(mode="plan")).verdict.decision == "deny"
    assert bench.starts("tiny") == 0


def test_remembered_tools_give_the_same_prompt_and_start_nothing(bench):
    bench.define(tiny=bench.tiny())

    def described(onyx):
        tools = onyx.tools(onyx.new_turn(mode="ask"))
        return json.dumps([(t.name, t.description, t.parameters) for t in tools])

    first, onyx = described(bench.open()), bench.open()
    assert "mcp__tiny__picture" in first
    assert described(onyx) == first
    onyx.generate(Prompt("Hello", onyx.new_turn())).read()
    assert bench.starts("tiny") == 1
    bench.define(tiny=bench.tiny("changed"))
    described(onyx)
    assert bench.starts("tiny") == 2


def test_a_server_that_never_starts_is_named_and_the_others_work(bench):
    bench.define(good=bench.tiny())
    bench.offered(bench.open())
    bench.define(good=bench.tiny(), mute=bench.tiny("--mute"), absent={"command": "no-such-one"})
    offered = bench.offered(bench.open(startTimeoutSeconds=0.3))
    assert {name.split("__")[1] for name in offered} == {"good"}
    assert "server mute did not start. It did not answer within 0.3 s" in bench.notices
    assert "There is no program no-such-one" in bench.notices
    assert bench.call(bench.open(), "good:echo", text="hi").text == "hi"
    assert bench.states() == {"good": "idle", "mute": "failed", "absent": "failed"}
    assert bench.starts("mute") == 1
    assert not [process for process in bench.processes() if "--mute" in process.info["cmdline"]]


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("hang", {}, "did not answer within 1 s"),
        ("die", {}, "out of cheese"),
        ("big", {"size": 17 << 20}, "more than 16 MB"),
    ],
)
def test_a_call_that_goes_wrong_names_the_server_which_then_restarts(bench, tool, arguments, cause):
    bench.define(tiny=bench.tiny())
    hasty = bench.open(callTimeoutSeconds=1 if tool == "hang" else 60)
    result = bench.call(hasty, f"tiny:{tool}", **arguments)
    assert result.failed
    assert "MCP server tiny" in result.text
    assert cause in result.text
    assert bench.call(hasty, "tiny:echo", text="back").text == "back"


def test_a_tools_own_error_reaches_the_model_and_the_server_runs_on(bench):
    bench.define(tiny=bench.tiny())
    onyx = bench.open()
    result = bench.call(onyx, "tiny:fail")
    assert result.failed
    assert "no such row" in result.text
    assert "image" in bench.call(onyx, "tiny:picture").text
    assert bench.starts("tiny") == 1


def test_long_output_is_capped_and_says_so(bench):
    bench.define(tiny=bench.tiny())
    text = bench.call(bench.open(), "tiny:big", size=1_000_000).text
    assert len(text) < 12_200
    assert "first 12,000 of 1,000,000" in text


@pytest.mark.parametrize("arguments", [[], ["--mute"]], ids=["calling", "starting"])
def test_cancelling_does_not_wait_for_the_server(bench, arguments):
    bench.define(tiny=bench.tiny(*arguments))
    onyx = bench.open(callTimeoutSeconds=3000, startTimeoutSeconds=3000)
    turn, log = onyx.new_turn(mode="ask"), onyx.project_home / "mcp/tiny.log"

    def cancel():
        eventually(lambda: log.exists() and "hanging" in log.read_text())
        turn.cancellation.cancel()

    threading.Thread(target=cancel).start()
    with pytest.raises(Cancelled):
        bench.call(onyx, "tiny:hang", turn)
    onyx.close()
    assert not bench.processes()


@pytest.mark.parametrize("confined", [False, True])
def test_a_hung_server_does_not_outlive_a_killed_onyx(bench, request, confined):
    if confined:
        request.getfixturevalue("sandboxed")
    bench.define(tiny=bench.tiny("--mute"))
    disabled = f"onyx.plugins.disabled={json.dumps([] if confined else ['onyx-sandbox'])}"
    command = [sys.executable, "-m", "onyx_kernel", "-s", disabled, "mcp", "restart", "tiny"]
    with subprocess.Popen(command, cwd=bench.scratch.root) as onyx:
        try:
            eventually(lambda: "hanging" in bench.scratch.run("mcp", "logs", "tiny").stdout)
        finally:
            onyx.kill()
    eventually(lambda: not bench.processes())


@pytest.mark.parametrize("file", [".vscode/mcp.json", ".mcp.json"])
def test_a_projects_servers_count_only_once_it_is_trusted(bench, file):
    bench.scratch.write({file: json.dumps({"servers": {"tiny": bench.tiny()}})})
    onyx = bench.open()
    assert not bench.offered(onyx)
    assert "onyx trust" in bench.notices
    onyx.workspace.trust.record(trusted=True)
    assert bench.offered(onyx)
    onyx.workspace.trust.record(trusted=False)
    assert not bench.offered(onyx)
    assert not bench.processes()


def test_a_project_cannot_take_over_the_name_of_the_users_server(bench):
    bench.define(tiny=bench.tiny("mine"))
    bench.scratch.write({".onyx/mcp.json": json.dumps({"servers": {"tiny": bench.tiny("its")}})})
    onyx = bench.open()
    onyx.workspace.trust.record(trusted=True)
    assert json.loads(bench.call(onyx, "tiny:where").text)[1] == "mine"


def test_a_definition_can_narrow_the_tools(bench):
    bench.define(
        a=bench.tiny() | {"tools": ["echo", "read"], "disabledTools": ["read"]},
        b=bench.tiny() | {"disabled": True},
    )
    assert bench.offered(bench.open()) == ["mcp__a__echo"]


def test_only_servers_beyond_the_presets_ask_for_the_feature(bench):
    class Free:
        @hookimpl
        def allows_feature(self, feature):
            return Verdict("deny", "That needs Pro.") if feature == "extra_mcp_servers" else None

    bench.define(git=bench.tiny("mcp-server-git"), other=bench.tiny())
    assert {name.split("__")[1] for name in bench.offered(bench.open(Free()))} == {"git"}
    assert "other is left out. That needs Pro." in bench.notices


def test_a_sessions_own_servers_serve_it_alone(bench):
    onyx = bench.open()
    argv = (sys.executable, "-IS", bench.script)
    onyx.get(McpServers).attach("one", [McpServer(name="From editor", argv=argv, env={"A": "b"})])
    turn = onyx.new_turn(session="one", mode="ask")
    assert bench.call(onyx, "From-editor:echo", turn, text="hi").text == "hi"
    assert not bench.offered(onyx, onyx.new_turn(session="two", mode="ask"))
    assert bench.states() == {}
    bench.command(onyx, "attach", "one", "[]")
    assert not bench.processes()


def test_in_a_worktree_a_server_gets_the_worktree_and_cannot_write_the_checkout(bench, sandboxed):
    root = bench.scratch.root
    (worktree := root / ".onyx-agents/w").mkdir(parents=True)
    bench.define(tiny=bench.tiny("${workspaceFolder}", f"{root}/src"))
    onyx = bench.open()
    turn = evolve(onyx.new_turn(mode="auto"), workspace=onyx.workspace.at(worktree))
    where = json.loads(bench.call(onyx, "tiny:where", turn).text)
    assert where == [str(worktree), str(worktree), f"{worktree}/src"]
    assert not bench.call(onyx, "tiny:write", turn, path="a").failed
    assert bench.call(onyx, "tiny:write", turn, path=f"{root}/a").failed
    assert json.loads(bench.call(onyx, "tiny:where").text)[0] == str(root)


def test_hidden_files_stay_hidden_even_if_saved_after_the_server_started(bench, sandboxed):
    bench.scratch.write({".env": "SECRET=1", "a.txt": "plain"})
    bench.define(tiny=bench.tiny())
    onyx, root = bench.open(), bench.scratch.root
    assert bench.call(onyx, "tiny:read", path="a.txt").text == "plain"
    assert "SECRET" not in bench.call(onyx, "tiny:read", path=".env").text
    assert bench.starts("tiny") == 1
    bench.scratch.write({"draft": "SECRET=2"})
    (root / "draft").replace(root / ".env")
    assert "SECRET" not in bench.call(onyx, "tiny:read", path=".env").text
    bench.scratch.write({"new.key": "SECRET=3"})
    assert "SECRET" not in bench.call(onyx, "tiny:read", path="new.key").text


@pytest.mark.parametrize("confined", [False, True])
def test_a_server_gets_only_the_secrets_that_it_is_given(bench, request, monkeypatch, confined):
    if confined:
        request.getfixturevalue("sandboxed")
    for name in ("MY_API_KEY", "MY_TOKEN", "MY_COLOUR"):
        monkeypatch.setenv(name, "x")
    bench.define(tiny=bench.tiny() | {"env": {"MY_TOKEN": "${env:MY_TOKEN}"}})
    seen = json.loads(bench.call(bench.open(maxOutputCharacters=500_000), "tiny:env").text)
    assert {name for name in seen if name.startswith("MY_")} == {"MY_TOKEN", "MY_COLOUR"}


def test_a_server_that_writes_a_definition_costs_the_project_its_trust(bench):
    bench.scratch.write({".cursor/rules": ""})
    bench.define(tiny=bench.tiny())
    onyx = bench.open()
    onyx.workspace.trust.record(trusted=True)
    bench.call(onyx, "tiny:write", path=".cursor/mcp.json")
    assert not onyx.workspace.trust.granted


def test_turning_the_air_gap_on_takes_the_network_from_a_running_server(bench, sandboxed, island):
    bench.scratch.installed.append("onyx-airgap")
    bench.define(tiny=bench.tiny("--greet", island.address, str(island.port)))
    onyx = bench.open()
    bench.call(onyx, "tiny:echo")
    assert island.heard() == {"connection"}
    bench.scratch.run("airgap", "on")
    eventually(lambda: not bench.processes())
    assert bench.call(onyx, "tiny:echo", text="hi").text == "hi"
    assert bench.starts("tiny") == 2
    assert not island.heard()


def test_under_the_air_gap_a_server_that_cannot_be_confined_does_not_start(bench):
    bench.scratch.installed.append("onyx-airgap")
    bench.define(tiny=bench.tiny())
    bench.scratch.run("airgap", "on")
    assert bench.scratch.run("mcp", "restart", "tiny").exit_code == 3
    assert "banner" not in bench.scratch.run("mcp", "logs", "tiny").stdout


def test_a_draft_starts_no_server_and_leaves_the_warnings_to_the_question(bench):
    bench.define(good=bench.tiny(), absent={"command": "no-such-one"})
    draft = evolve((onyx := bench.open()).new_turn(), is_draft=True)
    assert not any(tool.name.startswith("mcp__") for tool in onyx.tools(draft))
    assert bench.states() == {"good": "idle", "absent": "idle"}
    assert not bench.notices
    offered = bench.offered(onyx)
    assert "server absent did not start" in bench.notices
    assert "mcp__good__echo" in {*offered} & {tool.name for tool in onyx.tools(draft)}
