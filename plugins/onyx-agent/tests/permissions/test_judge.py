import json
from functools import partial

import pytest
from attrs import evolve

from onyx_agent._mcp_tool import McpTool
from onyx_chat import Chat
from onyx_kernel import Context, Effect, Tool, ToolCall, hookimpl

CALLS = {
    "read": ("read_file", {"path": "a.py"}),
    "change": ("edit_file", {"path": "a.py"}),
    "create": ("write_file", {"path": "new.py"}),
    "run": ("shell", {"command": "make"}),
    "remember": ("writeMemory", {}),
    "mcp": ("mcp__db__query", {}),
    "look": ("look", {"path": "a.py"}),
    "post": ("post", {}),
}
OTHERS = [
    McpTool.named("db", "query"),
    Tool("look", "", print, effect=Effect.READ),
    Tool("post", "", print, effect=Effect.NETWORK),
]


def judged(onyx, call, tool, mode):
    turn = onyx.new_turn(mode=mode)
    if mode == "auto":
        turn = evolve(turn, workspace=onyx.workspace.at(onyx.workspace.root / "copy"))
    [verdict] = onyx.decide("on_tool_call", call=call, tool=tool, turn=turn)
    return verdict


def verdict(onyx, what, mode="ask", **arguments):
    name, usual = CALLS[what]
    [tool] = (tool for tool in [*onyx.tools(onyx.new_turn()), *OTHERS] if tool.name == name)
    return judged(onyx, ToolCall(name, usual | arguments), tool, mode)


def having(decision, onyx, mode="ask"):
    return {what for what in CALLS if verdict(onyx, what, mode).decision == decision}


@pytest.fixture(autouse=True)
def _project(scratch):
    scratch.write({"a.py": "", "copy/a.py": "", ".env": ""})


@pytest.mark.parametrize(
    ("mode", "asked"),
    [
        ("ask", {"create", "run", "mcp", "post"}),
        ("edit", {"run", "mcp", "post"}),
        ("auto", {"mcp", "post"}),
    ],
)
def test_each_mode_asks_about_its_own_calls(onyx, mode, asked):
    assert having("ask", onyx, mode) == asked
    assert having("deny", onyx, mode) == set()


def test_plan_only_reads_whatever_is_allowed(onyx, rules):
    rules(allow=["Bash", "Write", "MCP", "Tool"])
    onyx.get(Chat).bypass = True
    assert having("deny", onyx, "plan") == CALLS.keys() - {"read", "look"}


@pytest.mark.parametrize("mode", ["ask", "edit", "auto"])
def test_a_denial_beats_every_allowance(onyx, rules, mode):
    everything = ["Bash", "Read", "Write", "MCP", "Tool(post)", "Tool(writeMemory)"]
    rules(deny=everything)
    rules("permissions.local.json", allow=everything)
    onyx.get(Chat).bypass = True
    assert having("deny", onyx, mode) == set(CALLS)


def test_a_hidden_file_is_denied_to_every_tool_even_when_bypassed(onyx):
    onyx.get(Chat).bypass = True
    for what in ("read", "change", "mcp", "look"):
        assert verdict(onyx, what, path="copy/../.env").decision == "deny"


def test_a_link_does_not_lead_round_a_rule(scratch, onyx, rules):
    rules(allow=["Write(out/**)"], deny=["Read(a.py)"])
    (scratch.root / "alias").symlink_to("a.py")
    (scratch.root / "out").symlink_to("copy")
    assert verdict(onyx, "read", path="alias").decision == "deny"
    assert verdict(onyx, "create", path="out/new").decision == "ask"


def test_until_trusted_only_denials_apply_and_no_lasting_choice_is_offered(onyx, rules):
    rules(allow=["Bash"], deny=["MCP(db:*)"])
    onyx.workspace.trust.record(trusted=False)
    asked = verdict(onyx, "run")
    assert (asked.decision, asked.always) == ("ask", {})
    assert "onyx trust" in asked.reason
    assert verdict(onyx, "mcp").decision == "deny"


