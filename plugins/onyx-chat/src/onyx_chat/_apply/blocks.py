"""The fenced code blocks of a reply."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from attrs import frozen

from onyx_chat._reasoning import without_reasoning
from onyx_kernel import OnyxError

if TYPE_CHECKING:
    from markdown_it.rules_block import StateBlock

MOST_LINES = 100_000
_DOCUMENT = re.compile(r"\b(markdown|mdx?|rst|txt)\b", re.IGNORECASE)


@frozen
class Block:
    text: str
    info: str = ""
    """What follows the opening fence."""
    lead: str = ""
    """The line above, unless it is another block's fence."""
    closed: bool = True


def code_blocks(reply: str) -> list[Block]:
    """The blocks of the answer, without those in the model's reasoning."""
    if "```" not in reply and "~~~" not in reply:
        return []
    if reply.count("\n") > MOST_LINES or reply.count("\r") > MOST_LINES:
        raise OnyxError(f"Nothing was staged: the reply is over the limit of {MOST_LINES:,} lines.")
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(["fence", "list", "blockquote"]).disable("inline")
    parser.block.ruler.at("fence", _fence, {"alt": ["paragraph", "blockquote", "list"]})
    tokens = parser.parse(without_reasoning(reply.removeprefix("\ufeff")))
    return [token.meta["block"] for token in tokens if token.type == "fence"]


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """CommonMark's rule, but for where a block ends: models nest fences of the same length."""
    from markdown_it.rules_block import fence

    if not (opens := fence(state, start, end, True)) or silent:
        return opens
    above = (_line(state, number) for number in reversed(range(max(start - 3, 0), start)))
    lead = next(filter(None, above), "")
    lead = "" if lead.lstrip("> ").startswith(("```", "~~~")) else lead
    opening = _line(state, start)
    info = opening.lstrip(opening[0])
    marker = opening[: len(opening) - len(info)]
    close = _closing_line(state, start, end, marker, bool(_DOCUMENT.search(info or lead)))
    text = state.getLines(start + 1, close, state.sCount[start], True)
    state.push("fence", "code", 0).meta["block"] = Block(text, info.strip(), lead, close < end)
    state.line = min(close + 1, end)
    return True


def _closing_line(state: StateBlock, start: int, end: int, marker: str, is_document: bool) -> int:
    def fences(after: int) -> Iterator[tuple[int, str]]:
        for number in range(after + 1, end):
            line = _line(state, number)
            if line.startswith(marker) and state.sCount[number] - state.sCount[start] < 4:
                info = line.lstrip(marker[0])
                if marker[0] not in info:
                    yield number, info

    def opens_example(number: int) -> bool:
        """A bare fence does if code follows at once, then a bare fence, and then one more."""
        following = list(islice(fences(number), 2))
        if len(following) < 2 or following[0][1] or state.isEmpty(number + 1):
            return False
        return not state.getLines(number + 1, following[0][0], 0, False).rstrip().endswith(":")

    nested, quotes, counted = False, 0, start
    for number, info in fences(start):
        quotes += state.getLines(counted, number, 0, False).count('"""')
        counted = number
        if nested:
            nested = bool(info)
        elif info or ((is_document or quotes % 2) and opens_example(number)):
            nested = True
        else:
            return number
    return end


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()
