"""What editors know of the user's saves. The command may be running in another process."""

import json
import os
from contextlib import suppress
from pathlib import Path

from onyx_chat._checkpoints import store
from onyx_kernel import Onyx, OnyxError, Workspace, Write, decode, plain

_OVERWRITTEN = -1
"""In place of the time of a save that was no longer on disk when it was reported."""
_LARGEST_MARK = 1 << 18  # That of a killed command stays, and must not grow for ever.


class Saves:
    """A service. It writes each save into the mark of every command that is running."""

    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._seen: dict[Path, tuple[int, ...]] = {}
        """The file's last two modification times at which its buffer changed."""
        self._clean: dict[Path, int] = {}
        """A hash of the buffer's text when it was last found to be the disk's."""

    def changed(self, file: Path) -> None:
        """An editor reports a reload as it does typing, so any change may have been one."""
        last = self._seen.get(file, ())[-1:]
        if (now := _modified(file)) not in last:
            self._seen[file] = (*last, now)

    def saved(self, file: Path, text: str) -> None:
        after, seen = _modified(file), self._seen.get(file, ())
        # The last keystrokes may be reported only after the file has been written.
        before = next((time for time in reversed(seen) if time != after), after)
        self._seen[file] = (after,)
        if marks := store.running_marks(self._onyx):
            on_disk = decode(self._onyx.workspace.read_bytes(file))
            is_there = on_disk.splitlines() == plain(text).splitlines() and _modified(file) == after
            line = json.dumps([str(file), before, after if is_there else _OVERWRITTEN]) + "\n"
            for mark in marks:
                with suppress(OSError), open(os.open(mark, os.O_WRONLY | os.O_APPEND), "ab") as out:
                    if out.tell() < _LARGEST_MARK:
                        out.write(line.encode())

    def typed(self, workspace: Workspace) -> dict[str, str]:
        """The buffers that the user has edited and not saved, for `has_text`."""
        view, found = workspace.at(workspace.root), {}
        if not (names := view.unsaved()):
            return {}
        in_editor, on_disk = view.reader(), self._onyx.workspace.at(view.root).reader()
        for name in names:
            with suppress(OnyxError):
                file, text = view.root / name, plain(in_editor(name))
                if os.path.exists(file) and text == plain(on_disk(name)):
                    self._clean[file] = hash(text)
                elif not self._is_outdated(file, text):
                    found[name] = text
        return found

    def _is_outdated(self, file: Path, text: str) -> bool:
        """A buffer also differs from the disk if only the disk has changed."""
        seen = self._seen.get(file)
        return self._clean.get(file) == hash(text) or bool(seen and seen[-1] != _modified(file))


def reported(mark: Path) -> dict[str, list[Write]]:
    """The saves so far, by absolute path. Each starts at the version that its buffer knew."""
    saves: dict[str, list[Write]] = {}
    with suppress(OSError, ValueError):  # The last line may be half written.
        for path, before, after in map(json.loads, mark.read_bytes().splitlines()):
            saves.setdefault(path, []).append(Write(before, after))
    return saves


def has_text(workspace: Workspace, name: str, text: str) -> bool:
    with suppress(OnyxError):
        return plain(workspace.as_text(name, workspace.read_bytes(name))) == text
    return False


def _modified(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0