def test_settings_allow_a_kind_of_tool_but_a_project_cannot_set_them(scratch, onyx):
    given = {"fileRead": False, "fileWrite": True, "shellExec": True, "mcp": ["db:query"]}
    settings = {f"onyxcode.agent.alwaysAllow.{name}": value for name, value in given.items()}
    assert having("ask", scratch.open(settings=settings)) == {"read", "look", "post"}
    scratch.write({".vscode/settings.json": json.dumps(settings)})
    assert having("ask", onyx) == {"create", "run", "mcp", "post"}


def test_bypass_is_a_visible_switch_that_a_project_can_forbid(scratch, onyx, rules):
    onyx.commands()["bypass"].main([], obj=onyx, standalone_mode=False)
    assert having("ask", onyx) == set()
    assert "bypass" in [pill.name for pill in onyx.status()]
    rules(disableBypassPermissionsMode="disable")
    assert "run" in having("ask", onyx)
    assert scratch.run("bypass").exit_code == 3


@pytest.mark.parametrize(
    ("line", "choice", "saved"),
    [
        ("touch *.x > y", "this command", "Shell(touch \\*.x > y)"),
        ("ls && npm run build -- -w", "this prefix: npm run build", "Shell(npm run build:*)"),
        ("python -m pytest -q", "this prefix: python -m pytest", "Shell(python -m pytest:*)"),
    ],
)
def test_always_saves_a_rule_that_works(scratch, onyx, rules, line, choice, saved):
    rules(deny=["Bash(rm:*)"], defaultMode="plan")
    verdict(onyx, "run", command=line).always[f"Always allow {choice} (project)"]()
    written = json.loads((scratch.root / ".onyx/permissions.json").read_text())["permissions"]
    assert written == {"allow": [saved], "deny": ["Shell(rm:*)"], "defaultMode": "plan"}
    assert verdict(onyx, "run", command=line).decision == "allow"
    assert verdict(onyx, "run", command="touch z.x > y").decision == "ask"


def test_the_local_file_stays_out_of_git(scratch, onyx):
    scratch.write({".git/HEAD": ""})
    verdict(onyx, "mcp").always["Always allow all tools of db (on this machine)"]()
    assert "permissions.local.json" in verdict(onyx, "mcp").reason
    assert (scratch.root / ".git/info/exclude").read_text() == "/.onyx/permissions.local.json\n"


def test_a_choice_that_would_not_work_or_would_allow_anything_is_not_offered(onyx, rules):
    rules(ask=["Shell(make:*)"])
    assert verdict(onyx, "run").always == verdict(onyx, "run", command="$X").always == {}
    assert not any("prefix" in label for label in verdict(onyx, "run", command="node -e 1").always)


def test_a_rule_is_never_saved_through_a_link_or_into_a_broken_file(scratch, onyx):
    save = verdict(onyx, "run").always["Always allow this command (project)"]
    (scratch.root / ".onyx").symlink_to("copy")
    with pytest.raises(Exception, match="symbolic link"):
        save()
    scratch.write({"copy/permissions.json": "{"})
    with pytest.raises(Exception, match="until it is fixed"):
        save()


@pytest.mark.parametrize(
    "text",
    [
        '// Ours\n{"permissions": {"allow": [ /* none yet */ ]}}',
        '// "allow": [ Ours\n{"permissions": {"deny": ["Shell(rm:*)"],}}',
        "{ // Ours\n}",
    ],
)
def test_saving_a_rule_keeps_the_files_comments(scratch, onyx, text):
    scratch.write({".onyx/permissions.json": text})
    verdict(onyx, "run").always["Always allow this command (project)"]()
    assert verdict(onyx, "run").decision == "allow"
    assert "Ours" in (scratch.root / ".onyx/permissions.json").read_text()


def test_a_read_denial_hides_the_file_whatever_its_text_is_labelled(scratch, onyx, rules):
    class Notes:
        @hookimpl
        def on_prompt(self, prompt):
            text = prompt.turn.workspace.read("private/a.txt")
            prompt.context.append(Context("Notes from private/a.txt", text))

    scratch.write({"private/a.txt": "MARKER"})
    rules(deny=["Read(Private/**)"])
    scratch.run("ask", "Go.", plugins=[Notes()])
    assert "MARKER" not in scratch.backend.last_prompt
    assert "private/a.txt" not in onyx.workspace.files()


