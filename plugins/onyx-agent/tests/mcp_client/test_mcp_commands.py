import json
import subprocess
import sys

import pytest


def saved(bench):
    return json.loads((bench.scratch.home / "mcp.json").read_text())["mcpServers"]


def test_a_server_is_added_tried_stopped_and_removed(bench):
    run = bench.scratch.run
    assert run("mcp", "add", "tiny", "-e", "A=b", "--", sys.executable, bench.script).exit_code == 0
    assert (bench.scratch.home / "mcp.json").stat().st_mode & 0o777 == 0o600
    assert bench.starts("tiny") == 0
    assert "echo" in run("mcp", "restart", "Tiny").stdout
    assert "wrong stream" in run("mcp", "logs", "tiny").stdout
    assert "idle" in run("mcp").stdout
    run("mcp", "stop", "tiny")
    assert "MCP: 1 stopped" in run("status").stdout
    run("mcp", "remove", "tiny")
    assert bench.states() == {}


def test_stop_and_restart_reach_an_onyx_that_is_running(bench):
    bench.define(tiny=bench.tiny())
    onyx = bench.open()
    bench.call(onyx, "tiny:echo")
    bench.scratch.run("mcp", "restart", "tiny")
    bench.call(onyx, "tiny:echo")
    assert bench.starts("tiny") == 3
    bench.scratch.run("mcp", "stop", "tiny")
    assert not bench.offered(onyx)
    assert not bench.processes()


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["add"], 2, "Name the server"),
        (["add", "x"], 2, "filesystem, git, sqlite, fetch"),
        (["add", "x", "ftp://h"], 2, "http://"),
        (["add", "x", "-e", "A", "serve"], 2, "NAME=VALUE"),
        (["add", "...", "serve"], 2, "a letter or a digit"),
        (["add", "tiny", "serve"], 1, "mcp remove tiny"),
        (["stop", "../x"], 1, "There are: tiny"),
        (["import", "absent.json"], 1, "absent.json"),
        (["attach", "one", "{"], 2, "JSON list"),
    ],
)
def test_a_mistake_gets_its_cause_and_changes_nothing(bench, arguments, code, cause):
    bench.define(tiny=bench.tiny())
    result = bench.scratch.run("mcp", *arguments)
    assert (result.exit_code, cause in result.stderr) == (code, True)
    assert saved(bench) == {"tiny": bench.tiny()}


def test_add_with_no_name_offers_the_presets(bench):
    bench.scratch.host.answers = ["git: status, log, diff and commit"]
    bench.command(bench.open(), "add")
    assert saved(bench)["git"]["args"][0] == "mcp-server-git"


def test_import_copies_what_it_can_and_replaces_nothing(bench):
    bench.define(tiny=bench.tiny())
    servers = {"tiny": {"command": "x"}, "io.example/web": {"url": "https://h/sse"}, "bad": {}}
    bench.scratch.write({"profile.json": "// Mine\n" + json.dumps({"mcp": {"servers": servers}})})
    result = bench.scratch.run("mcp", "import", "profile.json")
    assert (result.exit_code, "bad is left out" in result.stderr) == (1, True)
    web = {"type": "sse", "url": "https://h/sse"}
    assert saved(bench) == {"tiny": bench.tiny(), "io-example-web": web}


def test_a_broken_file_is_never_overwritten_and_comments_are_kept_in_a_copy(bench):
    bench.define()
    file = bench.scratch.home / "mcp.json"
    file.write_text('{"mcpServers": {')
    assert bench.scratch.run("mcp", "add", "git").exit_code == 1
    assert file.read_text() == '{"mcpServers": {'
    file.write_text("// Mine")
    assert bench.scratch.run("mcp", "add", "git").exit_code == 0
    assert file.with_suffix(".json.bak").read_text() == "// Mine"


def test_the_air_gap_blocks_the_fetch_preset(bench):
    bench.scratch.installed.append("onyx-airgap")
    run = bench.scratch.run
    run("mcp", "add", "fetch")
    run("airgap", "on")
    assert bench.states() == {"fetch": "blocked"}
    assert run("mcp", "restart", "fetch").exit_code == 3
    run("mcp", "remove", "fetch")
    assert run("mcp", "add", "fetch").exit_code == 3


def test_listing_does_not_load_the_sdk(bench):
    bench.define(tiny=bench.tiny())
    command = [sys.executable, "-X", "importtime", "-m", "onyx_kernel", "mcp", "list"]
    listed = subprocess.run(command, cwd=bench.scratch.root, capture_output=True, text=True)
    assert "tiny" in listed.stdout
    assert not {"mcp", "keyring", "httpx2"} & set(listed.stderr.split())
