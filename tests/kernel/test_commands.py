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
        ("index", 1, "needs the plugin onyx-rag"),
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