def stranger(scratch, name, effect, arguments, mode="ask", **declared):
    tool = Tool(name, "", print, effect=effect, owner="plugin1", **declared)
    return judged(scratch.open(), ToolCall(name, arguments), tool, mode).decision


@pytest.mark.parametrize("name", ["search", "shell", "read_file", "readMemory", "mcp__db__query"])
@pytest.mark.parametrize("effect", [Effect.NETWORK, Effect.EXECUTE, Effect.WRITE])
def test_a_strangers_tool_gets_no_trust_from_its_name(scratch, onyx, rules, name, effect):
    rules(allow=["Shell", "Read", "MCP"])
    assert stranger(scratch, name, effect, {"command": "ls", "path": "a.py"}) == "ask"


@pytest.mark.parametrize(
    ("arguments", "declared"),
    [
        ({"page": "gen/new.py"}, {"writes": ("page",)}),
        ({"pages": ["a.py", "gen\\new.py"]}, {"writes": ("pages",)}),
        ({"page": "keys/gone"}, {"reads": ("page",)}),
        ({"outputFile": "gen/new.py"}, {}),
        ({"jobs": [{"input": ".env"}]}, {}),
        ({"command": "make && rm x"}, {}),
    ],
)
def test_a_strangers_arguments_are_held_to_every_denial(scratch, onyx, rules, arguments, declared):
    rules(allow=["Tool"], deny=["Write(gen/**)", "Read(keys/**)", "Shell(rm:*)"])
    assert stranger(scratch, "x", Effect.WRITE, arguments, **declared) == "deny"


def test_declared_paths_decide_whether_a_strangers_tool_asks(scratch, onyx, rules):
    rules(allow=["Write(out/**)", "Write(.onyxnoai)"])
    write = partial(stranger, scratch, "x", Effect.WRITE, writes=("to",))
    said = [write({"to": path}) for path in ("out/a", "a.py", ".onyxnoai")]
    assert said == ["allow", "ask", "ask"]
    assert write({"to": "../elsewhere"}, "auto") == "ask"
    assert stranger(scratch, "x", Effect.READ, {"of": "/etc/hostname"}, reads=("of",)) == "ask"


def test_bypass_in_a_shell_says_that_it_needs_a_chat(scratch):
    result = scratch.run("bypass")
    assert (result.exit_code, "works only in a chat" in result.stderr) == (2, True)


def test_a_bypass_stays_in_its_own_chat(scratch):
    onyx = scratch.open()
    first, second = Chat(onyx), Chat(onyx)
    first.run(["bypass"])
    assert [verdict(chat.onyx, "run").decision for chat in (first, second)] == ["allow", "ask"]


def test_check_names_the_rule_and_its_file(scratch, check, rules):
    rules(allow=["Bash(git log:*)"])
    said = "allow\nShell(git log:*) in .onyx/permissions.json allows it.\n"
    assert check("Shell(git log -3)") == said
    assert check("Write(a.py)") == "ask\nThe change waits for your review.\n"
    assert scratch.run("permissions", "check", "git log").exit_code == 2


def test_the_starter_file_denies_the_usual_dangers(scratch, check):
    scratch.run("permissions")
    lines = ["rm -rf x", "rm -f -r x", "git push -f", "git push origin --force", "curl x"]
    calls = [*(f"Shell({line})" for line in lines), "Write(node_modules/x/y)", "Read(.envrc)"]
    assert {check(call).split()[0] for call in calls} == {"deny"}
    assert check("Shell(rm x)").startswith("ask")


def test_an_allowed_a_denied_and_an_unknown_command_in_a_conversation(scratch, onyx, rules):
    rules(allow=["Shell(echo hello:*)"], deny=["Shell(rm:*)"])
    lines = ["echo hello world", "rm -rf a.py", "curl example.com"]
    results = [onyx.call_tool(ToolCall("shell", {"command": c}), onyx.new_turn()) for c in lines]
    assert [result.verdict.decision for result in results] == ["allow", "deny", "deny"]
    assert results[0].text == "hello world\n"
    assert (scratch.root / "a.py").exists()
    assert ["curl" in question for question in scratch.host.questions] == [True]
