"""One server, for one folder. It starts when first needed, and again when it must."""

from __future__ import annotations

import os
import threading
import time
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from onyx_agent._mcp import launcher
from onyx_agent._mcp.browser import open_login_page
from onyx_agent._mcp.definition import Definition
from onyx_agent._mcp.log import ServerLog
from onyx_agent._mcp.presets import preset_of
from onyx_agent._mcp.process import ServerProcess
from onyx_agent._mcp.record import Records
from onyx_agent._mcp.settings import CALL_SECONDS, LONGEST_OUTPUT, START_SECONDS
from onyx_agent._mcp.variables import resolved
from onyx_agent._shell.config_guard import watching_rules
from onyx_kernel import Cancelled, Connection, Event, Onyx, OnyxError, Refused, Turn, Verdict

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path
    from typing import Any

    from onyx_agent._mcp import connection


class Server:
    """Its record is on disk, unless it belongs to one `session`."""

    def __init__(self, onyx: Onyx, definition: Definition, root: Path, session: str | None) -> None:
        self.definition = definition
        self.name = definition.name
        self.root = root
        stem = onyx.project_home / "mcp" / self.name
        self.records = Records(None if session else stem.with_suffix(".json"), definition.digest)
        self.log = ServerLog(stem.with_suffix(".log"))
        self._onyx = onyx
        self._lock = threading.RLock()
        self._connection: connection.Connection | None = None
        self._process: ServerProcess | None = None
        self._restarts = 0
        self._limits: frozenset[object] = frozenset()

    @property
    def is_running(self) -> bool:
        link, process = self._connection, self._process
        return bool(link and link.is_open and (not process or process.is_running))

    @property
    def is_remote(self) -> bool:
        return bool(self.definition.url) and not _endpoint(self.resolved().url).is_loopback

    def resolved(self) -> Definition:
        return resolved(self.definition, self._onyx.workspace.root, self.root, os.environ)

    def obstacle(self) -> OnyxError | None:
        """Why it may not run now. This starts and contacts nothing."""
        try:
            server, preset = self.resolved(), preset_of(self.definition)
            if preset is None:
                self._onyx.require_feature("extra_mcp_servers")
            elif preset.needs_network and launcher.is_offline(
                self._onyx, launcher.launch_of(server)
            ):
                raise Refused("The air gap blocks it, since it needs the network.")
            if server.url:
                for answer in self._onyx.collect("on_egress", egress=_endpoint(server.url)):
                    if isinstance(answer, Verdict) and answer.decision == "deny":
                        raise Refused(answer.reason)
        except OnyxError as error:
            return error
        return None

    def start(self, turn: Turn, *, log_in: bool = False) -> connection.Connection:
        """The open session, or else a new one, whose tools are then remembered."""
        with self._lock:
            try:
                return self._connect(turn, log_in)
            except BaseException as error:
                self.close(gently=False)
                if isinstance(error, Cancelled) or not isinstance(error, OnyxError):
                    raise
                self.log.note(f"Failed to start. {error}")
                self.records.update(failure=str(error), failed_at=time.time())
                raise self.named(error, "did not start") from None

    def catch_up(self, turn: Turn) -> None:
        """List the tools again, if the running server has said that they changed."""
        if (link := self._connection) and link.is_open and link.has_new_tools:
            try:
                tools = link.list_again(self._onyx.settings[START_SECONDS], turn.cancellation)
                self.records.update(tools=tools)
            except OnyxError as error:
                turn.cancellation.check()
                self.log.note(f"Could not list its tools again. {error}")

    def call(self, tool: str, arguments: Mapping[str, Any], turn: Turn) -> str:
        began, outcome, link = time.monotonic(), "error", None
        try:
            with watching_rules(self._onyx, turn):
                text = self._call(link := self.start(turn), tool, arguments, turn)
            outcome = "ok"
        except (Cancelled, KeyboardInterrupt):
            outcome = "cancelled"
            raise
        finally:
            took = round(1000 * (time.monotonic() - began))
            name, net = f"{self.name}:{tool}", link is not None and self.is_remote
            self._onyx.emit(Event("mcp_call", name=name, outcome=outcome, latency_ms=took, net=net))
        return text

    def close(self, *, gently: bool = True) -> None:
        """Any thread may call this, also while another waits for the server."""
        link, self._connection = self._connection, None
        process, self._process = self._process, None
        if link:
            link.close()
        if process:
            process.stop(gently=gently)

    def log_out(self) -> None:
        from onyx_agent._mcp.oauth import Tokens

        self.close()
        if self.definition.url:
            Tokens(self._onyx, self.resolved().url).forget()

    def named(self, error: OnyxError, what: str) -> OnyxError:
        kind = Refused if isinstance(error, Refused) else OnyxError
        return kind(f"The MCP server {self.name} {what}. {error}")

    def _call(
        self, link: connection.Connection, tool: str, arguments: Mapping[str, Any], turn: Turn
    ) -> str:
        from onyx_agent._mcp.connection import Lost
        from onyx_agent._mcp.output import text_of

        try:
            result = link.call(
                tool, arguments, self._onyx.settings[CALL_SECONDS], turn.cancellation
            )
        except Cancelled:
            raise
        except OnyxError as error:
            self.log.note(f"{tool} failed. {error}")
            if isinstance(error, Lost) and link is self._connection:
                self.close(gently=False)
            raise self.named(error, "failed") from None
        text = text_of(result, self._onyx.settings[LONGEST_OUTPUT])
        if result.is_error:
            raise OnyxError(text)
        return text

    def _connect(self, turn: Turn, log_in: bool) -> connection.Connection:
        server, restarts = self.resolved(), self.records.read().restarts
        plan = launcher.prepared(self._onyx, server, turn) if server.argv else None
        limits = launcher.limits_of(plan[1] if plan else None)
        link = self._connection
        if link and self.is_running and restarts == self._restarts and limits <= self._limits:
            return link
        self.close()
        self._restarts, self._limits = restarts, limits
        self.log.note(f"Starting {self.definition.target}")
        # First, so that the server boots while the SDK takes its second to import.
        self._process = process = ServerProcess(self._onyx, *plan, self.log) if plan else None

        from onyx_agent._mcp.connection import Connection
        from onyx_agent._mcp.oauth import LOGIN_SECONDS
        from onyx_agent._mcp.stdio import stdio_transport
        from onyx_agent._mcp.web import web_transport

        seconds = self._onyx.settings[START_SECONDS]

        async def open_url(url: str) -> None:
            nonlocal seconds
            seconds += LOGIN_SECONDS
            open_login_page(self._onyx, turn.host, self.name, url)

        transport = (
            stdio_transport(process, self.log)
            if process
            else web_transport(self._onyx, server, open_url if log_in else None)
        )
        self._connection = link = Connection(self._onyx, self.name, transport)
        tools = link.tools(lambda: seconds, turn.cancellation)
        self.records.update(tools=tools, instructions=link.instructions, failure="", failed_at=0)
        return link


def _endpoint(url: str) -> Connection:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            default = 443 if parts.scheme == "https" else 80
            return Connection(parts.hostname, parts.port or default, "mcp")
    except ValueError:
        pass
    raise OnyxError("Its url is not an http or https address.")
