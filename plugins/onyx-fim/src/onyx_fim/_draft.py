"""A line that the model writes while the user still types, so that a pause finds it ready."""

from collections.abc import Iterable

from onyx_fim._ghost import Ghost, Site, ghost
from onyx_fim._window import closers_at
from onyx_kernel import Buffer, Cancellation, RawReply


class Draft:
    """It goes on for as long as the user types what the model writes."""

    def __init__(self, start: Buffer, lead: str, site: Site, cancellation: Cancellation) -> None:
        """`lead` is what the user is expected to type between `start` and the draft's `site`."""
        self._start, self._lead, self._site, self._cancellation = start, lead, site, cancellation
        self._typed: str | None = ""
        """Since the start, or `None` once the user has done anything else."""
        self._written = ""

    def write(self, reply: RawReply, pieces: Iterable[str]) -> Ghost | None:
        """The line as it would show at its site. `None` if the user has typed something else."""
        for piece in pieces:
            self._written += piece
            found = ghost(self._written, self._site) if "\n" in piece else None
            if found and (found.text or found.is_final):
                reply.stop()
                return found
            if not self._agrees():
                return None
        finish = reply.read().finish_reason
        return None if finish == "cancelled" else ghost(self._written, self._site, finish)

    def follow(self, buffer: Buffer) -> bool:
        """Note where the user is now. False, and the writing stops, if it cannot serve there."""
        self._typed = _typed_since(self._start, buffer)
        if not (agrees := self._agrees()):
            self._cancellation.cancel()
        return agrees

    def _agrees(self) -> bool:
        typed, written = self._typed, self._lead + self._written
        return typed is not None and (written.startswith(typed) or typed.startswith(written))


def _typed_since(start: Buffer, now: Buffer) -> str | None:
    typed = now.text[start.cursor : now.cursor]
    closers = len(now.text) - len(start.text) - len(typed)
    is_typed_in = (
        now.path == start.path
        and now.cursor >= start.cursor
        and closers in closers_at(now.text, now.cursor)
        and now.text.startswith(start.text[: start.cursor])
        and now.text.endswith(start.text[start.cursor :])
    )
    return typed.replace("\r\n", "\n") if is_typed_in else None
