"""The editor's text of project files, saved or not."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from onyx_editor._acp.editor import FILE_SECONDS, Editor
from onyx_kernel import OnyxError, Workspace, decode, plain


class Buffers:
    """The `Documents` of one session. The protocol cannot list open files, so each is asked for."""

    def __init__(self, editor: Editor, disk: Workspace) -> None:
        self._editor, self._disk = editor, disk
        self._texts: dict[Path, str | None] = {}
        self._unsaved: set[Path] = set()
        self._is_silent = False

    def held(self) -> Collection[Path]:
        """Those that differed from the disk when they were last asked for."""
        return list(self._unsaved)

    def prefetch(self, paths: Sequence[Path]) -> None:
        read = self._disk.reader()
        saved = {path: self._saved(path, read) for path in paths if path not in self._texts}
        self._texts |= {path: None for path, text in saved.items() if text is None}
        if asked := {path: text for path, text in saved.items() if text is not None}:
            with self._in_time(next(iter(asked))):
                answers = self._editor.read_all([*map(str, asked)])
            for path, answer in zip(asked, answers, strict=True):
                self._texts[path] = self._usable(path, answer, asked[path])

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
        self._unsaved.add(path)

    def forget(self, path: Path) -> None:
        self._texts.pop(path, None)
        self._unsaved.discard(path)

    def refresh(self) -> None:
        """Time has passed, in which the user or a command may have changed any file."""
        self._texts = {}

    def reset(self) -> None:
        """A new prompt gives an editor that was slow another chance."""
        self._texts, self._is_silent = {}, False

    def _fetch(self, path: Path) -> str | None:
        if (saved := self._saved(path)) is None:
            return None
        with self._in_time(path):
            return self._usable(path, self._editor.read(str(path)), saved)

    def _saved(self, path: Path, read: Callable[[str], str] | None = None) -> str | None:
        """The disk's text, or `None` for a file that the editor is not asked about."""
        self._unsaved.discard(path)
        if not self._editor.files.read_text_file:
            return None
        try:
            # `read` is twenty times as quick, but gives a notebook as its cells.
            if read and path.suffix.lower() != ".ipynb" and path.is_relative_to(self._disk.root):
                return read(path.relative_to(self._disk.root).as_posix())
            return decode(self._disk.read_bytes(path))
        except OnyxError:
            return None  # It is missing or no text; or in a worktree, where commands need the disk.

    def _usable(self, path: Path, text: str | None, saved: str) -> str | None:
        if text is None or text.count("\ufffd") > saved.count("\ufffd"):
            return None  # The editor has the encoding wrong, and would save the damage.
        text = decode(text.encode(errors="replace"), path.name)  # As if it had come from disk.
        if is_unsaved := plain(text) != plain(saved):
            self._unsaved.add(path)
        return text if is_unsaved or self._editor.files.write_text_file else None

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
