"""`todo`: the model's list of steps. Each call holds the whole list, so only the last is kept."""

import re

from onyx_agent._tools.arguments import Parameter, schema
from onyx_chat.events import Todo, Todos, emit
from onyx_kernel import Effect, OnyxError, Tool, ToolCall, Turn

_MOST_ITEMS = 50
_LONGEST_ITEM = 300
_ITEM = re.compile(r"\s*(?:[-*] +|\d+[.)] +)?(?:\[(.?)\])?\s*(.*)", re.DOTALL)


def todos_of(call: ToolCall) -> Todos:
    items = call.arguments.get("items")
    if isinstance(items, str):
        items = items.splitlines()
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise OnyxError("It needs the argument `items`, a list of strings.")
    if len(items) > _MOST_ITEMS or any(len(item) > _LONGEST_ITEM for item in items):
        raise OnyxError(f"Give at most {_MOST_ITEMS} steps, of {_LONGEST_ITEM} characters each.")
    return Todos(tuple(todo for todo in map(_parsed, items) if todo.text))


def _write(call: ToolCall, turn: Turn) -> str:
    emit(turn.host, todos := todos_of(call))
    # Whole, since this result is what outlasts compaction.
    return f"To do:\n{todos}" if todos.items else "The to-do list is empty."


def _parsed(item: str) -> Todo:
    mark, text = match.groups() if (match := _ITEM.fullmatch(item)) else (None, item)
    text = " ".join(text.split())
    if mark in ("x", "X", "✓"):
        return Todo(text, "completed")
    return Todo(text, "in_progress" if (mark or "").strip() else "pending")


TODO_TOOL = Tool(
    "todo",
    "Keep a to-do list for a task of several steps.",
    _write,
    effect=Effect.READ,
    parameters=schema(
        Parameter("items", "Every step. Start done ones with [x], the current with [>].", "array")
    ),
    pinned=True,
)
