"""One thread in the editor: its folder's Onyx, its chat, and the prompts that run in it."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from acp import schema
from attrs import define, evolve, field

from onyx_chat import MODES, Change, Chat, Conversation, events
from onyx_editor._acp import cards, slash
from onyx_editor._acp.buffers import Buffers
from onyx_editor._acp.editor import Editor
from onyx_editor._acp.message import Message
from onyx_editor._acp.thread import Stance, Thread
from onyx_editor._process import start_background_work
from onyx_kernel import Cancelled, Host, McpServer, McpServers, MissingPlugin, Onyx, OnyxError

Ending = Literal["end_turn", "max_tokens", "max_turn_requests", "cancelled"]

_ENDINGS: dict[str, Ending] = {"length": "max_tokens", "tool_limit": "max_turn_requests"}
_MOST_NOTICES = 50
_KEEP, _DISCARD = "Keep", "Discard"
_REVIEW: dict[str, Stance] = {
    _KEEP: "allow_once",
    "Decide later": "reject_once",  # First, since an editor's Reject key takes the first.
    _DISCARD: "reject_once",
}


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


class Project:
    """All sessions of one folder share its Onyx, and with it the loaded model."""

    def __init__(self, build: Callable[..., Onyx], folder: Path) -> None:
        self.backlog = Backlog()
        self.onyx = build(folder, host=self.backlog)
        if not Chat(self.onyx).is_enabled:
            self.onyx.close()
            raise MissingPlugin("`onyx acp`", "onyx-chat")
        self.onyx.scoped(start_background_work)(self.onyx)


class Session:
    def __init__(self, project: Project, conversation: Conversation, editor: Editor) -> None:
        self.project, self.id = project, conversation.id
        self.editor = evolve(editor, session=self.id)
        self.buffers = Buffers(self.editor, project.onyx.workspace)
        self.request: Request | None = None
        self.chat = Chat(project.onyx, conversation, on_event=self._draw, documents=self.buffers)
        self.mode = self.chat.mode
        """The one that the editor shows."""
        self.commands = slash.offered(self.chat)
        self.unfinished: set[Request] = set()
        self.busy = threading.Lock()

    def attach(self, servers: Sequence[McpServer]) -> None:
        """The editor's MCP servers, in place of those that the session had."""
        if running := self.project.onyx.find(McpServers):
            running.attach(self.id, servers)
        elif servers:
            self.project.backlog.notify(
                "The editor's MCP servers need the plugin onyx-agent."
                " Run `onyx plugins install onyx-agent`."
            )

    def choose_mode(self, mode: str) -> None:
        """A picker has no place for `--worktree`, without which Auto would be refused."""
        if mode not in MODES:
            raise OnyxError(f"There is no mode {mode}. There are: {', '.join(MODES)}.")
        self.chat.conversation.choose_mode(mode, worktree=mode == "auto")
        self.mode = mode

    def replay(self) -> None:
        Thread(self.editor, self.chat, self.buffers).replay()

    def show_mode(self) -> None:
        if (mode := self.chat.mode) and mode != self.mode:
            self.mode = mode
            self.editor.tell(schema.CurrentModeUpdate(current_mode_id=mode))

    def stop(self) -> None:
        for request in list(self.unfinished):
            request.stop()

    def close(self) -> None:
        with self.busy:
            self.attach([])

    def _draw(self, event: events.Event) -> bool | str | None:
        if request := self.request:
            return request.draw(event)
        if isinstance(event, events.Notice):
            self.project.backlog.notify(event.text)
        return None


class Request:
    """One prompt. It is made on the loop, so that a cancellation that follows it finds it."""

    def __init__(self, session: Session, blocks: Sequence[object]) -> None:
        self._session, self._chat, self._blocks = session, session.chat, blocks
        self._thread = Thread(session.editor, session.chat, session.buffers)
        self._ending: Ending = "end_turn"
        self._proposed: dict[str, None] = {}
        session.unfinished.add(self)

    def stop(self) -> None:
        self._thread.cancellation.cancel()

    def run(self) -> Ending:
        session, stopping = self._session, self._thread.cancellation
        try:
            with session.busy:
                session.request = self
                try:
                    self._answer()
                finally:
                    session.request = None
                    self._thread.finish()
                    with suppress(OnyxError):  # The prompt's own failure matters more.
                        session.show_mode()
            return "cancelled" if stopping.cancelled else self._ending
        except Exception as error:
            if stopping.cancelled or isinstance(error, Cancelled):
                return "cancelled"
            raise
        finally:
            session.unfinished.discard(self)

    def draw(self, event: events.Event) -> bool | str | None:
        match event:
            case events.ModeChanged():
                self._session.show_mode()
            case events.Edited(path, pending=True):
                self._proposed[path] = None
            case events.TurnEnded(answer) if answer:
                self._ending = _ENDINGS.get(answer.finish_reason, "end_turn")
        return self._thread.draw(event)

    def _answer(self) -> None:
        chat, cancellation = self._chat, self._thread.cancellation
        cancellation.check()
        self._session.buffers.reset()
        self._session.project.backlog.deliver(chat.onyx.host)
        message = Message(chat.onyx, evolve(chat.onyx.new_turn(), cancellation=cancellation))
        message.read(self._blocks)
        words, question = slash.parsed(chat, message.text)
        if words == ["help"]:
            chat.onyx.host.show(slash.listed(self._session.commands))
        elif words:
            chat.run(words, () if question else message.attachments, cancellation=cancellation)
        if question.startswith("!") and not words:
            chat.send(question, cancellation=cancellation)
        elif question or not words:
            # Not `send`, which offers to carry out a plan: here the mode picker does that.
            chat.ask(question, message.attachments, cancellation=cancellation)
        cancellation.check()
        self._session.buffers.refresh()
        self._review()

    def _review(self) -> None:
        """The answer counts only for what was shown. If that has moved on, it is shown again."""
        while self._proposed and (shown := self._waiting()):
            diffs = [cards.diff(self._chat.workspace.root / c.path, c.old, c.new) for c in shown]
            card = cards.card(f"Keep {', '.join(map(_name, shown))}?", "edit", content=diffs)
            if (choice := self._thread.decide(card, _REVIEW)) not in (_KEEP, _DISCARD):
                return
            if self._waiting() == shown:
                paths = [change.path for change in shown]
                (self._chat.changes.keep if choice == _KEEP else self._chat.changes.discard)(*paths)
                done = "Kept" if choice == _KEEP else "Discarded"
                self._thread.draw(events.Notice(f"{done} {', '.join(paths)}."))
                return
            self._thread.draw(
                events.Notice("Nothing was done: the files changed while you were being asked.")
            )

    def _waiting(self) -> list[Change]:
        return [change for change in self._chat.changes.list() if change.path in self._proposed]


def _name(change: Change) -> str:
    remarks = [change.status] * (change.status != "modified") + ["protected"] * change.protected
    return f"{change.path} ({', '.join(remarks)})" if remarks else change.path
