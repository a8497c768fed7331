import json
import subprocess
import sys

import click
import pytest

from onyx_kernel import Cancelled, OnyxError, Refused


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (OnyxError("Broke."), 1, "onyx: Broke.\n"),
        (KeyError("x"), 1, "onyx: KeyError: 'x'\n"),
        (Refused("No\x1b."), 3, "onyx: No␛.\n"),
        (Cancelled("Cancelled."), 130, "onyx: Cancelled.\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_failure_is_a_message_and_an_exit_code(scratch, plugin, raising, error, code, message):
    command = click.Command("fail", callback=raising(error))
    result = scratch.run("fail", plugins=[plugin(register_commands=lambda: [command])])
    assert (result.exit_code, result.stdout, result.stderr) == (code, "", message)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("nonsense", 2, "No such command"),
        ("-s novalue status", 2, "KEY=VALUE"),
        ("-s onyx.privacy.workspaceAiDisabled=yes status", 2, "true or false"),
        ("-C no-such-folder status", 2, "does not exist"),
        ("index", 1, "needs the plugin onyx-rag. Run `onyx plugins install onyx-rag`."),
        ("config set onyxcode.agent.mode plan", 1, "`onyx plugins install onyx-agent`"),
        ("config unset onyxcode.ai.backnd", 1, "nearest is onyxcode.ai.backend"),
        ("plugins install onyx-agnet", 1, "Did you mean onyx-agent?"),
        ("plugins install requests", 1, "not one of Onyx's plugins"),
        ("plugins install -- --index-url=x", 1, "not one of Onyx's plugins"),
        ("plugins uninstall kernel", 1, "not an installed plugin"),
        ("plugins uninstall onyx-sandbox", 1, "uninstall onyx-sandbox onyx-agent onyx-airgap`"),
        ("plan", 2, "works only in a chat. In a shell, use `onyx ask --mode plan`"),
        ("/status", 2, "leave out the slash"),
        ("config get onyxcode.ai.backnd", 1, "nearest is onyxcode.ai.backend"),
        ("config set onyxcode.ai.backend 3", 1, "must be a string"),
        ("config set --workspace onyx.plugins.disabled []", 3, "cannot set"),
    ],
)
def test_a_mistake_is_explained_on_stderr(scratch, line, code, message):
    result = scratch.run(*line.split())
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr


@pytest.mark.parametrize("line", ["-C DIR --help", "--help -C DIR", "-h -s a=1 -C DIR"])
def test_help_describes_the_folder_given_wherever_the_option_stands(scratch, plugin, line):
    scratch.write({"elsewhere/a.py": ""})
    arguments = [str(scratch.root / "elsewhere") if a == "DIR" else a for a in line.split()]
    named = plugin(register_commands=lambda onyx: [click.Command(onyx.folder.name)])
    result = scratch.run(*arguments, plugins=[named])
    assert result.exit_code == 0
    assert "elsewhere" in result.stdout


def test_help_is_grouped_and_cuts_no_description(scratch, plugin):
    about = "Do " + "very " * 30 + "much."
    group = click.Group("mine", [click.Command("inner", help=about)], help=about)
    mine = plugin(register_commands=lambda: [group, click.Command("chat", help="Talk.")])
    top, inner = (scratch.run(*words, "--help", plugins=[mine]).stdout for words in ([], ["mine"]))
    assert top.index("Main jobs:\n  chat") < top.index("Setup:") < top.index("Other commands:")
    assert about in " ".join(top.split())
    assert about in " ".join(inner.split())


@pytest.mark.parametrize(("layer", "flags"), [("user", []), ("project", ["--workspace"])])
@pytest.mark.parametrize("key", ["onyxcode.ai.backend", "onyx.privacy.airGap", "onyx.misspelt"])
def test_unset_removes_even_a_key_that_is_unknown_or_blocks(scratch, configure, layer, flags, key):
    path = configure(layer, f'{{\n  // Mine\n  "a": 1,\n  "{key}": "x"\n}}'.encode())
    assert scratch.run("config", "unset", *flags, key.upper()).exit_code == 0
    assert path.read_text() == '{\n  // Mine\n  "a": 1\n}'


def test_unset_says_which_value_is_left_and_creates_no_file(scratch, configure):
    path = configure("user", {"onyxcode.ai.backend": "x"})
    result = scratch.run("config", "unset", "--workspace", "onyxcode.ai.backend")
    assert f'The value in use is "x", from: {path}' in result.stderr
    assert list(scratch.root.iterdir()) == []


def test_output_is_utf8_whatever_the_code_page(onyx_process):
    env = {"PYTHONIOENCODING": "cp1252"}
    ran = onyx_process("plugins", "install", "→", env=env, encoding="utf-8")
    assert "onyx: → is not" in ran.stderr


def test_the_version_needs_no_settings(scratch, configure):
    configure("user", b"{")
    assert scratch.run("--version").stdout.startswith("onyx 0.")
    assert scratch.run("status").exit_code == 1


def test_a_saved_setting_is_listed_with_its_origin_and_comments_survive(scratch, configure):
    path = configure("user", b"// Mine\n{}")
    scratch.run("config", "set", "onyxcode.ai.backend", "local")
    rows = {row["key"]: row for row in json.loads(scratch.run("config", "list", "--json").stdout)}
    row = rows["onyxcode.ai.backend"]
    assert (row["value"], row["origin"]) == ("local", str(path))
    assert path.read_text().startswith("// Mine\n")


def test_trust_is_kept_outside_the_project_and_can_be_revoked(scratch):
    scratch.run("trust")
    assert "Folder: trusted" in scratch.run("status").stdout
    assert list(scratch.root.iterdir()) == []
    scratch.run("trust", "--revoke")
    assert "Folder: not trusted" in scratch.run("status").stdout


@pytest.mark.parametrize(
    ("files", "pill"),
    [
        ({".onyxnoai": "\ufeff# Mine\r\n\r\n!a"}, "AI: on"),
        ({".onyxnoai": "a"}, "AI: limited"),
        ({".onyx/settings.json": '{"onyx.privacy.workspaceAiDisabled": true}'}, "AI: off"),
        ({".onyx/settings.json": '{"onyx.privacy.airGap": true}'}, "AI: blocked"),
    ],
)
def test_status_shows_how_much_the_ai_may_do(scratch, files, pill):
    scratch.write(files)
    assert json.loads(scratch.run("status", "--json").stdout)[0] == {"name": "ai", "text": pill}


def test_ai_on_does_not_claim_success_while_the_doors_are_closed(scratch, configure):
    configure("user", {"onyx.privacy.airGap": True})
    assert scratch.run("ai", "on").exit_code == 3
    assert list(scratch.root.iterdir()) == []


def test_start_up_imports_nothing_heavy_and_no_plugin(scratch):
    code = """
import sys
before = set(sys.modules)
import onyx_kernel._cli.root
onyx_kernel.Onyx(installed=()).commands()
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=scratch.root, text=True)
    assert set(loaded.split()) == {"onyx_kernel", "attr", "attrs", "click", "pluggy"}
