"""The ACP package's own client, driving the real `onyx acp` process."""

import asyncio
import json
import os
import queue
import shutil
import sys
import threading
from contextlib import AsyncExitStack, ExitStack, closing
from pathlib import Path

import acp
import pytest
from acp import schema

PATIENCE = 120
SLOW_PLUGINS = ["onyx-models", "onyx-rag"]


class Connection:
    """One process, and the client's half of the protocol."""

    def __init__(self, folder, settings, env):
        self.threads, self.updates = {}, {}
        self._loop, self._closing = asyncio.new_event_loop(), AsyncExitStack()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        options = [f"-s{key}={json.dumps(value)}" for key, value in settings.items()]
        spawning = acp.spawn_agent_process(
            self,
            *[sys.executable, "-P", "-m", "onyx_kernel", *options, "acp"],
            cwd=folder,
            env={**os.environ, "ONYX_HOME": str(folder / "home"), **env},
            transport_kwargs={"stderr": None},
        )
        self.agent, self.process = self.wait(self._closing.enter_async_context(spawning))

    def start(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def wait(self, coroutine):
        return self.start(coroutine).result(PATIENCE)

    def open(self, root, *, reads=True, writes=True, servers=(), load=None):
        files = schema.FileSystemCapabilities(read_text_file=reads, write_text_file=writes)
        capabilities = schema.ClientCapabilities(fs=files)
        self.wait(self.agent.initialize(acp.PROTOCOL_VERSION, client_capabilities=capabilities))
        where = {"cwd": str(root), "mcp_servers": list(servers)}
        if load:
            self.updates.pop(load, None)
            opened = self.wait(self.agent.load_session(session_id=load, **where))
        else:
            opened = self.wait(self.agent.new_session(**where))
        id = load or opened.session_id
        self.threads[id] = Thread(self, id, root, opened.modes)
        return self.threads[id]

    def close(self):
        self.wait(self._closing.aclose())

    async def session_update(self, session_id, update, **_):
        self.updates.setdefault(session_id, []).append(update)
        if thread := self.threads.get(session_id):
            thread.arrivals.put(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        thread = self.threads[session_id]
        thread.asked.append((tool_call, options))
        thread.arrivals.put(tool_call)
        answer = thread.answers.pop(0) if thread.answers else await asyncio.Future()
        answer = answer() if callable(answer) else answer
        if answer is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome())
        chosen = next(option.option_id for option in options if option.name.startswith(answer))
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=chosen))

    async def read_text_file(self, session_id, path, **_):
        thread = self.threads[session_id]
        thread.fetched.add(name := Path(path).relative_to(thread.root).as_posix())
        text = thread.buffers.get(name) or Path(path).read_text(errors="replace")
        return schema.ReadTextFileResponse(content=text)

    async def write_text_file(self, session_id, path, content, **_):
        thread = self.threads[session_id]
        thread.buffers[Path(path).relative_to(thread.root).as_posix()] = content


class Thread:
    """One session, as its user sees it. A question that has no answer stays open."""

    def __init__(self, connection, id, root, modes):
        self.connection, self.id, self.root, self.modes = connection, id, root, modes
        self.answers, self.asked, self.buffers, self.fetched = [], [], {}, set()
        self.arrivals = queue.Queue()

    def start(self, *blocks, replies=(), answers=()):
        (self.root.parent / "replies.json").write_text(json.dumps(replies))
        self.answers = list(answers)
        prompt = [schema.TextContentBlock(text=b) if isinstance(b, str) else b for b in blocks]
        return self.connection.start(self.connection.agent.prompt(self.id, prompt))

    def send(self, *blocks, **script):
        return self.start(*blocks, **script).result(PATIENCE).stop_reason

    def call(self, method, **arguments):
        request = getattr(self.connection.agent, method)(session_id=self.id, **arguments)
        return self.connection.wait(request)

    def until(self, is_wanted):
        while not is_wanted(arrival := self.arrivals.get(timeout=PATIENCE)):
            pass
        return arrival

    def until_asked(self):
        return self.until(lambda arrival: type(arrival) is schema.ToolCallUpdate)

    def updates(self, kind):
        return [u for u in self.connection.updates.get(self.id, []) if u.session_update == kind]

    @property
    def text(self):
        return "".join(chunk.content.text for chunk in self.updates("agent_message_chunk"))

    @property
    def prompt(self):
        return (self.root.parent / "prompt.txt").read_text()

    def card(self, title):
        """The latest with such a title, after all its updates."""
        card = [card for card in self.updates("tool_call") if card.title.startswith(title)][-1]
        for update in self.updates("tool_call_update"):
            if update.tool_call_id == card.tool_call_id:
                card = card.model_copy(update={k: v for k, v in update if v is not None})
        return card


@pytest.fixture(scope="session")
def scripted_env(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).with_name("scripted_model.py"), site)
    (record := site / "scripted-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: scripted\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[onyx]\nscripted = scripted_model\n")
    return {"PYTHONPATH": str(site)}


@pytest.fixture(scope="session")
def shared(tmp_path_factory, scripted_env):
    """One process serves most tests, each in a project of its own."""
    settings = {"onyx.plugins.disabled": SLOW_PLUGINS}
    with closing(Connection(tmp_path_factory.mktemp("acp"), settings, scripted_env)) as connection:
        yield connection


@pytest.fixture
def launch(tmp_path, scripted_env):
    """Starts a process for this test alone, outside the project."""

    def start(settings=None, *, without=(), scripted=True):
        disabled = [*without, *(SLOW_PLUGINS if scripted else ["onyx-rag"])]
        settings = {"onyx.plugins.disabled": disabled, **(settings or {})}
        env = scripted_env if scripted else {}
        return opened.enter_context(closing(Connection(tmp_path, settings, env)))

    with ExitStack() as opened:
        yield start


@pytest.fixture
def thread(shared, scratch):
    scratch.write({"a.py": "x = 1\ny = 2\n"})
    return shared.open(scratch.root)
