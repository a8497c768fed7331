"""The protocol's methods. They run on the loop, and hand all work to threads."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

import acp
from acp import RequestError, schema
from attrs import evolve

from onyx_chat import Conversation
from onyx_editor._acp import cards, slash
from onyx_editor._acp.editor import Editor
from onyx_editor._acp.pipes import Message, Pipes
from onyx_editor._acp.session import Project, Request, Session
from onyx_kernel import McpServer, Onyx, OnyxError, printable

_INVALID_PARAMS, _FAILED = -32602, -32603
_SECONDS_TO_FINISH = 3

T = TypeVar("T")
Servers = Sequence[Any] | None


def serve(build: Callable[..., Onyx], folder: Path, reader: BinaryIO, writer: BinaryIO) -> None:
    """Until the editor closes either pipe."""

    async def run() -> None:
        agent = Agent(build, folder)
        try:
            await acp.run_agent(cast("acp.Agent", agent), Pipes(reader, writer, agent.greet))
        finally:
            await agent.leave()

    asyncio.run(run())


class Agent:
    def __init__(self, build: Callable[..., Onyx], folder: Path) -> None:
        self._build, self._folder = build, folder
        self._projects: dict[Path, Project] = {}
        self._opening = asyncio.Lock()
        self._sessions: dict[str, Session] = {}

    def on_connect(self, conn: acp.Client) -> None:
        self._editor = Editor(conn, asyncio.get_running_loop(), schema.FileSystemCapabilities())

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        if client_capabilities and client_capabilities.fs:
            self._editor = evolve(self._editor, files=client_capabilities.fs)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(
                name="onyx", title="Onyx", version=version("onyx-editor")
            ),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(embedded_context=True, image=True),
                mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    resume=schema.SessionResumeCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                ),
            ),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.NewSessionResponse:
        session = await self._open(cwd, None, mcp_servers)
        return schema.NewSessionResponse(session_id=session.id, modes=_modes(session))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.LoadSessionResponse:
        session = await self._open(cwd, session_id, mcp_servers)
        await _working(session.project, session.replay)
        await self._editor.client.session_update(session.id, _commands(session))
        return schema.LoadSessionResponse(modes=_modes(session))

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        session = await self._open(cwd, session_id, mcp_servers)
        await self._editor.client.session_update(session.id, _commands(session))
        return schema.ResumeSessionResponse(modes=_modes(session))

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        project = await self._project(cwd := cwd or str(self._folder))
        saved = await _working(project, partial(Conversation.saved, project.onyx))
        used = (session for session in saved if session.turns)
        listed = [
            schema.SessionInfo(session_id=s.id, cwd=cwd, title=cards.title(s.title)) for s in used
        ]
        return schema.ListSessionsResponse(sessions=listed)

    async def close_session(self, session_id: str, **_: Any) -> None:
        session = self._session(session_id)
        del self._sessions[session_id]
        session.stop()
        await _working(session.project, session.close)

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        session = self._session(session_id)
        await _working(session.project, partial(session.choose_mode, mode_id))

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        session = self._session(session_id)
        request = Request(session, prompt)
        try:
            return schema.PromptResponse(stop_reason=await _working(session.project, request.run))
        except asyncio.CancelledError:
            request.stop()
            raise

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.stop()

    def greet(self, sent: Message) -> None:
        """An editor drops updates for a session until it has been told the id."""
        if session := self._sessions.get((sent.get("result") or {}).get("sessionId", "")):
            threading.Thread(target=session.editor.tell, args=[_commands(session)]).start()

    async def leave(self) -> None:
        """Stopped turns are given a moment to be saved, and then every child is ended."""
        for session in self._sessions.values():
            session.stop()
        closing = [_working(s.project, s.close) for s in self._sessions.values()]
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_FINISH):
                await asyncio.gather(*closing, return_exceptions=True)
        await asyncio.gather(*(_in_thread(p.onyx.close) for p in self._projects.values()))

    async def _open(self, cwd: str, id: str | None, servers: Servers) -> Session:
        project = await self._project(cwd)

        def opened() -> Session:
            known = self._sessions.get(id or "")  # Until its first turn it is not on disk.
            if known and known.project is project:
                session = known
            else:
                session = Session(project, Conversation(project.onyx, id), self._editor)
            if id is not None and session.id != id:
                raise OnyxError(f"No session has the id {id}.")
            session.mode = session.chat.mode
            session.attach([_server(given) for given in servers or ()])
            return session

        fresh = await _working(project, opened)
        return self._sessions.setdefault(fresh.id, fresh)

    async def _project(self, cwd: str) -> Project:
        if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
            raise RequestError(_INVALID_PARAMS, f"{cwd!r} is not the absolute path of a folder.")
        folder = Path(cwd).resolve()
        async with self._opening:
            if folder not in self._projects:
                self._projects[folder] = await _in_thread(partial(Project, self._build, folder))
        return self._projects[folder]

    def _session(self, id: str) -> Session:
        if id not in self._sessions:
            raise RequestError(_INVALID_PARAMS, f"No open session has the id {id!r}.")
        return self._sessions[id]


def _server(given: Any) -> McpServer:
    if isinstance(given, schema.McpServerStdio):
        env = {variable.name: variable.value for variable in given.env}
        return McpServer(name=given.name, argv=(given.command, *given.args), env=env)
    if not isinstance(given, schema.HttpMcpServer | schema.SseMcpServer):
        raise OnyxError("An MCP server must use stdio, HTTP or SSE.")
    headers = {header.name: header.value for header in given.headers}
    return McpServer(name=given.name, transport=given.type, url=given.url, headers=headers)


def _modes(session: Session) -> schema.SessionModeState | None:
    return slash.mode_state(session.mode) if session.mode else None


def _commands(session: Session) -> schema.AvailableCommandsUpdate:
    return schema.AvailableCommandsUpdate(available_commands=session.commands)


async def _working(project: Project, work: Callable[[], T]) -> T:
    return await _in_thread(project.onyx.scoped(work))


async def _in_thread(work: Callable[[], T]) -> T:
    """Not a pool's: those are few, each may wait long for the user, and they hold up the exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except OnyxError as error:
            outcome.set_exception(RequestError(_FAILED, printable(str(error))))
        except BaseException as error:
            outcome.set_exception(RuntimeError(f"{type(error).__name__}: {error}"))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
