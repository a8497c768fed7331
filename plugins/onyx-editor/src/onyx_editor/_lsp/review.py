"""Pending changes, by file and by hunk."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

from onyx_chat import Change, Chat
from onyx_editor._lsp.protocol import ChangeDetail, ChangeSummary, Hunk, Settlement, Span, Status
from onyx_kernel import Excerpt, OnyxError


def version_of(change: Change) -> str:
    texts = (Excerpt.version_of(text or "") for text in (change.old, change.new))
    return Excerpt.version_of(" ".join([change.status, *texts]))


def summary(root: Path, change: Change) -> ChangeSummary:
    uri, version = (root / change.path).as_uri(), version_of(change)
    status = cast("Status", change.status)
    return ChangeSummary(change.path, uri, status, change.added, change.removed, version)


def detail(chat: Chat, path: str) -> ChangeDetail | None:
    if not (change := _of(chat, path)):
        return None
    return ChangeDetail(change.path, version_of(change), change.old, change.new, [*hunks(change)])


def settle(chat: Chat, asked: Settlement) -> None:
    pending, is_keep = chat.conversation.changes, asked.action == "keep"
    shown = _of(chat, asked.path) if asked.path else None
    if asked.path and not shown:
        raise OnyxError(f"{asked.path} has no pending change.")
    if shown and asked.version not in (None, version_of(shown)):
        raise OnyxError(f"{shown.path} has changed since it was shown. Look again.")
    if shown and asked.version:  # By hunk, so that it is checked again as it is settled.
        numbers = asked.hunks or range(1, len(shown.hunks) + 1)
        (pending.keep_hunks if is_keep else pending.discard_hunks)(shown, numbers)
    else:
        (pending.keep if is_keep else pending.discard)(*([shown.path] if shown else []))


def _of(chat: Chat, path: str) -> Change | None:
    found = chat.changes.list(path) if chat.is_enabled else []
    return next((change for change in found if change.path == chat.workspace.locate(path)), None)


def hunks(change: Change) -> Iterator[Hunk]:
    shift = 0
    for number, hunk in enumerate(change.hunks, 1):
        edits = []
        for edit in hunk:
            start = edit.start + shift
            edits.append(Span(edit.start, edit.end, start, start + len(edit.lines)))
            shift += len(edit.lines) - (edit.end - edit.start)
        first, last = edits[0], edits[-1]
        yield Hunk(first.old_start, last.old_end, first.new_start, last.new_end, number, edits)
