"""One folder's Onyx, which all its sessions share, and with it the loaded model."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from attrs import define, field

from onyx_chat import Conversation
from onyx_editor._command_tree import CommandTree
from onyx_editor._editor_onyx import EditorOnyx, Job
from onyx_kernel import Cancellation, Host, OnyxError

_UNUSED_SESSIONS_LAST = timedelta(days=1)
_MOST_NOTICES = 50


@define
class Backlog(Host):
    """The protocol has no place for a notice between prompts, so each waits for the next."""

    _notices: dict[str, None] = field(factory=dict)

    def notify(self, message: str) -> None:
        if len(self._notices) < _MOST_NOTICES:
            self._notices[message] = None

    def deliver(self, host: Host) -> None:
        notices, self._notices = self._notices, {}
        for notice in list(notices):
            host.notify(notice)


class _NoBuffers:
    def held(self) -> list[Path]:
        return []

    def read(self, path: Path) -> None: ...

    def write(self, path: Path, old: str, new: str) -> None: ...

    def forget(self, path: Path) -> None: ...


class Project:
    def __init__(self, build: Callable[..., EditorOnyx], folder: Path) -> None:
        self.backlog = Backlog()
        self.onyx = build(folder, host=self.backlog)
        self.tree = CommandTree(self.onyx)
        self._commands = threading.Lock()
        if not self.tree.has_chat:
            self.onyx.close()
            raise OnyxError("`onyx acp` needs the plugin onyx-chat. Install or enable it.")
        self.onyx.scoped(self.onyx.settle_in)()

    def new_conversation(self) -> Conversation:
        """It is saved at once, since commands can be aimed only at one that is."""
        stale = (datetime.now(UTC) - _UNUSED_SESSIONS_LAST).isoformat()
        with self._turn_at_commands(Cancellation()), self._quietly():
            self.tree.run(["new"])
            newest, *others = (s for s in Conversation.saved(self.onyx) if not s.turns)
            for left_over in (session for session in others if session.started < stale):
                self.tree.run(["sessions", "delete", left_over.id])
        return Conversation(self.onyx, newest.id)

    def drop_if_unused(self, session: str) -> None:
        if any(s.id == session and not s.turns for s in Conversation.saved(self.onyx)):
            with self._quietly():
                self.tree.run(["sessions", "delete", session])

    def attach(self, session: str, servers: Sequence[object]) -> None:
        """The editor's MCP servers, in place of those that the session had."""
        if ("mcp", "attach") in self.tree.offered:
            self.tree.run(["mcp", "attach", session, json.dumps(servers)])
        elif servers:
            self.backlog.notify("The editor's MCP servers need the plugin onyx-agent.")

    def command(self, session: str, line: str, cancellation: Cancellation) -> None:
        with self._turn_at_commands(cancellation):
            # Opening a chat offers to discard idle worktrees, and other sessions' are idle.
            with self._quietly():
                self.tree.open_chat("--resume", session)
            cancellation.check()
            self.tree.send(line)

    def _quietly(self) -> AbstractContextManager[None]:
        return self.onyx.doing(Job(Host(), _NoBuffers()))

    @contextmanager
    def _turn_at_commands(self, cancellation: Cancellation) -> Iterator[None]:
        """Commands act on the one open chat, so sessions take turns at them."""
        while not self._commands.acquire(timeout=0.05):
            cancellation.check()
        try:
            yield
        finally:
            self._commands.release()
