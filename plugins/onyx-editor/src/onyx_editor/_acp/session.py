"""One thread in the editor: a conversation, and the prompts that run in it."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from acp import schema
from attrs import evolve

from onyx_chat import MODES, Chat, Conversation, Modes, PendingChanges
from onyx_editor._acp import slash
from onyx_editor._acp.buffers import Buffers
from onyx_editor._acp.editor import Editor
from onyx_editor._acp.host import ThreadHost
from onyx_editor._acp.message import Message
from onyx_editor._acp.project import Project
from onyx_editor._acp.review import review
from onyx_editor._editor_onyx import Job
from onyx_kernel import Cancelled, OnyxError, Workspace

Ending = Literal["end_turn", "max_tokens", "max_turn_requests", "cancelled"]

_ENDINGS: dict[str, Ending] = {"length": "max_tokens", "tool_limit": "max_turn_requests"}
_REVIEWING = ("changes", "keep", "discard", "undo")


class Session:
    def __init__(self, project: Project, conversation: Conversation, editor: Editor) -> None:
        self.project, self.conversation, self.id = project, conversation, conversation.id
        self.editor = evolve(editor, session=self.id)
        self.mode = conversation.mode
        """The one that the editor shows."""
        self.chat = Chat(project.onyx, conversation)
        self.commands = slash.offered(self.chat)
        self.unfinished: set[Request] = set()
        self.busy = threading.Lock()

    def attach(self, servers: Sequence[object]) -> None:
        """The editor's MCP servers, in place of those that the session had."""
        if "mcp" in self.chat.commands():
            self.chat.run(["mcp", "attach", self.id, json.dumps(servers)])
        elif servers:
            self.project.backlog.notify("The editor's MCP servers need the plugin onyx-agent.")

    def choose_mode(self, mode: str) -> None:
        """A picker has no place for `--worktree`, without which Auto would be refused."""
        if mode not in MODES:
            raise OnyxError(f"There is no mode {mode}. There are: {', '.join(MODES)}.")
        self.conversation.choose_mode(mode, worktree=mode == "auto")

    def show_mode(self) -> None:
        if (mode := self.conversation.mode) and mode != self.mode:
            self.mode = mode
            self.editor.tell(schema.CurrentModeUpdate(current_mode_id=mode))

    def stop(self) -> None:
        for request in list(self.unfinished):
            request.stop()

    def close(self) -> None:
        with self.busy:
            self.attach([])


class Request:
    """One prompt. It is made on the loop, so that a cancellation that follows it finds it."""

    def __init__(self, session: Session, blocks: Sequence[object]) -> None:
        self._session, self._blocks = session, blocks
        self._project, self._onyx = session.project, session.project.onyx
        self._buffers = Buffers(session.editor, self._onyx.workspace)
        self._host = ThreadHost(session.editor, self._buffers, self._files_after_a_keep)
        self._job = Job(self._host, self._buffers)
        session.unfinished.add(self)

    def stop(self) -> None:
        self._host.cancellation.cancel()

    def run(self) -> Ending:
        job, stopping = self._job, self._host.cancellation
        try:
            with self._session.busy, self._onyx.doing(job), stopping.interrupting(job.stop):
                ending = self._answer()
            return "cancelled" if stopping.cancelled else ending
        except Exception as error:
            if stopping.cancelled or isinstance(error, Cancelled):
                return "cancelled"
            raise
        finally:
            self._session.unfinished.discard(self)

    def _answer(self) -> Ending:
        self._project.backlog.deliver(self._host)
        try:
            message = Message(self._onyx.new_turn(), self._onyx.folder)
            message.read(self._blocks)
            if not (words := slash.parsed(self._session.chat, message.text)):
                return self._ask(message.text.strip(), message)
            if words[0] in MODES:
                return self._switch(words, message)
            self._command(words, message)
            return "end_turn"
        finally:
            self._host.finish()
            with suppress(OnyxError):  # The prompt's own failure matters more.
                self._session.show_mode()

    def _ask(self, question: str, message: Message) -> Ending:
        if not question:
            raise OnyxError("The question is empty.")
        turn = evolve(self._onyx.new_turn(), cancellation=self._host.cancellation)
        answer = self._session.conversation.ask(
            question, attachments=message.attachments, turn=turn
        )
        self._review(list(answer.changes))
        return _ENDINGS.get(answer.finish_reason, "end_turn")

    def _switch(self, words: list[str], message: Message) -> Ending:
        """Its question is asked as any other is, once the editor shows the new mode."""
        words, question = (words[:-2], words[-1]) if words[-2:-1] == ["--"] else (words, "")
        self._session.chat.run([*words, "--worktree"] if words == ["auto"] else words)
        self._session.show_mode()
        return self._ask(question, message) if question else "end_turn"

    def _command(self, words: list[str], message: Message) -> None:
        if words[0] == "help":
            self._host.show(slash.listed(self._session.commands))
            return
        before = self._proposed()
        self._job.attachments = message.attachments
        self._host.cancellation.check()
        self._session.chat.run(words)
        if words[0] not in _REVIEWING:
            self._review([path for path, _ in self._proposed() - before])

    def _proposed(self) -> set[tuple[str, str | None]]:
        with suppress(OnyxError):  # With AI off no file can be read, yet `/ai on` must run.
            return {(change.path, change.new) for change in self._pending().list()}
        return set()

    def _review(self, paths: list[str]) -> None:
        if paths:
            self._host.cancellation.check()
            self._buffers.refresh()
            review(self._host, self._pending(), self._workspace(), paths)

    def _workspace(self) -> Workspace:
        modes = self._onyx.find(Modes)
        disk = modes.workspace(self._session.id) if modes else self._onyx.workspace
        return disk.through(self._buffers)

    def _pending(self) -> PendingChanges:
        return self._onyx.get(PendingChanges).at(self._workspace())

    def _files_after_a_keep(self) -> Workspace:
        return self._onyx.get(PendingChanges).view(self._workspace())
