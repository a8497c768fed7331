"""The formats in which models write reasoning and tool calls.

`Reply` reads them all, for every backend. A plugin adds one with `register_reply_formats`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from onyx_kernel._offers import gather
from onyx_kernel.replies._arguments import read_call
from onyx_kernel.replies._formats import BUILT_IN, CallFormat, ReasoningFormat
from onyx_kernel.replies._parser import Parser as _Parser

if TYPE_CHECKING:
    from collections.abc import Sequence

    from onyx_kernel._onyx import Onyx
    from onyx_kernel._tool import Tool, ToolCall

__all__ = [
    "CallFormat",
    "ReasoningFormat",
    "calls_in",
    "read_call",
    "reply_formats",
    "without_reasoning",
]


def reply_formats(onyx: Onyx | None = None) -> list[CallFormat | ReasoningFormat]:
    """Those that the plugins of `onyx` add, and then the built-in ones."""
    answers = gather(onyx, "register_reply_formats", object) if onyx else []
    return [*(a for a in answers if isinstance(a, CallFormat | ReasoningFormat)), *BUILT_IN]


def without_reasoning(reply: str, onyx: Onyx | None = None) -> str:
    """The answer alone, of a reply that was stored or piped in. A tag in its code stays."""
    return _parsed(reply, (), onyx).answer


def calls_in(reply: str, tools: Sequence[Tool], onyx: Onyx | None = None) -> list[ToolCall]:
    """The calls that a `Reply` would find in this text."""
    return _parsed(reply, tools, onyx).all_calls()


def _parsed(reply: str, tools: Sequence[Tool], onyx: Onyx | None) -> _Parser:
    parser = _Parser(reply_formats(onyx), tools)
    parser.feed(reply)
    parser.end()
    return parser
