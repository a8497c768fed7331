"""The memory as the model meets it: two tools, and the index in each prompt."""

from functools import partial

from onyx_agent._memory.notes import Memory
from onyx_agent._tools.arguments import strings, text_argument
from onyx_kernel import Context, Effect, Onyx, Refused, Tool, ToolCall, Turn

FEATURE = "memory"
_PRIORITY = 70


def memory_tools(onyx: Onyx) -> list[Tool]:
    if not _is_allowed(onyx):
        return []
    return [
        Tool(
            "readMemory",
            "Read a saved note.",
            partial(_read, onyx),
            effect=Effect.READ,
            parameters=strings("filename"),
            quiet=True,
        ),
        Tool(
            "writeMemory",
            "Save a note for later sessions.",
            partial(_write, onyx),
            effect=Effect.WRITE,
            parameters=strings("filename", "type", "body"),
            quiet=True,
        ),
    ]


def memory_context(onyx: Onyx) -> list[Context]:
    if (index := Memory(onyx).index()) and _is_allowed(onyx):
        return [Context("Saved notes", index, priority=_PRIORITY, stable=True)]
    return []


def _read(onyx: Onyx, call: ToolCall, turn: Turn) -> str:
    return Memory(onyx).read(text_argument(call, "filename"))


def _write(onyx: Onyx, call: ToolCall, turn: Turn) -> str:
    [body] = onyx.redact([text_argument(call, "body")], turn)
    filename, kind = text_argument(call, "filename"), text_argument(call, "type", "note")
    return f"Saved {Memory(onyx).write(filename, kind, body)}."


def _is_allowed(onyx: Onyx) -> bool:
    try:
        onyx.require_feature(FEATURE)
    except Refused:
        return False
    return True
