"""Keeps tool calls that are written as text out of the reply that the user watches."""

import re
from collections.abc import Iterable, Iterator, Sequence

from onyx_chat._conversation.written_calls import OPENERS, written_calls
from onyx_kernel import Tool

_CANDIDATE = re.compile(r"<|^[ \t]*[`{]|^[ \t]+\Z", re.MULTILINE)
_LONGEST_OPENING = 400


def without_written_calls(pieces: Iterable[str], tools: Sequence[Tool]) -> Iterator[str]:
    """Text flows until it looks like a call. What follows that waits for the reply's end."""
    starts = ['{"arguments":', '{"parameters":']
    starts += [form % tool.name for tool in tools for form in ('{"name":"%s"', "<function=%s>")]
    openings = [opener + start for opener in ("", *OPENERS) for start in starts]
    text, shown = "", 0
    for piece in pieces:
        text += piece
        end = _first_opening(text, shown, openings) if tools else len(text)
        if end > shown:
            yield text[shown:end]
            shown = end
    if held := text[shown:]:
        yield written_calls(held, tools)[0] if written_calls(text, tools)[1] else held


def _first_opening(text: str, start: int, openings: list[str]) -> int:
    """Where a call begins, or may once more text has come. Otherwise the end."""
    for candidate in _CANDIDATE.finditer(text, start):
        ahead = text[candidate.start() : candidate.start() + _LONGEST_OPENING]
        compact = "".join(ahead.split())
        if any(compact.startswith(opening) or opening.startswith(compact) for opening in openings):
            return candidate.start()
    return len(text)
