"""The smart trigger: when a completion that nobody asked for would be in the way."""

import math

from onyx_fim._languages import language_of
from onyx_kernel import Activity, Buffer

_QUIET_SECONDS = 2.0


class Trigger:
    def __init__(self) -> None:
        self._latest = Buffer("", "")
        self._is_deleting = False
        self._dismissed: Buffer | None = None
        self._dismissed_at = -math.inf

    def observe(self, activity: Activity, now: float) -> None:
        buffer, latest = activity.buffer, self._latest
        if activity.kind == "dismissed":
            self._dismissed, self._dismissed_at = buffer, now
        elif activity.kind == "edited":
            self._is_deleting = buffer.path == latest.path and _is_deletion(latest.text, buffer)
        elif (buffer.path, buffer.cursor) != (latest.path, latest.cursor):
            self._is_deleting = False
        self._latest = buffer

    def is_quiet(self, buffer: Buffer, now: float) -> bool:
        return (
            (self._is_deleting and buffer == self._latest)
            or buffer == self._dismissed
            or now - self._dismissed_at < _QUIET_SECONDS
            or language_of(buffer.path).is_in_literal(buffer.text, buffer.cursor)
        )


def _is_deletion(earlier: str, buffer: Buffer) -> bool:
    """Typing over a selection may shorten the text too, but that is typing."""
    before = buffer.text[max(0, buffer.cursor - 80) : buffer.cursor]
    return len(buffer.text) < len(earlier) and earlier.endswith(before, 0, buffer.cursor)
