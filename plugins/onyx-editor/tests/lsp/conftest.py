"""A bare LSP client, with the server in a thread or in a process of its own."""

import io
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from itertools import count

import pytest
from lsprotocol.types import Position, Range

from onyx_editor._lsp.server import Server
from onyx_editor._lsp.text import Text
from onyx_kernel import Onyx

PATIENCE = 60
CAPABILITIES = {
    "workspace": {"applyEdit": True, "workspaceEdit": {"documentChanges": True}},
    "window": {"workDoneProgress": True, "showDocument": {"support": True}},
}
PANEL = {"experimental": {"onyx": {"chat": True, "events": True, "panel": True}}}


class Failed(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.data = error["code"], error.get("data")


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


class Editor:
    Failed, PANEL = Failed, PANEL

    def __init__(self, root, reader, writer):
        self.root, self.texts, self.versions = root, {}, {}
        self.heard, self.junk = [], []
        self.answers = {
            "workspace/applyEdit": self.apply,
            "window/showDocument": lambda params: {"success": True},
        }
        self._reader, self._writer = reader, writer
        self._open, self._ids, self._sending = {}, count(1), threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()

    def initialize(self, capabilities=None, name="test", options=None):
        params = {
            "processId": None,
            "rootUri": self.root.as_uri(),
            "clientInfo": {"name": name},
            "capabilities": {**CAPABILITIES, **(capabilities or {})},
            "initializationOptions": options,
        }
        self.offers = self.ask("initialize", params)["capabilities"]
        self.tell("initialized", {})
        return self

    def tell(self, method, params=None):
        self._send(method=method, params=params)

    def begin(self, method, params=None, *, omit_params=False):
        answer = self._open[id := next(self._ids)] = Future()
        answer.id = id
        self._send(id=id, method=method, **({} if omit_params else {"params": params}))
        return answer

    def ask(self, method, params=None):
        return self.begin(method, params).result(PATIENCE)

    def reply(self, **fields):
        """To the latest request that `answers` has left open."""
        self._send(id=self._unanswered, **fields)

    def run(self, command, *arguments):
        return self.ask("workspace/executeCommand", {"command": command, "arguments": arguments})

    def said(self, method):
        return [params for name, params in self.heard if name == method]

    @property
    def messages(self):
        return "\n".join(params["message"] for params in self.said("window/showMessage"))

    @property
    def state(self):
        """As it was last pushed."""
        return next(reversed(self.said("onyx/didChangeState")), {})

    def events(self, kind):
        return [event for event in self.said("onyx/event") if event["type"] == kind]

    def send(self, text, *attachments):
        self.ask("onyx/chat", {"text": text, "attachments": attachments})

    def job(self, *words):
        return self.ask("onyx/run", {"words": words})

    def uri(self, name):
        return (self.root / name).as_uri()

    def at(self, name, line, character):
        position = {"line": line, "character": character}
        return {"textDocument": {"uri": self.uri(name)}, "position": position}

    @staticmethod
    def span(*numbers):
        ends = [{"line": n, "character": c} for n, c in (numbers[:2], numbers[2:])]
        return {"start": ends[0], "end": ends[1]}

    def open(self, name, text):
        self.texts[name], self.versions[name] = text, 1
        item = {"uri": self.uri(name), "languageId": "python", "version": 1, "text": text}
        self.tell("textDocument/didOpen", {"textDocument": item})

    def change(self, name, span, text):
        ends = Range(Position(**span["start"]), Position(**span["end"]))
        self.texts[name] = Text(self.texts[name]).edited(ends, text)[0].string
        self.versions[name] += 1
        document = {"uri": self.uri(name), "version": self.versions[name]}
        changes = [{"range": span, "text": text}]
        self.tell("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def completing(self, name, line, character, trigger=2):
        params = {**self.at(name, line, character), "context": {"triggerKind": trigger}}
        return self.begin("textDocument/inlineCompletion", params)

    def complete(self, *place, **options):
        return self.completing(*place, **options).result(PATIENCE)["items"]

    def actions(self, name, span, **context):
        params = {"textDocument": {"uri": self.uri(name)}, "range": span}
        found = self.ask(
            "textDocument/codeAction", {**params, "context": {"diagnostics": [], **context}}
        )
        return {action["title"].removeprefix("Onyx: "): action for action in found}

    def choose(self, action):
        if "edit" in action:
            self.apply(action)
        self.run(action["command"]["command"], *action["command"]["arguments"])

    def apply(self, params):
        [change] = params["edit"]["documentChanges"]
        name = next(n for n in self.texts if self.uri(n) == change["textDocument"]["uri"])
        assert change["textDocument"]["version"] == self.versions[name]
        for edit in change["edits"]:
            self.change(name, edit["range"], edit["newText"])
        return {"applied": True}

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._sending:
            self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self._writer.flush()

    def _read(self):
        while line := self._reader.readline():
            if not line.startswith(b"Content-Length: "):
                self.junk.append(line)
                continue
            while self._reader.readline().strip():
                pass
            with suppress(ValueError, OSError):  # The test has ended.
                self._take(json.loads(self._reader.read(int(line.split()[1]))))

    def _take(self, message):
        if method := message.get("method"):
            if not (answer := self.answers.get(method, lambda params: None)):
                self._unanswered = message.get("id")
            self.heard.append((method, message["params"]))
            if "id" in message and answer:
                self._send(id=message["id"], result=answer(message["params"]))
        elif "error" in message:
            self._open.pop(message["id"]).set_exception(Failed(message["error"]))
        else:
            self._open.pop(message["id"]).set_result(message["result"])


@pytest.fixture
def until():
    return wait_until


@pytest.fixture
def serve(scratch, monkeypatch):
    """Starts a server with the scripted backend, and returns its initialized editor."""
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))

    def start(*plugins, installed=("chat", "fim", "zeta"), settings=None, **client):
        def build(folder, **options):
            return Onyx(
                folder,
                home=scratch.home,
                **options,
                installed=["onyx-editor", *(f"onyx-{name}" for name in installed)],
                plugins={f"plugin{n}": p for n, p in enumerate([scratch.backend, *plugins])},
                settings={**(quick if "fim" in installed else {}), **(settings or {})},
            )

        quick = {"onyxcode.autocomplete.debounceMs": 0, "onyxcode.autocomplete.warmUp": False}
        (ours_in, theirs_out), (theirs_in, ours_out) = pipe(), pipe()
        server = threading.Thread(
            target=lambda: Server(build, scratch.root).serve(theirs_in, theirs_out), daemon=True
        )
        server.start()
        for step in (theirs_out.close, lambda: server.join(PATIENCE), ours_out.close):
            closing.callback(step)
        return Editor(scratch.root, ours_in, ours_out).initialize(**client)

    def pipe():
        reading, writing = os.pipe()
        return open(reading, "rb"), open(writing, "wb")

    with ExitStack() as closing:
        yield start


