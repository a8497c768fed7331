"""A model's thinking aloud, which must reach no file, tool call or commit message."""

import re

_OPENING = re.compile(r"\s*<(think|thinking|reasoning)>", re.IGNORECASE)
# Some templates open the tag themselves, so the reply holds only its end, on a line of its own.
_LONE_END = re.compile(r"^</think>[ \t\r]*$", re.IGNORECASE | re.MULTILINE)


def without_reasoning(reply: str) -> str:
    """The answer alone. A tag that stands later, as in code about such tags, is left as it is."""
    if opening := _OPENING.match(reply):
        end = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(reply)
        return reply[end.end() :].lstrip("\r\n") if end else ""
    end = _LONE_END.search(reply)
    before = reply[: end.start()] if end else ""
    if end and "<think>" not in before.lower() and before.count("```") % 2 == 0:
        return reply[end.end() :].lstrip("\r\n")
    return reply
