"""Has the local engine prefill the next question's prompt while the user types it."""

import logging
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from attrs import evolve

from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.session import Focus
from onyx_chat._project.notices import Notices
from onyx_chat._settings import ENABLED, PREFILL
from onyx_kernel import Cancellation, Host, Onyx, OnyxError, Prompt

_PAUSE_SECONDS = 0.3
_LONGEST_DRAFT = 4000
_LIKELIEST = "What?"
"""Stands for an empty draft. A light model gets other tools for a question than for an order."""
_log = logging.getLogger(__name__)


class _Inbox(Host):
    """Loading a model warns only once, and the user is typing, so its notices wait."""

    def __init__(self) -> None:
        self.notices: deque[str] = deque()

    def notify(self, message: str) -> None:
        self.notices.append(message)


class Prefill:
    """Its threads last only while there is work. A failure is left for the question to report."""

    def __init__(self, onyx: Onyx) -> None:
        self._inbox = _Inbox()
        self._onyx = onyx.view(host=self._inbox)
        self._changed = threading.Condition()
        self._building = threading.Lock()
        self._typed: tuple[str, Focus | None] | None = None
        self._built: tuple[str, Focus | None] | None = None
        self._start: object = None
        """What tells the latest prompt that went to the engine from another."""
        self._reading = Cancellation()
        self._is_running = False
        self._jobs = 0

    def typed(self, draft: str, focus: Focus | None) -> None:
        # Whole words only: half a file's name may be another file's.
        words = re.sub(r"(?<!\S)\S+\Z", "", draft[:_LONGEST_DRAFT]).strip()
        with self._changed:
            if self._jobs or draft.startswith(("/", "!")) or (draft and not words):
                return
            self._typed = words, focus
            if not self._is_running and self._typed != self._built:
                self._is_running = True
                self._spawn(self._follow)

    @contextmanager
    def paused(self, host: Host) -> Iterator[None]:
        """Around a question or a command. The engine keeps what it has prefilled."""
        with self._changed:
            self._jobs += 1
            self._typed = self._built = self._start = None
            self._reading.cancel()
            self._changed.notify()
        try:
            with self._building:  # It holds the session's worktree.
                self._deliver(host)
            yield
        finally:
            with self._changed:
                self._jobs -= 1
            self._deliver(host)

    def _deliver(self, host: Host) -> None:
        while self._inbox.notices:
            host.notify(self._inbox.notices.popleft())

    def _follow(self) -> None:
        while True:
            with self._changed:
                if not (typed := self._typed) or typed == self._built:
                    self._is_running = False
                    return
                self._built = typed
            with _sparing():
                self._prefill(*typed)
            with self._changed:
                self._changed.wait(_PAUSE_SECONDS)

    def _prefill(self, words: str, focus: Focus | None) -> None:
        from onyx_chat._conversation.prompts import draft

        onyx = self._onyx
        if not (onyx.settings[ENABLED] and onyx.settings[PREFILL] and onyx.can_prefill()):
            return
        onyx.model(onyx.new_turn())
        # The question will give the same warnings, and they must not count as given.
        quiet = onyx.view(host=Host(), services={Focus: lambda: focus, Notices: Notices})
        conversation = onyx.get(Conversation)
        with self._building:
            if not self._typed:
                return
            with conversation.working(evolve(quiet.new_turn(), is_draft=True)) as turn:
                session = conversation.opened(evolve(turn, host=self._inbox))
                prompt, _ = draft(quiet, turn, session, words or _LIKELIEST, ())
        prompt.question = ""  # So no search runs: what it found would change with every word.
        self._read(quiet, prompt)

    def _read(self, onyx: Onyx, prompt: Prompt) -> None:
        def read() -> None:
            with _sparing():
                onyx.prefill(prompt)

        start = prompt.system, prompt.history, prompt.context, [t.name for t in prompt.tools]
        with self._changed:
            if self._typed and start != self._start:
                self._reading.cancel()
                self._start, self._reading = start, prompt.turn.cancellation
                self._spawn(read)

    def _spawn(self, work: Callable[[], None]) -> None:
        threading.Thread(target=self._onyx.scoped(work), name="prefill", daemon=True).start()


@contextmanager
def _sparing() -> Iterator[None]:
    try:
        yield
    except (OnyxError, OSError) as error:
        _log.debug("No prefill: %s", type(error).__name__)
