"""Every server that is defined, and the tools that they offer a turn."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import asdict, evolve, frozen

from onyx_agent._mcp import sources
from onyx_agent._mcp.definition import Definition, as_entry, definitions_in
from onyx_agent._mcp.schemas import usable_schema
from onyx_agent._mcp_tool import McpTool, offered_name
from onyx_agent._modes.mode import Mode, mode_of
from onyx_kernel import (
    Cancellation,
    Context,
    Effect,
    McpServer,
    Onyx,
    OnyxError,
    Refused,
    StatusItem,
    Tool,
    Turn,
)

if TYPE_CHECKING:
    from onyx_agent._mcp.record import Listed, Record
    from onyx_agent._mcp.server import Server

# So that a server that hangs does not hold up every question.
_RETRY_SECONDS = 600
_Say = Callable[[str], None]


@frozen
class Status:
    """`state` is running, idle, stopped, disabled, blocked or failed."""

    name: str
    state: str
    detail: str
    transport: str
    target: str
    source: str
    tools: list[str]


@frozen
class _Defined:
    definition: Definition
    source: str
    session: str | None = None


class Servers:
    """The `McpServers` service."""

    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._servers: dict[tuple[str | None, str, Path], Server] = {}
        self._attached: dict[str, Mapping[str, Definition]] = {}
        self._said: set[str] = set()
        self._lock = threading.RLock()

    def tools(self, turn: Turn) -> list[Tool]:
        """This starts only the servers whose tools have never been listed, and none for a draft."""
        say = (lambda _: None) if turn.is_draft else self._say_once
        defined = {
            entry.definition.name: entry
            for entry in self._defined(say)
            if entry.session in (None, turn.session)
        }
        if not defined or mode_of(self._onyx, turn) is Mode.PLAN:
            return []
        servers = [self._server(entry, turn.workspace.root) for entry in defined.values()]
        for server in () if turn.is_draft else servers:
            server.catch_up(turn)
        records = {s: record for s in servers if (record := _record_if_usable(s, say))}
        unknown = [server for server, record in records.items() if _is_due(record)]
        if unknown and not turn.is_draft:
            self._start_together(unknown, turn)
            records |= {server: server.records.read() for server in unknown}
        return [tool for server, record in records.items() for tool in _offer(server, record, say)]

    def attach(self, session: str, servers: Sequence[McpServer]) -> None:
        """Replace the servers that only this session has. They outrank the files'."""
        self.attach_entries(session, {s.name: as_entry(Definition(**asdict(s))) for s in servers})

    def attach_entries(self, session: str, entries: Mapping[str, object]) -> None:
        try:
            found = definitions_in(entries)
        except ValueError as error:
            raise OnyxError(f"Could not use the session's MCP servers: {error}.") from None
        for problem in found.problems:
            self._onyx.host.notify(problem)
        with self._lock:
            self._attached[session] = found.definitions
        self._defined()

    def preview_file(self, path: Path) -> dict[str, str]:
        found = sources.servers_in(sources.read_file(path), path, required=False)
        return {name: definition.target for name, definition in found.definitions.items()}

    def import_file(self, path: Path, *, project: bool = False) -> None:
        found = sources.servers_in(sources.read_file(path), path)
        sources.save(self._onyx, list(found.definitions.values()), project=project)
        if found.problems:
            raise OnyxError("\n".join(found.problems))
        if not found.definitions:
            self._onyx.host.show(f"{path} defines no servers.")

    def named(self, name: str) -> list[Server]:
        """The checkout's instance first, then any that serve a worktree or a session."""
        defined = self._defined()
        names = sorted({entry.definition.name for entry in defined})
        if name not in names:
            name = next((other for other in names if other.lower() == name.lower()), name)
        root = self._onyx.workspace.root
        found = [self._server(entry, root) for entry in defined if entry.definition.name == name]
        if not found:
            choices = f"There are: {', '.join(names)}." if names else "Add one with `onyx mcp add`."
            raise OnyxError(f"There is no MCP server named {name}. {choices}")
        with self._lock:
            return found + [s for s in self._servers.values() if s.name == name and s not in found]

    def statuses(self) -> list[Status]:
        return [self._status(entry) for entry in self._defined()]

    def close(self) -> None:
        with self._lock:
            closing, self._servers = list(self._servers.values()), {}
        for server in closing:
            server.close()

    def _defined(self, say: _Say | None = None) -> list[_Defined]:
        """Read the definitions, and stop whatever no longer has one."""
        files = sources.configured(self._onyx, say or self._say_once).values()
        with self._lock:
            defined = [_Defined(definition, str(path)) for definition, path in files] + [
                _Defined(definition, f"session {session}", session)
                for session, attached in self._attached.items()
                for definition in attached.values()
            ]
            current = {(d.session, d.definition.name): d.definition for d in defined}
            for key, server in list(self._servers.items()):
                if current.get(key[:2]) != server.definition or not server.root.is_dir():
                    self._servers.pop(key).close()
        return defined

    def _server(self, entry: _Defined, root: Path) -> Server:
        from onyx_agent._mcp.server import Server

        root = root if entry.definition.argv else self._onyx.workspace.root
        key = entry.session, entry.definition.name, root
        with self._lock:
            if key not in self._servers:
                self._servers[key] = Server(self._onyx, entry.definition, root, entry.session)
            return self._servers[key]

    def _start_together(self, servers: list[Server], turn: Turn) -> None:
        from concurrent.futures import ThreadPoolExecutor

        stop = Cancellation()

        def start(server: Server) -> None:
            with suppress(OnyxError):  # Its record has the failure.
                server.start(evolve(turn, cancellation=stop))

        with (
            turn.host.progress(f"Starting MCP: {', '.join(server.name for server in servers)}"),
            turn.cancellation.interrupting(stop.cancel),
            ThreadPoolExecutor(len(servers)) as pool,
        ):
            try:
                list(pool.map(self._onyx.scoped(start), servers))
            finally:
                stop.cancel()  # After Ctrl-C, the pool must not wait out the time limit.
        turn.cancellation.check()

    def _status(self, entry: _Defined) -> Status:
        server, definition = self._server(entry, self._onyx.workspace.root), entry.definition
        record, detail = server.records.read(), ""
        if definition.disabled or record.stopped:
            state = "disabled" if definition.disabled else "stopped"
        elif obstacle := server.obstacle():
            state, detail = "blocked" if isinstance(obstacle, Refused) else "failed", str(obstacle)
        elif any(s.is_running for s in list(self._servers.values()) if s.definition == definition):
            state = "running"
        else:
            state, detail = "failed" if record.failure else "idle", record.failure
        tools = [tool.name for tool in record.tools or () if definition.offers(tool.name)]
        return Status(
            server.name, state, detail, definition.transport, definition.target, entry.source, tools
        )

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._onyx.host.notify(message)


