"""What an editor shows at all times, pushed when it changes; and the transcript's revision."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from onyx_chat import MODES, Change, Chat, Conversation, Modes, Outline, events
from onyx_editor._lsp import protocol, review
from onyx_editor._lsp.protocol import Pill, State
from onyx_editor._lsp.views import shown
from onyx_editor._lsp.wire import Client, describe
from onyx_kernel import OnyxError, printable

T = TypeVar("T")

_POLL_SECONDS = 2.0
"""A shell can change the state too, and so can the index."""
_PAUSE_SECONDS = 0.1
_IDLE_RATIO, _BUSY_RATIO = 100, 4
"""Between two looks it rests for this many times what the last one cost."""
_NO_SESSION = Outline("", (), None, None)


class Tracker:
    """Any thread may call it."""

    def __init__(self, chat: Chat, client: Client, is_busy: Callable[[], bool]) -> None:
        self._chat, self._client, self._is_busy = chat, client, is_busy
        self._is_pushed = client.wants("panel") or client.wants("state")
        self.latest: State | None = None
        self._revision = 0
        self._drawn: tuple[str, ...] = ()
        """The session and the turns that the client has, from a transcript or from events."""
        self._notices: list[events.Event] = []
        """The latest command's, which would go when it makes the client fetch the transcript."""
        self._pending: set[Path] = set()
        self._lock = threading.RLock()
        self._woken, self._closed = threading.Event(), threading.Event()

    def watch(self) -> None:
        if self._is_pushed:
            threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.wake()

    def wake(self) -> None:
        self._woken.set()

    def touched(self, file: Path) -> None:
        """A buffer has changed. Most keystrokes change no state."""
        if file in self._pending:
            self.wake()

    def began(self) -> None:
        self._notices = []
        self.wake()

    def saw(self, event: events.Event, *, in_turn: bool) -> None:
        """Before the client is sent an event of the chat."""
        match event:
            case events.TurnStarted() if self._is_pushed:
                self._notices = []
                with self._lock:
                    if self._compare_turns():
                        self.refresh()
            case events.Notice(is_hint=False) if not in_turn:
                self._notices.append(event)
            case events.Edited() | events.ModeChanged() | events.ContextUse():
                self.wake()

    def refresh(self) -> None:
        with self._lock:
            if not self._is_busy():
                self._compare_turns()
            before, self.latest = self.latest, self._state()
            if self._is_pushed and self.latest != before:
                self._client.tell("onyx/didChangeState", protocol.as_json(self.latest))

    def ended(self) -> None:
        """The push comes before the command's answer, so that an error is drawn after it."""
        if self._is_pushed:
            with self._lock:
                self._compare_turns()
                self.refresh()

    def transcript(self) -> protocol.Transcript:
        conversation, revision = self._chat.conversation, self._revision
        saved = conversation.replay() if self._chat.is_enabled else []
        drawn = [shown(event) for event in [*saved, *self._notices]]
        return protocol.Transcript(conversation.id, revision, drawn)

    def pills(self) -> list[Pill]:
        return [Pill(item.name, printable(item.text)) for item in self._chat.status()]

    def _watch(self) -> None:
        while not self._closed.is_set():
            self._woken.clear()
            start = time.thread_time()
            with suppress(ValueError):  # The pipe has been closed.
                self.refresh()
            cost = time.thread_time() - start
            self._closed.wait(max(_PAUSE_SECONDS, cost * _BUSY_RATIO))
            self._woken.wait(max(_POLL_SECONDS, cost * _IDLE_RATIO))

    def _compare_turns(self) -> bool:
        """Whether the client's transcript is out of date: a turn was replaced, lost or added."""
        session, outline = self._chat.conversation.id, self.outline()
        settled = (session, *outline.turns)
        whole = (*settled, outline.running) if outline.running else settled
        if is_stale := self._drawn not in (settled, whole):
            self._revision += 1
            self._notices = self._notices if self._drawn[:1] == (session,) else []
        self._drawn = whole
        return is_stale

    def outline(self) -> Outline:
        with suppress(OnyxError):
            return self._chat.conversation.outline() if self._chat.is_enabled else _NO_SESSION
        return _NO_SESSION

    def _state(self) -> State:
        """A part that cannot be read, as while a settings file is half edited, is left empty."""
        chat, onyx, outline = self._chat, self._chat.onyx, self.outline()
        checkout, modes = onyx.workspace.root, _read(lambda: onyx.find(Modes), None)
        root = _read(lambda: chat.workspace.root, checkout)
        branch = _read(lambda: modes.branch(chat.conversation.id), None) if modes else None
        changes = _read(lambda: chat.changes.list(), list[Change]()) if chat.is_enabled else []
        self._pending = {root / change.path for change in changes}
        model, use = _read(lambda: onyx.known_model("chat"), None), outline.context
        return State(
            root=root.as_uri(),
            checkout=checkout.as_uri(),
            trusted=_read(lambda: onyx.workspace.trust.granted, False),
            session=chat.conversation.id,
            title=printable(outline.title),
            revision=self._revision,
            busy=self._is_busy(),
            mode=_read(lambda: chat.mode, None),
            modes=[protocol.Mode(*mode) for mode in MODES.items()] if modes else [],
            model=printable(model.name) if model else None,
            context=protocol.ContextUse(use.model, use.tokens, use.window) if use else None,
            worktree=protocol.Worktree(root.name, branch, str(root)) if branch else None,
            changes=[review.summary(root, change) for change in changes],
            pills=_read(self.pills, []),
            blocked=self._blocked(),
        )

    def _blocked(self) -> str | None:
        try:
            self._chat.onyx.workspace.locate(".")
        except Exception as error:
            return printable(describe(error))
        return None


def _read(part: Callable[[], T], otherwise: T) -> T:
    with suppress(Exception):
        return part()
    return otherwise


def saved_sessions(chat: Chat) -> list[protocol.SavedSession]:
    saved = Conversation.saved(chat.onyx) if chat.is_enabled else []
    return [
        protocol.SavedSession(s.id, printable(s.title), s.updated, s.turns)
        for s in saved
        if s.turns
    ]
