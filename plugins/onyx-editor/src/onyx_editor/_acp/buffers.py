"""The editor's text of project files, saved or not."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from onyx_editor._acp.editor import FILE_SECONDS, Editor
from onyx_kernel import OnyxError, Workspace

_UNDECODABLE = re.compile("[\udc80-\udcff]")


class Buffers:
    """The `Documents` of one prompt. The protocol cannot list open files, so each is asked for."""

    def __init__(self, editor: Editor, disk: Workspace) -> None:
        self._editor, self._disk = editor, disk
        self._texts: dict[Path, str | None] = {}
        self._is_silent = False

    def held(self) -> Collection[Path]:
        return [path for path, text in self._texts.items() if text is not None]

    def read(self, path: Path) -> str | None:
        if path not in self._texts:
            self._texts[path] = self._fetch(path)
        return self._texts[path]

    def write(self, path: Path, old: str, new: str) -> None:
        self.forget(path)
        if not self._editor.files.write_text_file:
            raise OnyxError(f"{path.name} has unsaved changes. Save it, and try again.")
        if self._fetch(path) != old:
            raise OnyxError(f"{path.name} has just changed in the editor. Try again.")
        with self._in_time(path):
            self._editor.write(str(path), new)

    def forget(self, path: Path) -> None:
        self._texts.pop(path, None)

    def refresh(self) -> None:
        """Time has passed, in which the user or a command may have changed any file."""
        self._texts = {}

    def _fetch(self, path: Path) -> str | None:
        if not self._editor.files.read_text_file:
            return None
        try:
            saved = self._disk.read(path)
        except OnyxError:
            return None  # It is missing or no text; or in a worktree, where commands need the disk.
        if _UNDECODABLE.search(saved):
            return None  # JSON cannot carry these bytes there and back.
        with self._in_time(path):
            text = self._editor.read(str(path))
        if text is None or (not self._editor.files.write_text_file and is_same(text, saved)):
            return None
        return text.removeprefix("\ufeff")

    @contextmanager
    def _in_time(self, path: Path) -> Iterator[None]:
        """One time-out is enough: a turn asks for many files."""
        late = OnyxError(f"The editor did not answer about {path.name} in {FILE_SECONDS} s.")
        if self._is_silent:
            raise late
        try:
            yield
        except TimeoutError:
            self._is_silent = True
            raise late from None


def is_same(one: str, other: str) -> bool:
    """But for what editors leave out of a buffer: carriage returns, and a byte-order mark."""
    return len({text.removeprefix("\ufeff").replace("\r\n", "\n") for text in (one, other)}) == 1
