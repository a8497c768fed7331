"""Tool calls that a model wrote into its text, as small models and some servers do."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from onyx_chat._reasoning import without_reasoning
from onyx_kernel import Tool, ToolCall

MOST_CANDIDATES = 64
_START = re.compile(r'<function=([\w.:-]+)>|(?:^|(?<=<tool_call>))[ \t]*(?=\{\s{0,64}")', re.M)
_PARAMETER = re.compile(r"\s*<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_FUNCTION_END = re.compile(r"\s*</function>")
OPENERS = ("<tool_call>", "```json", "```tool_call", "```")
_CLOSER = re.compile(r"\s*(?:</tool_call>|```(?=\s|$))")


def written_calls(reply: str, tools: Sequence[Tool]) -> tuple[str, list[ToolCall]]:
    """The text that is left, and the calls. What names no offered tool stays text."""
    text = without_reasoning(reply)
    rest, calls, position = [], [], 0
    for start, end, call in _found(text, {tool.name: tool for tool in tools}):
        before = text[position:start].rstrip()
        opener = next((o for o in OPENERS if before.endswith(o)), "")
        closer = _CLOSER.match(text, end) if opener else None
        rest.append(before.removesuffix(opener))
        calls.append(call)
        position = closer.end() if closer else end
    return ("".join([*rest, text[position:]]).strip(), calls) if calls else (reply, [])


def _found(text: str, tools: dict[str, Tool]) -> Iterator[tuple[int, int, ToolCall]]:
    position = 0
    for _ in range(MOST_CANDIDATES):
        if not (start := _START.search(text, position)):
            return
        name, arguments, end = _tagged(text, start, tools) if start[1] else _json(text, start.end())
        position = max(end, start.end() + 1)
        offered = isinstance(name, str) and name in tools and isinstance(arguments, dict)
        if offered and not _in_a_file_block(text, start.start()):
            yield start.start(), end, ToolCall(name, arguments)


def _json(text: str, start: int) -> tuple[Any, Any, int]:
    with suppress(ValueError, RecursionError):
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        arguments = value.get("arguments", value.get("parameters"))
        if isinstance(arguments, str):
            arguments = json.loads(arguments)
        return value.get("name"), {} if value.keys() == {"name"} else arguments, end
    return None, None, start


def _tagged(text: str, start: re.Match[str], tools: dict[str, Tool]) -> tuple[Any, Any, int]:
    schema = tools[start[1]].parameters.get("properties", {}) if start[1] in tools else {}
    arguments, position = {}, start.end()
    while parameter := _PARAMETER.match(text, position):
        name, arguments[name], position = parameter[1], parameter[2], parameter.end()
        if schema.get(name, {}).get("type", "string") != "string":
            with suppress(ValueError, RecursionError):
                arguments[name] = json.loads(parameter[2])
    end = _FUNCTION_END.match(text, position)
    return (start[1], arguments, end.end()) if end else (None, None, position)


def _in_a_file_block(text: str, position: int) -> bool:
    """A call inside a block of other code is that code's content."""
    fences = re.findall(r"^[ \t]*(```.*)", text[:position], re.MULTILINE)
    return len(fences) % 2 == 1 and fences[-1].strip() not in OPENERS
