"""Tools, calls and results as plain turns, for a template that has no way to write them. Pure."""

import json

from onyx_models._engine.calling.formats import CallFormat, Json

OWN_FORMAT = CallFormat("Tool:", " ", " ", "", answer="Answer:")


def as_plain_turns(messages: list[Json], tools: list[Json]) -> list[Json]:
    plain = []
    for message in messages:
        role, text = message["role"], message["content"]
        if calls := message.get("tool_calls"):
            text = "\n".join(_spelled(**call["function"]) for call in calls)
        elif role == "assistant" and tools:
            text = f"Answer: {text}"
        if role == "tool":
            role, text = "user", f"Result of {message.get('name', 'the tool')}:\n{text}"
        plain.append({"role": role, "content": text})
    if tools:
        listed = "\n".join(json.dumps(tool["function"]) for tool in tools)
        offer = f"Tools:\n{listed}\nReply with Tool: NAME {{...}} or Answer: TEXT"
        plain.insert(int(plain[0]["role"] == "system"), {"role": "system", "content": offer})
    return plain


def _spelled(name: str, arguments: Json) -> str:
    return f"Tool: {name} {json.dumps(arguments, ensure_ascii=False)}"
