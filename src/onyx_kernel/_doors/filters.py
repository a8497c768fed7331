"""Passes a reply through the plugins that implement `filter_reply`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from onyx_kernel._doors.verdicts import failure
from onyx_kernel._errors import STOPS, Refused
from onyx_kernel.contracts import Retraction

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Iterator

    from onyx_kernel._onyx import Onyx
    from onyx_kernel._prompt import Request


def filtered(onyx: Onyx, request: Request, pieces: Iterator[str]) -> Generator[str, None, None]:
    """The filters start at the first text, and afresh after a `Retraction`."""
    source = _Source(pieces)
    while source.waits():
        text: Iterable[str] = source
        for plugin, call in onyx._plugins.implementations("filter_reply"):
            text = _filter(onyx, plugin, call, request, _lines(text))
        # Whatever a filter flushes after a failure would pass for the end of a whole reply.
        yield from (piece for piece in text if not (source.is_retracted or source.error))
        for _ in source:  # A filter may stop early, and the tool calls come last.
            pass
        if source.is_retracted:
            yield Retraction()
    if source.error:
        raise source.error


class _Source:
    """The pieces up to the next `Retraction`. It holds back a failure, which is no filter's."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self.error: Exception | None = None
        self.is_retracted = False
        self._pieces = pieces
        self._next: str | None = None

    def waits(self) -> bool:
        self.is_retracted = False
        self._next = next(filter(None, iter(self._pull, None)), None)
        return self._next is not None

    def __iter__(self) -> Iterator[str]:
        while self._next is not None and not self.is_retracted:
            piece, self._next = self._next, ""
            yield piece
            self._next = self._pull()
            self.is_retracted = isinstance(self._next, Retraction)

    def _pull(self) -> str | None:
        try:
            return next(self._pieces, None)
        except Exception as error:
            self.error = error
            return None


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        *whole, rest = (rest + piece).split("\n")
        yield from (f"{line}\n" for line in whole)
    if rest:
        yield rest


def _filter(
    onyx: Onyx, plugin: str, call: Callable[..., Any], request: Request, lines: Iterator[str]
) -> Iterator[str]:
    try:
        given = call(onyx=onyx, request=request, lines=lines)
        for text in lines if given is None else [given] if isinstance(given, str) else given:
            if not isinstance(text, str):
                raise TypeError(f"it must yield strings, not {type(text).__name__}")
            yield text
    except (*STOPS, Refused):
        raise
    except (Exception, SystemExit) as error:
        raise Refused(failure(onyx, plugin, "filter_reply", error)) from error
