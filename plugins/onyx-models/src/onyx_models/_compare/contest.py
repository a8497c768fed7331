"""Runs the models one after another. No setting is touched, so even a kill changes nothing."""

from __future__ import annotations

import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

from attrs import define

from onyx_kernel import Cancelled, Completion, Onyx, OnyxError, Refused, Turn
from onyx_models._local import LocalModels
from onyx_models._settings import BACKEND

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from onyx_models._hookspecs import OpenQuestion
    from onyx_models._store.library import Installed

_STATUS_EVERY = 0.5


@define
class Entry:
    letter: str
    model: Installed
    completion: Completion | None = None
    error: OnyxError | None = None
    load_seconds: float = 0
    seconds: float = 0
    """From asking to the end of the answer."""
    writing_seconds: float = 0
    """From the first token to the last."""
    is_presented: bool = False
    """The front end shows its answer, with `buttons`."""

    @property
    def label(self) -> str:
        return f"Model {self.letter} ({self.model.name})"

    @property
    def buttons(self) -> tuple[str, str]:
        return f"Keep answer {self.letter}", f"Make model {self.letter} active"

    @property
    def tokens(self) -> int:
        return self.completion.tokens_out if self.completion else 0

    @property
    def tokens_per_second(self) -> float:
        if self.tokens > 1 and self.writing_seconds:
            return (self.tokens - 1) / self.writing_seconds
        return self.tokens / self.seconds if self.seconds else 0

    @property
    def outcome(self) -> str:
        if not self.completion:
            return f"{self.label}: failed. {self.error}"
        state = "completed" if self.completion.finish_reason == "stop" else "cut off"
        return (
            f"{self.label}: {state}. {self.tokens:,} tokens, {self.seconds:.1f} s,"
            f" {self.tokens_per_second:.1f} tokens/s"
        )


class Contest:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self.is_running = False
        """While it is, the local engine comes before any server."""

    def run(
        self, question: OpenQuestion, entries: Sequence[Entry], turn: Turn, *, present: bool
    ) -> None:
        """Fill in each entry. A model that fails costs only its own."""
        from onyx_models._store import roles

        if (backend := self._onyx.settings.get(BACKEND)) not in ("auto", "local"):
            raise OnyxError(f"Only local models are compared, and the backend is set to {backend}.")
        playing = roles.active(self._onyx)
        active = next((e for e in entries if "chat" in roles.roles_of(e.model, playing)), None)
        self.is_running = True
        try:
            for entry in sorted(entries, key=lambda entry: entry is not active):
                self._enter(question, entry, turn, is_active=entry is active)
                turn.cancellation.check()
                if present and entry.completion:
                    text = entry.completion.text
                    entry.is_presented = question.present(entry.outcome, text, entry.buttons)
                if not entry.is_presented:
                    turn.host.notify(entry.outcome)
        finally:
            self.is_running = False

    def _enter(self, question: OpenQuestion, entry: Entry, turn: Turn, *, is_active: bool) -> None:
        from onyx_models._store.selection import vetted

        started, is_loaded = time.monotonic(), False
        try:
            with ExitStack() as standing_in:
                with turn.host.progress(f"{entry.label}: loading"):
                    if not is_active:
                        path = vetted(self._onyx, turn, entry.model)
                        standing_in.enter_context(self._onyx.get(LocalModels).chatting_with(path))
                    self._onyx.model(turn)
                entry.load_seconds, is_loaded = time.monotonic() - started, True
                entry.completion = question.answer(lambda pieces: _watch(entry, pieces, turn))
        except OnyxError as error:
            # What a guard refuses to show one model, it would refuse to show the next.
            if isinstance(error, Cancelled) or (is_loaded and isinstance(error, Refused)):
                raise
            entry.error = error


def _watch(entry: Entry, pieces: Iterable[str], turn: Turn) -> None:
    """Times the answer, and shows its pace in place of its text."""
    asked, first, due = time.monotonic(), 0.0, 0.0
    with ExitStack() as status:
        for count, _ in enumerate(pieces, 1):
            now = time.monotonic()
            first = first or now
            entry.writing_seconds = now - first
            if now >= due:
                due = now + _STATUS_EVERY
                line = f"{entry.label}: generating. Token {count:,}, {now - asked:.0f} s"
                status.close()
                status.enter_context(turn.host.progress(line))
    entry.seconds = time.monotonic() - asked
