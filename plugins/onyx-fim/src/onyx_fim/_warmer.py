"""Prefills the text around the cursor, and drafts its line, before a completion is asked for."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil
from attrs import evolve

from onyx_fim._background import Background
from onyx_fim._cache import Remembered
from onyx_fim._draft import Draft
from onyx_fim._ghost import Site
from onyx_fim._prompter import Prompter
from onyx_fim._settings import DEBOUNCE_MS, ENABLED, MULTI_LINE, WARM_UP, WRITE_AHEAD, is_allowed
from onyx_kernel import Activity, Buffer, Cancellation, Onyx, OnyxError, RawPrompt

_REST_SECONDS = 0.15
_LONGEST_REST_SECONDS = 5.0
_WORTHWHILE_CHARACTERS = 24
_FAR = 400
_LOOK_AHEAD = 2
_NOWHERE = ("", 0)
_BETWEEN_KEYS_MS = 200
_MODEL_SECONDS = 1.0
_BATTERY_SECONDS = 30.0


class _Recent:
    """The answer to a question that takes too long to ask at every key."""

    def __init__(self, ask: Callable[[], bool], seconds: float) -> None:
        self._ask, self._seconds = ask, seconds
        self._answer, self._due = False, -math.inf

    def __call__(self) -> bool:
        if (now := time.monotonic()) >= self._due:
            self._answer, self._due = self._ask(), now + self._seconds
        return self._answer


class Warmer:
    def __init__(
        self,
        onyx: Onyx,
        prompter: Prompter,
        remembered: Remembered,
        would_ask: Callable[[Buffer], bool],
    ) -> None:
        self.background = Background(onyx)
        self._onyx = onyx
        self._prompter = prompter
        self._remembered = remembered
        self._would_ask = would_ask
        self._closing = onyx.new_turn()
        self._latest = Buffer("", "")
        self._is_typing = False
        self._forwards = False
        self._is_local = _Recent(partial(_is_local, onyx), _MODEL_SECONDS)
        self._is_on_battery = _Recent(_is_on_battery, _BATTERY_SECONDS)
        self._draft: Draft | None = None
        self._reading = Cancellation()
        self._read_to = _NOWHERE
        self._rest = _REST_SECONDS

    @property
    def debounce_ms(self) -> int:
        """No wait for a draft, which is under way, and the setting only for what is costly."""
        setting = self._onyx.settings[DEBOUNCE_MS]
        if self._forwards or not self._is_local():
            return setting
        return 0 if self._is_typing and self._drafts() else min(setting, _BETWEEN_KEYS_MS)

    def observe(self, activity: Activity) -> None:
        buffer, latest, (path, cursor) = activity.buffer, self._latest, self._read_to
        if activity.kind == "dismissed" and self._draft:
            self._reading.cancel()
        is_news = activity.kind != "moved" or buffer != latest
        if activity.kind not in ("opened", "moved", "edited") or not is_news:
            return
        # An editor that closes a bracket reports the edit, and then a move back into it.
        is_step = abs(buffer.cursor - latest.cursor) == 1 and buffer.path == latest.path
        self._is_typing = activity.kind == "edited" or (self._is_typing and is_step)
        self._latest, draft = buffer, self._draft
        is_drafted = draft is not None and draft.follow(buffer)
        distance = abs(buffer.cursor - cursor) if buffer.path == path else _FAR
        if distance >= _FAR and not is_drafted:
            self._read_to = _NOWHERE
            self._reading.cancel()
        is_unread = distance >= _WORTHWHILE_CHARACTERS
        if self._is_typing:
            self._rest = _REST_SECONDS
            self.background.schedule(partial(self._keep_up, buffer, is_unread))
        else:
            self.background.schedule(partial(self._warm, buffer) if is_unread else None, self._rest)

    def finish_draft(self, buffer: Buffer, cancellation: Cancellation) -> None:
        """Waits until the last key's draft is remembered, or it is clear that there is none."""

        def is_over() -> bool:
            return cancellation.cancelled or self._remembered.rest(buffer) is not None

        if buffer == self._latest and self._is_typing and self._drafts():
            with cancellation.interrupting(self.background.wake):
                self.background.wait(None, unless=is_over)

    def give_way(self) -> None:
        """To a real request, which may yet be cancelled before it has read anything."""
        self.background.schedule(None)
        self._read_to = _NOWHERE

    def note_read(self, buffer: Buffer) -> None:
        self._read_to = buffer.path, buffer.cursor

    def close(self) -> None:
        self._closing.cancellation.cancel()
        self._reading.cancel()
        self.background.close()

    def _keep_up(self, buffer: Buffer, is_unread: bool) -> None:
        with suppress(OnyxError):  # As below.
            drafts = self._drafts() and self._is_local()
            # What has been typed is no longer a guess, so an unsure line may now go further.
            rest = self._remembered.rest(buffer)
            if drafts and (self._would_ask(buffer) or (rest and rest.text and rest.is_unsure)):
                self._warm(buffer, lead="")
            elif is_unread and not rest:
                self._warm(buffer)
            # When a suggestion is nearly typed out, what follows it is drafted too.
            rest = self._remembered.rest(buffer)
            lead = rest.text if drafts and rest and buffer == self._latest else ""
            if 0 < len(lead) <= _LOOK_AHEAD and self._would_ask(_with(lead, buffer)):
                self._warm(buffer, lead)

    def _drafts(self) -> bool:
        settings = self._onyx.settings
        return settings[WARM_UP] and settings[WRITE_AHEAD] and not self._is_on_battery()

    def _warm(self, start: Buffer, lead: str | None = None) -> None:
        """Given a `lead`, it also drafts what would follow that."""
        onyx, buffer = self._onyx, _with(lead or "", start)
        # Someone who only browses waits longer each time, and so leaves the processor mostly idle.
        self._rest = min(2 * self._rest, _LONGEST_REST_SECONDS)
        self._read_to = position = buffer.path, buffer.cursor
        turn = onyx.new_turn()
        self._reading = turn.cancellation
        if not is_allowed(onyx, buffer.path, ENABLED):
            return
        with suppress(OnyxError):  # The next real request meets the same failure, and reports it.
            self._prompter.gather(buffer, turn, search=True)
            if not (onyx.settings[WARM_UP] and self._is_local()):
                return
            model = onyx.model(self._closing, "completion")
            self._forwards = model.remote  # A local server may pass prompts on.
            if model.remote or self._read_to is not position:
                return
            if (prompt := self._prompter.prompt(buffer, turn, model)) and lead is not None:
                self._write(start, lead, evolve(prompt, is_draft=True))
            elif prompt:
                with onyx.complete(evolve(prompt, max_tokens=0)) as reply:
                    list(self._prompter.speed.timed(reply))

    def _write(self, start: Buffer, lead: str, prompt: RawPrompt) -> None:
        buffer = _with(lead, start)
        site = Site.of(buffer, self._onyx.settings[MULTI_LINE])
        self._draft = draft = Draft(start, lead, site, prompt.turn.cancellation)
        try:
            draft.follow(self._latest)
            with self._onyx.complete(prompt) as reply:
                found = draft.write(reply, self._prompter.speed.timed(reply))
                shown = self._remembered.rest(buffer)
                if found and found.text.startswith(shown.text if shown else ""):
                    self._remembered.add(buffer, found)
                    self.background.wake()
        finally:
            self._draft = None


def _with(text: str, buffer: Buffer) -> Buffer:
    before, after = buffer.text[: buffer.cursor], buffer.text[buffer.cursor :]
    return Buffer(buffer.path, before + text + after, buffer.cursor + len(text))


def _is_local(onyx: Onyx) -> bool:
    known = onyx.known_model("completion")
    return known is not None and not known.remote


def _is_on_battery() -> bool:
    battery = psutil.sensors_battery() if hasattr(psutil, "sensors_battery") else None
    return battery is not None and battery.power_plugged is False
