"""The reference filesystem and git servers."""

import subprocess
import sys


def test_the_filesystem_server_reads_the_project_but_no_hidden_file(bench, sandboxed, program):
    bench.scratch.write({"a.txt": "plain", ".env": "SECRET=1"})
    bench.define(fs={"command": program("mcp-server-filesystem"), "args": ["${workspaceFolder}"]})
    onyx, root = bench.open(), bench.scratch.root
    assert bench.call(onyx, "fs:read_text_file", path=f"{root}/a.txt").text == "plain"
    assert "SECRET" not in bench.call(onyx, "fs:read_text_file", path=f"{root}/.env").text


def test_the_git_server_works_under_the_air_gap(bench, sandboxed, program, island):
    bench.scratch.installed.append("onyx-airgap")
    bench.scratch.write({"new.py": ""})
    subprocess.run([program("git"), "init", "-q"], cwd=bench.scratch.root, check=True)
    arguments = ["-m", "mcp_server_git", "--repository", "${workspaceFolder}"]
    bench.define(git={"command": sys.executable, "args": arguments})
    bench.scratch.run("airgap", "on")
    result = bench.call(bench.open(), "git:git_status", repo_path=str(bench.scratch.root))
    assert "new.py" in result.text
    assert not island.heard()
