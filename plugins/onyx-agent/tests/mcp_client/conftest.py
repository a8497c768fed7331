import json
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from onyx_kernel import ToolCall, hookimpl


class Bench:
    """A project with MCP servers, and a plugin that watches what Onyx does with them."""

    def __init__(self, scratch):
        self.scratch = scratch
        scratch.installed = ["onyx-agent", "onyx-chat"]
        self.script = shutil.copy(Path(__file__).with_name("tiny_server.py"), scratch.root.parent)
        self.events = []

    @hookimpl
    def on_event(self, event):
        self.events.append(event)

    def tiny(self, *arguments):
        return {"command": sys.executable, "args": ["-IS", self.script, *arguments]}

    def define(self, **servers):
        self.scratch.home.mkdir(exist_ok=True)
        (self.scratch.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))

    def open(self, *plugins, **limits):
        settings = {f"onyxcode.agent.mcp.{key}": value for key, value in limits.items()}
        return self.scratch.open(self, *plugins, settings=settings)

    def offered(self, onyx, turn=None):
        tools = onyx.tools(turn or onyx.new_turn(mode="ask"))
        return [tool.name for tool in tools if tool.name.startswith("mcp__")]

    def call(self, onyx, name, turn=None, **arguments):
        self.scratch.host.answers = [True]
        call = ToolCall("mcp__" + name.replace(":", "__"), arguments)
        return onyx.call_tool(call, turn or onyx.new_turn(mode="ask"))

    def command(self, onyx, *arguments):
        """As chat or an editor runs it, in an Onyx that goes on."""
        onyx.commands()["mcp"].main(arguments, obj=onyx, standalone_mode=False)

    def states(self):
        listed = json.loads(self.scratch.run("mcp", "list", "--json").stdout)
        return {server["name"]: server["state"] for server in listed}

    def starts(self, name):
        return self.scratch.run("mcp", "logs", name).stdout.count("] Starting ")

    def processes(self):
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if self.script in (process.info["cmdline"] or ())
        ]

    @property
    def notices(self):
        return "\n".join(self.scratch.host.notices)


@pytest.fixture
def bench(scratch):
    return Bench(scratch)


@pytest.fixture
def sandboxed(bench, program):
    program("bwrap")
    bench.scratch.installed.append("onyx-sandbox")
