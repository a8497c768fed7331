"""Completion at the cursor: from a draft or an earlier answer if possible, else from the model."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Literal

from attrs import evolve

from onyx_fim import _settings
from onyx_fim._cache import Remembered
from onyx_fim._ghost import Ghost, Site, closed, ghost
from onyx_fim._prompter import Prompter
from onyx_fim._settings import is_allowed
from onyx_fim._trigger import Trigger
from onyx_fim._warmer import Warmer
from onyx_kernel import Activity, Buffer, Cancellation, Cancelled, Onyx, Suggestion, Turn


class Completer:
    """A `Suggester`."""

    kind: Literal["completion"] = "completion"

    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._lock = threading.Lock()
        self._remembered = Remembered()
        self._trigger = Trigger()
        self._asking = (Buffer("", ""), Cancellation())
        self.prompter = Prompter(onyx)
        self.warmer = Warmer(onyx, self.prompter, self._remembered, self._would_ask)

    @property
    def debounce_ms(self) -> int:
        return self.warmer.debounce_ms

    def observe(self, activity: Activity) -> None:
        buffer, (asked, cancellation) = activity.buffer, self._asking
        is_elsewhere = activity.kind in ("edited", "moved") and buffer != asked
        if is_elsewhere or (activity.kind in ("dismissed", "closed") and buffer.path == asked.path):
            cancellation.cancel()
        if activity.kind == "closed" or not self._is_on(buffer):
            self.prompter.note_closed(buffer.path)
            return
        self.prompter.note_open(buffer)
        with self._lock:
            self._trigger.observe(activity, time.monotonic())
        if activity.kind == "dismissed":
            self._remembered.forget(buffer)
        self.warmer.observe(activity)

    def peek(self, buffer: Buffer) -> Suggestion | None:
        known = self._remembered.rest(buffer)
        if known and known.text and self._is_on(buffer):
            return self._insertion(buffer, known, can_grow=known.is_unsure or not known.is_final)
        return None

    def suggest(
        self, buffer: Buffer, turn: Turn, *, invoked: bool = False
    ) -> Generator[Suggestion, None, None]:
        if not self._is_on(buffer):
            return
        # The caller's turn may serve other suggesters too, so a keystroke cancels only a copy.
        own = Cancellation()
        with self._lock:
            (_, older), self._asking = self._asking, (buffer, own)
        older.cancel()
        with suppress(Cancelled), turn.cancellation.interrupting(own.cancel):
            if self._would_ask(buffer):
                self.warmer.finish_draft(buffer, own)
            known = self._remembered.rest(buffer)
            if known and known.text and not (invoked and known.is_unsure):
                yield self._insertion(buffer, known, can_grow=not known.is_final)
                shown, is_wanted = known.text, not known.is_final
            else:
                shown, is_wanted = "", invoked or self._would_ask(buffer)
            if is_wanted:
                own.check()
                ghosts = self._ghosts(buffer, shown, turn, evolve(turn, cancellation=own), invoked)
                yield from self._grown(buffer, shown, ghosts, own)

    def close(self) -> None:
        self._asking[1].cancel()
        self.warmer.close()

    def _grown(
        self, buffer: Buffer, shown: str, ghosts: Generator[Ghost, None, None], own: Cancellation
    ) -> Iterator[Suggestion]:
        """What has shown is only ever added to."""
        with closing(ghosts):
            for found in ghosts:
                own.check()
                if not found.text.startswith(shown):
                    found = Ghost(shown, True)
                if found.text or found.is_final:
                    self._remembered.add(buffer, found)
                if found.text != shown:
                    yield self._insertion(buffer, found)
                shown = found.text

    def _ghosts(
        self, buffer: Buffer, shown: str, loading: Turn, turn: Turn, invoked: bool
    ) -> Generator[Ghost, None, None]:
        self.warmer.give_way()
        model = self._onyx.model(loading, "completion")
        self.prompter.gather(buffer, turn, search=False)
        if (prompt := self.prompter.prompt(buffer, turn, model)) is None:
            return
        site, written = self._site(buffer), shown and f"{shown}\n"
        if invoked:  # Someone who asks wants the model's best guess.
            prompt = evolve(prompt, min_confidence=0)
        if written:
            prompt = evolve(prompt, parts=(*prompt.parts, written))
        with self._onyx.complete(prompt) as reply:
            for piece in self.prompter.speed.timed(reply):
                self.warmer.note_read(buffer)
                written += piece
                if "\n" not in piece:
                    continue
                found = ghost(written, site)
                if found.is_final or not found.text.startswith(shown):
                    reply.stop()  # The engine should not go on while the caller shows this.
                    yield found
                    return
                shown = found.text
                yield found
            yield ghost(written, site, reply.read().finish_reason)

    def _insertion(self, buffer: Buffer, found: Ghost, *, can_grow: bool = False) -> Suggestion:
        text = closed(found, self._site(buffer)).replace("\n", _line_end(buffer))
        return Suggestion(buffer.cursor, buffer.cursor, text, can_grow=can_grow)

    def _site(self, buffer: Buffer) -> Site:
        return Site.of(buffer, self._onyx.settings[_settings.MULTI_LINE])

    def _would_ask(self, buffer: Buffer) -> bool:
        return self._remembered.rest(buffer) is None and not self._is_quiet(buffer)

    def _is_quiet(self, buffer: Buffer) -> bool:
        is_smart = self._onyx.settings[_settings.SMART_TRIGGER]
        return is_smart and self._trigger.is_quiet(buffer, time.monotonic())

    def _is_on(self, buffer: Buffer) -> bool:
        is_inside = 0 <= buffer.cursor <= len(buffer.text)
        return is_inside and is_allowed(self._onyx, buffer.path, _settings.ENABLED)


def _line_end(buffer: Buffer) -> str:
    """That of the nearest line above, or else of the cursor's own."""
    text, cursor = buffer.text, buffer.cursor
    end = above if (above := text.rfind("\n", 0, cursor)) >= 0 else text.find("\n", cursor)
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"
