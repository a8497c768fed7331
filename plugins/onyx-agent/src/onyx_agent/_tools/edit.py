"""`write_file`, `edit_file`, `move_file` and `delete_file`: each ends in chat's edit pipeline."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from onyx_agent._permissions.tools import EditTool
from onyx_agent._tools.arguments import Parameter, flag_argument, schema, text_argument
from onyx_agent._tools.checks import checked
from onyx_agent._tools.pending import pending_view
from onyx_agent._tools.setbacks import Setbacks
from onyx_chat import Change, Revision, Route, submit
from onyx_kernel import Effect, Excerpt, Onyx, OnyxError, Refused, Tool, ToolCall, ToolOutput, Turn

_Revise = Callable[[Onyx, ToolCall, Turn], list[Revision]]
_PATH = Parameter("path", "The file, from the project's root.")


def edit_tools(onyx: Onyx) -> list[Tool]:
    """Every word here costs a small model attention."""

    def tool(name: str, about: str, revise: _Revise, *parameters: Parameter) -> Tool:
        paths = tuple(p.name for p in parameters if p.name in ("path", "source", "destination"))
        return EditTool(
            name,
            about,
            partial(_run, onyx, revise, paths),
            effect=Effect.WRITE,
            parameters=schema(*parameters),
            writes=paths,
            preview=partial(_preview, onyx, revise),
            missing=partial(_missing, onyx, revise, paths[0]),
            logs_writes=True,  # The edit pipeline records its own, and checks are commands.
        )

    return [
        tool(
            "write_file",
            "Create a file.",
            _write,
            _PATH,
            Parameter("content", "All of its text."),
        ),
        tool(
            "edit_file",
            "Replace the text old with new in a file.",
            _edit,
            _PATH,
            Parameter("old", "Text copied from the file, enough to match one place."),
            Parameter("new", "The text to put in its place."),
            Parameter("all", "True to replace every match.", "boolean", required=False),
        ),
        tool(
            "move_file",
            "Move or rename a file.",
            _move,
            Parameter("source", "The file's path now."),
            Parameter("destination", "Its new path, with the file's name."),
        ),
        tool("delete_file", "Delete a file.", _delete, _PATH),
    ]


def _write(onyx: Onyx, call: ToolCall, turn: Turn) -> list[Revision]:
    path, content = text_argument(call, "path"), text_argument(call, "content")
    return [Revision.of_file(onyx, turn, path, content)]


def _edit(onyx: Onyx, call: ToolCall, turn: Turn) -> list[Revision]:
    path, old, new = (text_argument(call, name) for name in ("path", "old", "new"))
    return [Revision.of_span(onyx, turn, path, old, new, all=flag_argument(call, "all"))]


def _move(onyx: Onyx, call: ToolCall, turn: Turn) -> list[Revision]:
    source, destination = text_argument(call, "source"), text_argument(call, "destination")
    return Revision.of_move(onyx, turn, source, destination)


def _delete(onyx: Onyx, call: ToolCall, turn: Turn) -> list[Revision]:
    return [Revision.of_deletion(onyx, turn, text_argument(call, "path"))]


def _missing(onyx: Onyx, revise: _Revise, argument: str, call: ToolCall, turn: Turn) -> str | None:
    """An edit that replaces nothing is a way to create a file."""
    with suppress(OnyxError):
        if revise is _write or (revise is _edit and not text_argument(call, "old").strip()):
            return None
        path, view = text_argument(call, argument), pending_view(onyx, turn)
        if not (view.is_file(path) or view.is_file(path.replace("\\", "/"))):
            return path
    return None


def _preview(onyx: Onyx, revise: _Revise, call: ToolCall, turn: Turn) -> str:
    try:
        first, *others = revise(onyx, call, turn)
    except OnyxError as error:
        return f"{call.name} would fail: {error}"
    if others:
        return f"Move {first.source} to {first.path}"
    return Change.between(first.path, first.old, first.new).diff()


def _run(
    onyx: Onyx, revise: _Revise, paths: tuple[str, ...], call: ToolCall, turn: Turn
) -> ToolOutput:
    given = [text_argument(call, name) for name in paths]
    failures, attempt = onyx.get(Setbacks).of(turn).failed_edits, _attempt(onyx, call, turn, given)
    if attempt in failures:
        raise OnyxError("This edit has failed, and would fail the same way. Try something else.")
    try:
        revisions = revise(onyx, call, turn)
        # The tool door judged the paths as they were spelt.
        as_judged = {each.path for each in revisions} == set(map(turn.workspace.locate, given))
        edits = submit(onyx, turn, revisions, Route.APPROVED_TOOL if as_judged else Route.TOOL)
        if (first := edits[0]).old == first.new:
            raise OnyxError(first.report)
    except Refused:
        raise
    except OnyxError:
        failures.add(attempt)
        raise
    if first.change and first.change.status == "conflict":
        raise OnyxError(first.report)
    lines = [edit.report for edit in edits]
    if first.new is not None and not revisions[0].source:
        lines += checked(onyx, turn, call, first)
    return ToolOutput("\n".join(lines), tuple(Excerpt(edit.path) for edit in edits))


def _attempt(onyx: Onyx, call: ToolCall, turn: Turn, paths: list[str]) -> int:
    """Once the files have changed, or the model has read more of them, the same call may work."""
    view = pending_view(onyx, turn)
    state: list[object] = [*sorted((key, str(value)) for key, value in call.arguments.items())]
    for path in paths:
        with suppress(OnyxError):
            name = view.locate(path.replace("\\", "/"))
            if call.name == "write_file":
                read = (e for e in turn.seen if e.path == name and (e.whole or e.lines))
                state.append(frozenset(read))
            state.append(view.read(name))
    return hash((call.name, *state))