@pytest.fixture
def panel(serve):
    """An editor that draws everything itself, as VS Code does."""

    def start(*plugins, installed=("chat", "agent"), **options):
        editor = serve(*plugins, installed=installed, capabilities=PANEL, **options)
        editor.ask("onyx/state")
        return editor

    return start


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a plugin, from its source, for the processes that the test starts."""

    def write(source):
        info = tmp_path / "site" / "extra-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Name: extra\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[onyx]\nextra = extra\n")
        (info.parent / "extra.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(info.parent))

    return write


@pytest.fixture
def lsp_command():
    """The real command. The index is off, since it would download a model."""

    def words(**settings):
        # A draft would take a scripted reply that is meant for the pause.
        drafts = {"onyxcode.autocomplete.writeAhead": "onyxcode.ai.model" in settings}
        settings = {"onyxcode.index.enabled": False, **drafts, **settings}
        options = [word for k, v in settings.items() for word in ("-s", f"{k}={json.dumps(v)}")]
        return [sys.executable, "-P", "-m", "onyx_kernel", *options, "lsp"]

    return words


@pytest.fixture
def launch(scratch, tmp_path, lsp_command):
    """Starts `onyx lsp` outside the project, as editors may."""

    def start(**settings):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(lsp_command(**settings), cwd=tmp_path, **pipes)
        closing.callback(process.wait)
        closing.callback(process.kill)
        editor = Editor(scratch.root, process.stdout, process.stdin)
        editor.process = process
        return editor

    with ExitStack() as closing:
        yield start
