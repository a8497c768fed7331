"""The file tools, as the model is told of them. Every word costs a small model attention."""

from functools import partial

from onyx_agent._tools.arguments import strings
from onyx_agent._tools.editing import edit_file, write_file
from onyx_agent._tools.reading import list_dir, read_file
from onyx_agent._tools.searching import search
from onyx_kernel import Effect, Onyx, Tool

_TOOLS = (
    (read_file, Effect.READ, "Read a file.", strings("path", start="integer")),
    (list_dir, Effect.READ, "List a folder.", strings("path")),
    (search, Effect.READ, "Find text or code in the project.", strings("query")),
    (write_file, Effect.WRITE, "Create a file.", strings("path", "content")),
    (
        edit_file,
        Effect.WRITE,
        "Replace the text old with new in a file.",
        strings("path", "old", "new"),
    ),
)


def file_tools(onyx: Onyx) -> list[Tool]:
    return [
        Tool(run.__name__, description, partial(run, onyx), effect=effect, parameters=parameters)
        for run, effect, description, parameters in _TOOLS
    ]
