"""`write_file` and `edit_file`: each writes to disk, or stages the change for a Keep."""

from collections.abc import Callable
from functools import partial

from onyx_agent._modes.mode import Mode, mode_of
from onyx_agent._tools.arguments import text_argument
from onyx_agent._tools.checks import checked
from onyx_agent._tools.pending import pending_changes, pending_view
from onyx_agent._tools.protected import is_protected_by_any_name
from onyx_agent._tools.review import reason_to_wait
from onyx_agent._tools.setbacks import Setbacks
from onyx_chat import Revision
from onyx_kernel import Onyx, OnyxError, Refused, ToolCall, Turn


def write_file(onyx: Onyx, call: ToolCall, turn: Turn) -> str:
    path, content = text_argument(call, "path"), text_argument(call, "content")
    return _attempt(onyx, call, turn, partial(Revision.of_file, onyx, turn, path, content))


def edit_file(onyx: Onyx, call: ToolCall, turn: Turn) -> str:
    path, old, new = (text_argument(call, name) for name in ("path", "old", "new"))
    return _attempt(onyx, call, turn, partial(Revision.of_span, onyx, turn, path, old, new))


def _attempt(onyx: Onyx, call: ToolCall, turn: Turn, revise: Callable[[], Revision]) -> str:
    if (mode := mode_of(onyx, turn)) is Mode.PLAN:
        raise Refused("Plan mode changes nothing.")
    view, failures = pending_view(onyx, turn), onyx.get(Setbacks).of(turn).failed_edits
    name = view.locate(text_argument(call, "path"))
    # The file is part of the attempt: once it has changed, the same edit may apply.
    others = sorted((key, str(value)) for key, value in call.arguments.items() if key != "path")
    attempt = hash((call.name, name, *others, view.is_file(name) and view.read(name)))
    if attempt in failures:
        raise OnyxError("This edit has failed, and would fail the same way. Try something else.")
    try:
        revision = revise()
        if revision.new == revision.old:
            raise OnyxError(f"That would not change {name}.")
    except Refused:
        raise
    except OnyxError:
        failures.add(attempt)
        raise
    return "\n".join([_save(onyx, turn, mode, revision), *checked(onyx, turn, call, revision)])


def _save(onyx: Onyx, turn: Turn, mode: Mode, revision: Revision) -> str:
    pending, path = pending_changes(onyx, turn.workspace), revision.path
    reason = reason_to_wait(
        mode,
        revision,
        is_protected=is_protected_by_any_name(turn.workspace.root, path),
        is_pending=bool(pending.list(path)),
    )
    if not reason:
        turn.workspace.write(path, revision.new)
        return f"{'Created' if revision.old is None else 'Changed'} {path}."
    change = pending.stage(path, revision.new, base=revision.old)
    if change.old == change.new:
        return f"{path} is now as it is on disk, and nothing waits for review."
    turn.host.notify(f"Staged {path} ({change.status}). {reason}")
    return f"Changed {path}. The user will review it."
