"""The editor's open files: the kernel's `Documents`."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from attrs import define, evolve, field, frozen
from lsprotocol import types
from pygls.uris import to_fs_path

from onyx_editor._diagnostics import Diagnostics, Problem
from onyx_editor._lsp.text import Text, changed_lines, is_garbled
from onyx_editor._lsp.wire import Client
from onyx_kernel import Buffer, Cancellation, OnyxError, Workspace

_SECONDS_TO_SHOW_AN_EDIT = 5
_MARK = "\ufeff"
_SEVERITIES = {None: "error", 1: "error", 2: "warning"}


@frozen
class Snapshot:
    """An open file at one moment. `name` is from the root, and `file` is the real path."""

    uri: str
    name: str
    file: Path
    text: Text
    version: int
    cursor: int = 0
    since: float = field(factory=time.monotonic)

    @property
    def buffer(self) -> Buffer:
        return Buffer(self.name, self.text.string, self.cursor)


@define
class _Awaited:
    file: Path
    lines: list[str]
    seen: threading.Event = field(factory=threading.Event)


class _Work(threading.local):
    cancellation = Cancellation()


class Buffers:
    """Only files of the project are held. The reading thread changes them, and any may read."""

    lists_all = True

    def __init__(self, client: Client, disk: Workspace, encoding: str) -> None:
        self._client, self._disk, self._encoding = client, disk, encoding
        self._open: dict[str, Snapshot] = {}
        self._stands_for_file: dict[str, tuple[Text, bool]] = {}
        """By URI, whether that very text is served in place of the disk's."""
        self._awaited: _Awaited | None = None
        self._writing = threading.Lock()
        self.work = _Work()
        """Each thread's own `cancellation` ends its wait for the editor to take an edit."""
        self.diagnostics = Diagnostics()

    def get(self, uri: str) -> Snapshot | None:
        return self._open.get(uri)

    def open(self, item: types.TextDocumentItem) -> Snapshot | None:
        if not (path := path_of(item.uri)) or not (name := name_in(self._disk.root, item.uri)):
            return None
        file = Path(os.path.realpath(path))
        return self._put(
            Snapshot(item.uri, name, file, Text(item.text, self._encoding), item.version)
        )

    def change(self, params: types.DidChangeTextDocumentParams) -> Snapshot | None:
        if not (before := self.get(params.text_document.uri)):
            return None
        text, cursor, awaited, is_seen = before.text, before.cursor, self._awaited, False
        for change in params.content_changes:  # Keys that follow an edit may come along with it.
            text, cursor = text.edited(getattr(change, "range", None), change.text)
            if awaited and awaited.file == before.file:
                is_seen |= text.string.splitlines() == awaited.lines
        version = params.text_document.version
        after = evolve(before, text=text, cursor=cursor, version=version, since=time.monotonic())
        self._put(after)
        if awaited and is_seen:
            awaited.seen.set()
        return after

    def move(self, before: Snapshot, cursor: int) -> Snapshot:
        after = self._open[before.uri] = evolve(before, cursor=cursor, since=time.monotonic())
        return after

    def saved(self, uri: str) -> None:
        if snapshot := self.get(uri):
            self._put(snapshot)

    def close(self, uri: str) -> Snapshot | None:
        self._stands_for_file.pop(uri, None)
        return self._open.pop(uri, None)

    def diagnose(self, params: types.PublishDiagnosticsParams) -> None:
        if snapshot := self.get(params.uri):
            problems = [
                Problem(found.range.start.line + 1, severity, str(found.message))
                for found in params.diagnostics
                if (severity := _SEVERITIES.get(found.severity))
            ]
            self.diagnostics.publish(snapshot.name, problems)

    def held(self) -> list[Path]:
        return [snapshot.file for snapshot in list(self._open.values())]

    def read(self, path: Path) -> str | None:
        return snapshot.text.string.removeprefix(_MARK) if (snapshot := self._of(path)) else None

    def write(self, path: Path, old: str, new: str) -> None:
        with self._writing:
            if (snapshot := self._of(path)) and snapshot.text.string.startswith(_MARK):
                old, new = _MARK + old, _MARK + new
            if not snapshot or snapshot.text.string != old:
                raise OnyxError(f"{path.name} has just changed in the editor. Try again.")
            if not self._client.can("workspace", "apply_edit"):
                raise OnyxError(
                    f"This editor takes no edits. Close {snapshot.name}, and try again."
                )
            self.diagnostics.expect(snapshot.name)
            self._awaited = awaited = _Awaited(path, new.splitlines())
            try:
                self._apply(snapshot, *changed_lines(old, new))
                # Neovim says yes even to an edit that it has dropped as out of date.
                is_seen = old.splitlines() == awaited.lines
                if not (is_seen or awaited.seen.wait(_SECONDS_TO_SHOW_AN_EDIT)):
                    raise OnyxError(f"The editor has not shown the edit to {snapshot.name}.")
            finally:
                self._awaited = None

    def forget(self, path: Path) -> None:
        for snapshot in self._all_of(path):
            self._stands_for_file[snapshot.uri] = snapshot.text, False

    def edit(self, snapshot: Snapshot, start: int, end: int, new: str) -> types.WorkspaceEdit:
        edit = types.TextEdit(snapshot.text.range(start, end), new)
        # Neovim takes versioned edits without saying so.
        is_versioned = self._client.can("workspace", "workspace_edit", "document_changes")
        if not (is_versioned or self._client.name == "Neovim"):
            return types.WorkspaceEdit(changes={snapshot.uri: [edit]})
        # With a version, the editor refuses an edit that a keystroke has overtaken.
        document = types.OptionalVersionedTextDocumentIdentifier(snapshot.uri, snapshot.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, [edit])])

    def _apply(self, snapshot: Snapshot, start: int, end: int, new: str) -> None:
        params = types.ApplyWorkspaceEditParams(self.edit(snapshot, start, end, new), "Onyx")
        # An editor applies even a cancelled edit, and a Keep must know what it has written.
        answer = self._client.ask(
            types.WORKSPACE_APPLY_EDIT, params, self.work.cancellation, _SECONDS_TO_SHOW_AN_EDIT
        )
        if not getattr(answer, "applied", False):
            reason = getattr(answer, "failureReason", None) or "it gave no reason"
            raise OnyxError(f"The editor refused the edit to {snapshot.name}: {reason}.")

    def _put(self, snapshot: Snapshot) -> Snapshot:
        self._open[snapshot.uri] = snapshot
        self._stands_for_file.pop(snapshot.uri, None)
        return snapshot

    def _of(self, path: Path) -> Snapshot | None:
        return next(filter(self._is_served, self._all_of(path)), None)

    def _all_of(self, path: Path) -> list[Snapshot]:
        return [snapshot for snapshot in list(self._open.values()) if snapshot.file == path]

    def _is_served(self, snapshot: Snapshot) -> bool:
        """The answer holds until the buffer changes, since an editor is slow to see the disk."""
        text, is_served = self._stands_for_file.get(snapshot.uri, (None, True))
        if text is not snapshot.text:
            is_served = True
            with suppress(OnyxError):  # It has never been saved.
                is_served = not is_garbled(
                    snapshot.text.string, self._disk.read_bytes(snapshot.file)
                )
            self._stands_for_file[snapshot.uri] = snapshot.text, is_served
        return is_served


def name_in(root: Path, uri: str) -> str | None:
    """Links above the root are resolved, but none below: a link's own name may be hidden."""
    if path := path_of(uri):
        for folder in reversed(path.parents):
            if (real := Path(os.path.realpath(folder))).is_relative_to(root):
                return (real / path.relative_to(folder)).relative_to(root).as_posix()
    return None


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri)
    return Path(path) if path and "\0" not in path else None
