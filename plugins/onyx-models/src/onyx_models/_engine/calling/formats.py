"""Learns how a model spells a call, by having its template write one. Pure."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

Json = dict[str, Any]

BLOCK_END = "```\nEnd"
"""More than a fence, so that a block may hold fences of its own."""
_NAME = "probe_tool"
_ARGUMENTS = {"first_key": "first_value", "second_key": "second_value"}
_QUESTION = {"role": "user", "content": "probe_question"}
_ANSWER = {"role": "assistant", "content": "probe_answer"}
_CALL = {
    "type": "function",
    "id": "call00000",
    "function": {"name": _NAME, "arguments": _ARGUMENTS},
}
_SCHEMA = {"type": "object", "properties": {key: {"type": "string"} for key in _ARGUMENTS}}
_TOOL = {"type": "function", "function": {"name": _NAME, "description": "", "parameters": _SCHEMA}}
_TAG = re.compile(r"<[^<>\s=]+[>=]|\[[A-Z_]+\]")
_TAGGED = re.compile(
    r"(?P<head>.*)first_key(?P<after_key>.*)first_value(?P<after_value>\s*</\w+>)"
    r"(?P<before_key>.*)second_key(?P=after_key)second_value(?P=after_value)(?P<closing>.*)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Tags:
    """What surrounds each argument, where they are not one JSON object. Strings go unescaped."""

    before_key: str
    after_key: str
    after_value: str


@dataclass(frozen=True)
class CallFormat:
    """A call is `trigger`, `before_name`, the name, `after_name`, the arguments and `closing`."""

    trigger: str
    before_name: str
    after_name: str
    closing: str
    tags: Tags | None = None
    answer: str = ""
    """If set, a reply is one call, or else it begins with this."""
    block_key: str = ""
    """This argument follows the JSON as a code block: small models cannot escape code."""

    @property
    def only_at_start(self) -> bool:
        """Bare JSON is a call only when it is the whole reply."""
        return self.trigger.startswith("{")


def mentions_tools(render: Callable[[list[Json], list[Json]], str]) -> bool:
    return _NAME in render([_QUESTION], [_TOOL])


def learn_format(render: Callable[[list[Json], list[Json]], str]) -> CallFormat | None:
    """`None` if the arguments are neither JSON nor tagged, or nothing marks a call's start."""
    calling = {"role": "assistant", "content": "", "tool_calls": [_CALL]}
    plain, called = (
        render([_QUESTION, reply], [_TOOL]).partition(_QUESTION["content"])[2]
        for reply in (_ANSWER, calling)
    )
    opening, name, rest = called.partition(_NAME)
    ending = plain.partition(_ANSWER["content"])[2].strip()
    if ending not in rest and (tag := _TAG.match(ending)):
        ending = tag[0]
    trigger = _trigger(opening, plain)
    if not (name and trigger and ending and ending in rest):
        return None
    rest = rest.partition(ending)[0].rstrip()
    form = CallFormat(trigger, opening.partition(trigger)[2], "", "")
    for separators in ((", ", ": "), (",", ":")):
        head, arguments, closing = rest.partition(json.dumps(_ARGUMENTS, separators=separators))
        if arguments:
            return replace(form, after_name=head, closing=closing)
    if (found := _TAGGED.fullmatch(rest)) and found["head"].endswith(found["before_key"]):
        return replace(
            form,
            after_name=found["head"].removesuffix(found["before_key"]),
            closing=found["closing"],
            tags=Tags(found["before_key"], found["after_key"], found["after_value"]),
        )
    return None


def _trigger(opening: str, plain: str) -> str:
    tags = (tag for tag in _TAG.findall(opening) if tag not in plain and "think" not in tag.lower())
    return next(tags, '{"name":' if '{"name":' in opening else "")
