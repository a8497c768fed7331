"""Real bubblewrap and git. A script stands for a program whose doings no rule can see."""

import os
import subprocess

import pytest
from attrs import evolve

from onyx_agent._worktrees.worktrees import Worktrees
from onyx_sandbox._linux import bubblewrap

RULES = '{"permissions": {"deny": ["Read(denied.txt)"]}}'
SECRETS = (".env", "secrets/a", "build/x.pem", "notes/plan.md", "denied.txt")


@pytest.fixture
def onyx(scratch, program, monkeypatch, tmp_path):
    program("bwrap")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    scratch.write(dict.fromkeys(SECRETS, "SECRET") | {"a.txt": "a", ".gitignore": "build\n.env\n"})
    scratch.write({".onyxnoai": "/notes/plan.md", ".onyx/permissions.json": RULES})
    setup = "git init -q; git config user.name a; git config user.email a@example.invalid"
    script = f"{setup}; git add a.txt .gitignore notes; git commit -qm Start"
    subprocess.run(["sh", "-ec", script], cwd=scratch.root, check=True)
    return scratch.open()


@pytest.fixture
def script(run):
    def script(onyx, text, turn=None):
        ((turn or onyx).workspace.root / "script").write_text(text)
        return run(onyx, "bash script", turn)

    return script


def unattended(onyx):
    turn = onyx.new_turn(mode="auto")
    return evolve(turn, workspace=onyx.workspace.at(onyx.get(Worktrees).create(turn).path))


def test_hidden_and_denied_files_stay_hidden_from_any_program(scratch, onyx, script):
    unattended(onyx)
    scratch.write({"node_modules/x/ca.pem": "public"})
    (scratch.home / "token").write_text("SECRET")
    said = script(onyx, f"grep -r ^SECRET . {scratch.home}; cat node_modules/x/*").text
    assert ":SECRET" not in said
    assert said.count("Permission denied") == len(SECRETS) + 2
    assert said.endswith("public")


def test_a_command_cannot_change_the_rules_or_gits_hooks(scratch, onyx, script):
    names = [".onyxnoai", ".onyx/permissions.json", ".onyx/new", ".git/config", ".git/hooks/new"]
    names.append(scratch.home / "settings.json")
    said = script(onyx, "".join(f"echo >>{name} && echo WROTE\n" for name in [*names, "a.txt"]))
    assert said.text.count("WROTE") == 1


def test_auto_commits_in_its_worktree_and_writes_nowhere_else(scratch, onyx, script, run):
    turn = unattended(onyx)
    committed = run(onyx, "echo b >b && git add b && git commit -qm B && git log --format=%s", turn)
    assert committed.text.split()[-2:] == ["B", "Start"]
    names = ["../../a.txt", "../../.git/HEAD", ".git", "$(git rev-parse --git-dir)/commondir"]
    lines = [f"echo >>{name} && echo WROTE" for name in [*names, "$(mktemp)"]]
    said = script(onyx, "\n".join([*lines, "cat ../../.env notes/plan.md"]), turn).text
    assert said.count("WROTE") == 1
    assert "SECRET" not in said
    assert run(onyx, "echo >../../a.txt", turn).verdict.decision == "deny"
    assert scratch.host.questions == []


def test_the_model_is_told_how_to_add_around_a_tracked_hidden_file(onyx, run):
    turn = unattended(onyx)
    advice = run(onyx, "touch new; git add -A", turn).text.rpartition("as in: ")[2][:-1]
    assert "new" in run(onyx, f"{advice} && git ls-files", turn).text.split()


def test_unconfined_auto_needs_the_users_own_setting(scratch, onyx, run):
    scratch.installed.remove("onyx-sandbox")
    onyx = scratch.open()
    turn = unattended(onyx)
    assert "only in a sandbox" in run(onyx, "true", turn).text
    onyx.settings.save("onyxcode.agent.shell.allowUnconfinedAuto", True)
    assert not run(onyx, "true", turn).failed


def test_too_much_to_hide_refuses_rather_than_running_unconfined(onyx, run, monkeypatch):
    monkeypatch.setattr(bubblewrap, "MOST_HIDDEN", 2)
    assert "too many to hide" in run(onyx, "true").text


def test_a_link_out_of_the_project_hides_nothing_there(scratch, onyx, run, program):
    os.symlink(program("cat"), scratch.root / "cat")
    assert run(onyx, "cat a.txt").text == "a"


def test_under_the_air_gap_a_command_reaches_no_listener(scratch, island, run, program):
    program("bwrap")
    scratch.installed.append("onyx-airgap")
    line = f": >/dev/tcp/{island.address}/{island.port}"
    run(scratch.open(), line)
    assert island.heard() == {"connection"}
    assert "unreachable" in run(scratch.open(settings={"onyx.privacy.airGapMode": True}), line).text
    assert island.heard() == set()
