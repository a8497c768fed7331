"""Suggestions at the cursor: what an editor tells a suggester, and what it gets back."""

from collections.abc import Generator
from typing import Literal, Protocol

from attrs import field, frozen

from onyx_kernel._turn import Turn


@frozen
class Buffer:
    """An open file as the editor has it, saved or not. `cursor` is an index into `text`."""

    path: str
    text: str
    cursor: int = 0


@frozen
class Suggestion:
    """Replace `Buffer.text[start:end]` with `text`. A completion only inserts, at the cursor."""

    start: int
    end: int
    text: str
    can_grow: bool = field(default=False, kw_only=True, eq=False)
    """It is usable as it is, and the model has stopped. `suggest` would go on to write more."""


@frozen
class Activity:
    """What the user did in the editor, and the buffer afterwards.

    Accepting a suggestion gives `accepted`, and also `edited` for the change that it makes.
    """

    kind: Literal["opened", "moved", "edited", "accepted", "dismissed", "closed"]
    buffer: Buffer
    suggestion: Suggestion | None = field(default=None, kw_only=True)


class Suggester(Protocol):
    """Provides completions or next edits. It must be thread-safe, and ignore hidden files."""

    @property
    def kind(self) -> Literal["completion", "nextEdit"]: ...

    @property
    def debounce_ms(self) -> int:
        """How long typing should pause before `suggest` is called."""

    def observe(self, activity: Activity) -> None:
        """Called at every keystroke, so return at once."""

    def peek(self, buffer: Buffer) -> Suggestion | None:
        """Return a suggestion that needs no model, such as a cached one. Not debounced."""

    def suggest(
        self, buffer: Buffer, turn: Turn, *, invoked: bool = False
    ) -> Generator[Suggestion, None, None]:
        """Yield the suggestion as it grows, or nothing. `invoked` means that the user asked."""
