"""Has the model read the text round the cursor before a completion is wanted."""

from contextlib import suppress
from functools import partial

from attrs import evolve

from onyx_fim._access import is_allowed
from onyx_fim._background import Background
from onyx_fim._prompting import Prompter
from onyx_fim._settings import ENABLED, WARM_UP
from onyx_kernel import Activity, Buffer, Cancellation, Onyx, OnyxError

_REST_SECONDS = 0.15
_LONGEST_REST_SECONDS = 5.0
_WORTHWHILE_CHARACTERS = 24
_FAR = 400
_NOWHERE = ("", 0)


class Warmer:
    def __init__(self, onyx: Onyx, prompter: Prompter) -> None:
        self.background = Background(onyx)
        self._onyx = onyx
        self._prompter = prompter
        self._closing = onyx.new_turn()
        self._reading = Cancellation()
        self._read_to = _NOWHERE
        self._rest = _REST_SECONDS

    def observe(self, activity: Activity) -> None:
        if activity.kind not in ("opened", "moved", "edited"):
            return
        buffer, (path, cursor) = activity.buffer, self._read_to
        distance = abs(buffer.cursor - cursor) if buffer.path == path else _FAR
        if distance >= _FAR:
            self._read_to = _NOWHERE
            self._reading.cancel()
        if is_typing := activity.kind == "edited":
            self._rest = _REST_SECONDS
        job = partial(self._warm, buffer) if distance >= _WORTHWHILE_CHARACTERS else None
        self.background.schedule(job, 0 if is_typing else self._rest)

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

    def _warm(self, buffer: Buffer) -> None:
        onyx = self._onyx
        # Someone who only browses waits longer each time, and so leaves the processor mostly idle.
        self._rest = min(2 * self._rest, _LONGEST_REST_SECONDS)
        self._read_to = position = buffer.path, buffer.cursor
        turn = onyx.new_turn()
        self._reading = turn.cancellation
        if not is_allowed(onyx, buffer.path, ENABLED):
            return
        with suppress(OnyxError):  # The next real request meets the same failure, and reports it.
            self._prompter.gather(buffer, turn, search=True)
            known = onyx.known_model("completion")
            if known is None or known.remote or not onyx.settings[WARM_UP]:
                return
            model = onyx.model(self._closing, "completion")
            if model.remote or self._read_to is not position:  # A local server may forward.
                return
            if prompt := self._prompter.prompt(buffer, turn, model):
                onyx.complete(evolve(prompt, max_tokens=0)).read()
