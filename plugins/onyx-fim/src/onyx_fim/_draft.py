"""A line that the model writes while the user still types, so that a pause finds it ready."""

import threading

from attrs import evolve, frozen

from onyx_kernel import Buffer, Cancellation, Onyx, RawPrompt


@frozen
class Head:
    """The start of a reply. `finish` is why the reply ended, if it has."""

    text: str = ""
    finish: str | None = None
    tokens: int = 0


class Draft:
    """It is of use for as long as the user types what the model wrote."""

    def __init__(self, buffer: Buffer, prompt: RawPrompt) -> None:
        self._start, self._prompt = buffer, prompt
        self._changed = threading.Condition()
        self._typed: str | None = ""
        """Since the start, or `None` once the user has done anything else."""
        self._head = Head()
        self._is_writing = True
        self._is_whole = False

    def write(self, onyx: Onyx) -> None:
        """Returns at the end of the line, or when the user has typed something else."""
        try:
            with onyx.complete(self._prompt) as reply:
                for piece in reply:
                    self._add(piece)
                    if self._is_whole or not self._is_of_use():
                        return
                self._head = evolve(self._head, finish=reply.read().finish_reason)
                self._is_whole = True
        finally:
            self._is_writing = False
            self._wake()

    def follow(self, buffer: Buffer) -> bool:
        """Note where the user is now. False, and the writing stops, if it cannot serve there."""
        self._typed = _typed_since(self._start, buffer)
        if not (is_of_use := self._is_of_use()):
            self._prompt.turn.cancellation.cancel()
            self._wake()
        return is_of_use

    def head(self, buffer: Buffer, cancellation: Cancellation) -> Head:
        """Waits for what is left of the line at the cursor. Empty if there will be none."""
        self.follow(buffer)
        with cancellation.interrupting(self._wake), self._changed:
            self._changed.wait_for(
                lambda: cancellation.cancelled or self._is_whole or not self._is_of_use()
            )
        rest = self._rest(_typed_since(self._start, buffer))
        return evolve(self._head, text=rest) if rest else Head()

    def _add(self, piece: str) -> None:
        text = self._head.text + piece
        self._head = Head(text, tokens=self._head.tokens + 1)
        self._is_whole = "\n" in text.lstrip()
        self._wake()

    def _is_of_use(self) -> bool:
        typed, written = self._typed, self._head.text
        if typed is None or self._is_whole or not self._is_writing:
            return bool(self._rest(typed))
        return written.startswith(typed) or typed.startswith(written)

    def _rest(self, typed: str | None) -> str:
        if typed is None or not (self._is_whole and self._head.text.startswith(typed)):
            return ""
        rest = self._head.text[len(typed) :]
        return rest if rest.strip() else ""

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()


def _typed_since(start: Buffer, now: Buffer) -> str | None:
    typed = now.text[start.cursor : now.cursor]
    before, after = start.text[: start.cursor], start.text[start.cursor :]
    if now == Buffer(start.path, before + typed + after, start.cursor + len(typed)):
        return typed.replace("\r\n", "\n")
    return None
