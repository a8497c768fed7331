"""Turns that show a model the file tools in use. A very small one learns from nothing else."""

from onyx_models._engine.calling import schemas
from onyx_models._engine.calling.formats import Json

# The window keeps room for each tool as JSON. What the short list saves pays for the examples.
_TOOLS_THAT_PAY_FOR_ALL = 6
_SIZES = "WIDTH = 80\nHEIGHT = 24\nDEPTH = 8\n"
_AREA = "def area(w, h):\n    return w + h\n"
# Shown some lines of a file, a model should still read it before it writes.
_EXCERPT = f"geometry.py, lines 1-2:\n```\n{_AREA}```\n\n"


def examples_for(tools: list[Json]) -> list[list[Json]]:
    """A change ends at its call: shown a closing "Done", a model says that instead of working.

    The question stands in the middle, because whatever comes last is imitated too readily.
    """
    keys = {tool["name"]: schemas.required_keys(tool.get("parameters", {})) for tool in tools}
    if keys.get("read_file") != {"path"}:
        return []
    question = _reading("Which licence does NOTICE name?", "NOTICE", "Licence: MIT\n")
    question.append({"role": "assistant", "content": "It names MIT."})
    if keys.get("write_file") != {"path", "content"} or len(tools) < _TOOLS_THAT_PAY_FOR_ALL:
        return [question]
    return [
        _changing("Set HEIGHT to 30 in screen.py.", "screen.py", _SIZES, "24", "30"),
        question,
        _changing(
            f"{_EXCERPT}area in geometry.py should multiply.", "geometry.py", _AREA, "+", "*"
        ),
    ]


def _reading(request: str, path: str, text: str) -> list[Json]:
    asked, result = {"role": "user", "content": request}, {"role": "tool", "content": text}
    return [asked, _call("read_file", path=path), result]


def _changing(request: str, path: str, text: str, old: str, new: str) -> list[Json]:
    written = _call("write_file", path=path, content=text.replace(old, new))
    return [*_reading(request, path, text), written]


def _call(name: str, **arguments: str) -> Json:
    call = {"function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": "", "tool_calls": [call]}