def mcp_pills(onyx: Onyx) -> list[StatusItem]:
    states = [status.state for status in onyx.get(Servers).statuses()]
    counts = [f"{states.count(state)} {state}" for state in sorted(set(states))]
    return [StatusItem("mcp", f"MCP: {', '.join(counts)}")] if states else []


def server_instructions(tools: Iterable[Tool]) -> list[Context]:
    """What the servers of these tools say about using them."""
    said = {tool.server: tool.instructions for tool in tools if isinstance(tool, McpTool)}
    return [
        Context(f"From the MCP server {server}", text, stable=True)
        for server, text in sorted(said.items())
        if text
    ]


def _record_if_usable(server: Server, say: _Say) -> Record | None:
    record = server.records.read()
    if not server.definition.disabled and not record.stopped:
        if (obstacle := server.obstacle()) is None:
            return record
        say(str(server.named(obstacle, "is left out")))
    server.close()
    return None


def _offer(server: Server, record: Record, say: _Say) -> list[Tool]:
    if record.tools is None:
        say(
            f"The MCP server {server.name} did not start. {record.failure}\n"
            f"See `onyx mcp logs {server.name}`, then `onyx mcp restart {server.name}`."
        )
        return []
    return [
        _tool(server, record, listed)
        for listed in record.tools
        if server.definition.offers(listed.name)
    ]


def _is_due(record: Record) -> bool:
    return record.tools is None and abs(time.time() - record.failed_at) > _RETRY_SECONDS


def _tool(server: Server, record: Record, listed: Listed) -> McpTool:
    return McpTool(
        offered_name(server.name, listed.name, [tool.name for tool in record.tools or ()]),
        listed.description,
        lambda call, turn: server.call(listed.name, call.arguments, turn),
        # Never READ, whatever the server says of itself.
        effect=Effect.NETWORK if server.is_remote else Effect.EXECUTE,
        parameters=usable_schema(listed.parameters),
        logs_itself=True,
        logs_writes=not server.is_remote,
        server=server.name,
        listed_name=listed.name,
        instructions=record.instructions,
    )
