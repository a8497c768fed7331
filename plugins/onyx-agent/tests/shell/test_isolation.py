"""What a command in Auto gets of the machine. Every secret and listener here is the test's own."""

import json
import os
import sys

import pytest

from onyx_kernel import ToolCall

PRIVATE = (
    *(".config/gh/hosts.yml", ".git-credentials", ".kube/config", ".bash_history", "notes.txt"),
    *(".mozilla/firefox/p/cookies.sqlite", ".cargo/credentials.toml", ".docker/config.json"),
    *(".local/share/keyrings/login", ".m2/settings.xml"),
)
PREFIX = "onyxcode.agent.shell."

# The sandbox has a /tmp of its own, and the virtual environment may be in the real one.
PYTHON = os.path.realpath(sys.executable)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def onyx(scratch, user, sh, monkeypatch):
    for name in PRIVATE:
        put(user / name, "SECRET")
    monkeypatch.setenv("GITHUB_TOKEN", "SECRET")
    sh("git init -q; git commit -q --allow-empty -m Start")
    return scratch.open()


def test_it_gets_no_credential_by_file_variable_or_remote(
    onyx, user, sh, script, unattended, monkeypatch, tmp_path
):
    put(tmp_path / "moved/kube", "SECRET")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "moved/kube"))
    monkeypatch.setenv("DATABASE_URL", "postgres://a:SECRET@db")
    monkeypatch.setenv("PATH", f"{user}/.docker/bin:{user}/.cargo/bin:{user}", prepend=":")
    sh("git remote add origin https://a:SECRET@example.invalid/r")
    lines = ["env", "cat /proc/*/environ", f"grep -r . ~ {user} {tmp_path}/moved", "git remote -v"]
    said = script(
        onyx, "\n".join(f"{line} | grep -ae SECRET -e invalid" for line in lines), unattended(onyx)
    )
    assert "SECRET" not in said.text
    assert "https://example.invalid/r" in said.text


def test_toolchains_in_the_home_folder_work_and_it_has_a_cache(
    onyx, user, run, unattended, monkeypatch
):
    put(user / "sdk/bin/one", '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"')
    put(user / "sdk/lib/data", "1")
    put(user / "apps/two/bin/two", "#!/bin/sh\nprintf 2")
    put(user / ".nvm/versions/node/v1/bin/three", "#!/bin/sh\nprintf 3")
    (user / "bin").mkdir()
    (user / "bin/two").symlink_to("../apps/two/bin/two")
    monkeypatch.setenv("PATH", f"{user}/sdk/bin:{user}/bin", prepend=":")
    turn = unattended(onyx)
    assert not run(onyx, "mkdir ~/.cache && printf 4 | tee ~/.cache/x", turn).failed
    assert (
        run(onyx, "one; two; ~/.nvm/versions/node/v1/bin/three; cat ~/.cache/x", turn).text
        == "1234"
    )
    assert run(onyx, "touch ~/sdk/bin/new", turn).failed
    assert not (user / ".cache").exists()


def test_a_project_inside_the_home_folder_works(scratch, onyx, run, unattended, monkeypatch):
    monkeypatch.setenv("HOME", str(home := scratch.root.parent))
    put(home / "diary", "SECRET")
    line = "touch a; git add a; git -c user.name=a -c user.email=a@b commit -qm A; ls ~"
    assert run(onyx, line, unattended(onyx)).text.split() == ["project"]


def test_it_has_a_loopback_and_no_network_until_that_is_granted(
    scratch, onyx, island, script, unattended
):
    turn, line = unattended(onyx), f": >/dev/tcp/{island.address}/{island.port}"
    own = "import socket as s; a = s.create_server(('', 0)); s.create_connection(a.getsockname())"
    assert not script(onyx, f'{PYTHON} -c "{own}"', turn).failed
    said = script(onyx, line, turn).text
    assert f"{PREFIX}allowNetwork" in said
    assert f"{PREFIX}allowNetwork" in scratch.host.notices[-1]
    scratch.write(
        {".onyx/permissions.json": '{"permissions": {"allow": ["Network(bash script)"]}}'}
    )
    scratch.write({".vscode/settings.json": json.dumps({f"{PREFIX}allowNetwork": True})})
    script(onyx, line, turn)
    assert island.heard() == set()
    onyx.workspace.trust.record(trusted=True)
    onyx.call_tool(ToolCall("shell", {"command": "bash ./script"}), turn)
    assert island.heard() == set()
    script(onyx, line, turn)
    assert island.heard() == {"connection"}


def test_a_denial_takes_the_network_and_a_variable_from_an_approved_command(
    scratch, onyx, island, script
):
    scratch.write(
        {".onyx/permissions.json": '{"permissions": {"deny": ["Network", "Env(*_TOKEN)"]}}'}
    )
    said = script(onyx, f"echo $GITHUB_TOKEN; : >/dev/tcp/{island.address}/{island.port}")
    assert ("SECRET" in said.text, island.heard()) == (False, set())


@pytest.mark.parametrize("by", ["setting", "rule"])
@pytest.mark.parametrize(
    ("line", "setting", "value", "rule"),
    [
        ("echo ${GITHUB_TOKEN:?}", "allowVariables", "GITHUB_*", "Env(GITHUB_TOKEN)"),
        ("cat ~/.kube/config", "allowRead", "~/.kube", "Read(~/.kube/config)"),
    ],
)
def test_user_and_model_are_told_what_to_grant_and_it_works(
    scratch, onyx, script, unattended, by, line, setting, value, rule
):
    turn = unattended(onyx)
    for told in (script(onyx, line, turn).text, scratch.host.notices[-1]):
        assert (PREFIX + setting in told, rule in told, "SECRET" in told) == (True, True, False)
    if by == "setting":
        onyx.settings.save(PREFIX + setting, [value])
    else:
        scratch.write({".onyx/permissions.json": json.dumps({"permissions": {"allow": [rule]}})})
        assert script(onyx, line, turn).failed
        onyx.workspace.trust.record(trusted=True)
    assert script(onyx, line, turn).text.strip() == "SECRET"


def test_a_path_can_be_granted_for_writing(onyx, user, script, unattended):
    onyx.settings.save(f"{PREFIX}allowWrite", ["~/.kube"])
    assert not script(onyx, "echo new > ~/.kube/config", unattended(onyx)).failed
    assert (user / ".kube/config").read_text() == "new\n"


def test_a_command_reaches_the_server_that_another_left_running(onyx, run, unattended):
    turn = unattended(onyx)
    put(turn.workspace.root / "page", "served")
    run(onyx, f"{PYTHON} -m http.server -b 127.0.0.1 8123", turn, background=True)
    put(
        turn.workspace.root / "get",
        "until exec 3<>/dev/tcp/127.0.0.1/8123; do sleep 0.1; done\n"
        r"printf 'GET /page HTTP/1.0\r\n\r\n' >&3; cat <&3",
    )
    assert "served" in run(onyx, "bash get", turn).text


def test_with_no_sandbox_the_environment_is_still_clean(scratch, onyx, run, unattended):
    scratch.installed.remove("onyx-sandbox")
    onyx = scratch.open(settings={f"{PREFIX}allowUnconfinedAuto": True})
    said = run(onyx, "env", unattended(onyx)).text
    assert "SECRET" not in said
    assert os.environ["PATH"].split(":")[0] in said
