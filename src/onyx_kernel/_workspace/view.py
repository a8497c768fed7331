"""The only way to read, list or write project files."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Self

from attrs import evolve, field, frozen

from onyx_kernel._errors import OnyxError, Refused
from onyx_kernel._storage import DRAFT, clear_drafts, replace_file
from onyx_kernel._text import decode, encode
from onyx_kernel._workspace.git_files import main_checkout
from onyx_kernel._workspace.notebook import as_cells, is_notebook, with_cells
from onyx_kernel._workspace.patterns import GitIgnores, Hiding, PatternFiles, Policy, matcher
from onyx_kernel._workspace.project import Trust, is_project

if TYPE_CHECKING:
    from onyx_kernel.contracts import Documents

MAX_FILE_BYTES = 8 * 1024 * 1024
_MAX_NOTEBOOK_BYTES = 64 * 1024 * 1024
_MARKS = (".git", ".onyx", ".onyxnoai")
_LONGEST_PATH = 4096
_DEEPEST_PATH = 128
_COARSEST_CLOCK_TICK = 2.0
_FILES_PER_READER = 500
_FILES_PER_PREFETCH = 100


@frozen
class Workspace:
    """A project's files. Paths are relative to `root`, or absolute and inside it.

    A hidden file raises `Refused`. Text is decoded from any common encoding, keeps its line ends,
    and is written back in the same encoding. A notebook reads as its cells, each under a `# %%`
    line.
    """

    root: Path
    trust: Trust
    _project: Path
    _check_open: Callable[[], None]
    _policy: Policy
    _overlay: Mapping[str, str | None] = field(factory=dict)
    _documents: "Documents | None" = None
    _on_read: Callable[[str, str], object] | None = None

    @property
    def is_project(self) -> bool:
        """False in the home folder and the like. There, read only what the user names."""
        return is_project(self._project)

    def at(self, root: Path) -> Self:
        """The same project, with its trust and rules, in another folder such as a worktree."""
        return evolve(self, root=root.resolve(), overlay={})

    def overlaid(self, texts: Mapping[str, str | None]) -> Self:
        """A view that reads `texts` in place of the disk. `None` stands for a deleted file."""
        visible = {self.locate(path): texts[path] for path in texts if self.is_visible(path)}
        return evolve(self, overlay={**self._overlay, **visible})

    def through(self, documents: "Documents") -> Self:
        """A view that reads and writes an editor's buffer, for a file that has one."""
        return evolve(self, documents=documents)

    def watched(self, on_read: Callable[[str, str], object]) -> Self:
        """A view whose `read` also gives each path and text to `on_read`."""
        return evolve(self, on_read=on_read)

    def locate(self, path: str | Path) -> str:
        """The real path from the root, with `/`. Raises `Refused` if it is hidden or outside."""
        self._check_open()
        return self._locate(path, self._hiding())

    def is_visible(self, path: str | Path) -> bool:
        """Whether a model may see this file, by every rule and every plugin's `hide_paths`."""
        self._check_open()
        return self._is_visible(path, self._hiding())

    def hider(self, *, secrets: bool = True) -> Callable[[str, bool], bool]:
        """A fast `(path, is_folder)` test for hidden names, for a directory walk of your own.

        With `secrets=False`, it ignores the built-in patterns for secret files.
        """
        self._check_open()
        hiding = self._hiding(secrets)
        return lambda name, is_folder: bool(hiding.reason(name, is_folder))

    def neighbours(self) -> list[Self]:
        """Views of the outermost project around this one, and of its main checkout, if any."""
        above = reversed(self._project.parents)
        marked = (up for up in above if any(os.path.lexists(up / name) for name in _MARKS))
        found = [next(filter(is_project, marked), None), main_checkout(self._project)]
        return [evolve(self, root=folder, project=folder, overlay={}) for folder in found if folder]

    def ignorer(self) -> Callable[[str, bool], bool]:
        """Like `hider`: whether git's ignore files list the path itself, whatever its folders."""
        ignores = GitIgnores(self.root)
        return lambda name, is_folder: next(ignores.answers(name, is_folder), False)

    def is_ignored(self, path: str | Path) -> bool:
        """Whether one of git's ignore files lists it, or a folder that it is in."""
        return self._is_ignored(self.locate(path), self.ignorer())

    def is_read_only(self, path: str | Path) -> bool:
        """Whether the file is read-only. `write` may still succeed, so ask the user first."""
        file = self.root / self.locate(path)
        return os.path.isfile(file) and not (
            file.stat().st_mode & 0o222 and os.access(file, os.W_OK)
        )

    def is_file(self, path: str | Path) -> bool:
        """Whether it exists as a file, on disk or as an unsaved buffer."""
        return self._is_file(self.locate(path))

    def read(self, path: str | Path) -> str:
        """The file's text, from an unsaved buffer if there is one. The limit is 8 MB."""
        text = self._read(name := self.locate(path))
        if self._on_read:
            self._on_read(name, text)
        return text

    def read_bytes(self, path: str | Path) -> bytes:
        """The exact bytes on disk."""
        return self._bytes(self.locate(path))

    def as_text(self, path: str | Path, data: bytes) -> str:
        """What `read` would give if the file held `data`."""
        return _shown(str(path), decode(data, str(path)))

    def texts(
        self,
        is_wanted: Callable[[str], bool] | None = None,
        ruled_out: Callable[[], Mapping[str, str]] = dict,
    ) -> Iterator[tuple[str, str]]:
        """Each of `files` with its text, which is empty if `read` would fail. It reads quickly.

        `ruled_out` gives files with their stamps, as `TextIndex.without` does. The text of one that
        is unchanged and has no buffer may be left empty. It is not called in a small project.
        """
        count, read, files = 0, self.reader(), self._screened(is_wanted, ruled_out)
        if self._documents is not None and not getattr(self._documents, "lists_all", False):
            files = self._with_unlisted_buffers(files)
        for name, is_ruled_out in files:
            text = ""
            if not is_ruled_out:
                with suppress(OnyxError):
                    text = read(name)
                if (count := count + 1) % _FILES_PER_READER == 0:
                    read = self.reader()
            yield name, text

    def reader(self) -> Callable[[str], str]:
        """A fast `read` for many files. It loads the rules once, so do not keep it for long.

        Unlike `read`, it adds no excerpts to a plugin's context or tool result.
        """
        self._check_open()
        hiding = self._hiding()
        is_real = lru_cache(1)(lambda folder: os.path.realpath(folder) == folder)

        def read(name: str) -> str:
            folder, _, last = (file := f"{self.root}/{name}").rpartition("/")
            is_odd = (
                not (last.strip(".") and name.isprintable()) or name.count("/") >= _DEEPEST_PATH
            )
            if is_odd or not is_real(folder) or os.path.islink(file) or hiding.reason(name, False):
                name = self._locate(name, hiding)
            return self._read(name)

        return read

    def check_write(self, path: str | Path, text: str) -> str:
        """Raise what `write` would for this text. Returns it as `read` would then give it."""
        name = self.locate(path)
        stored, data = self._stored(name, text, held := self._held(name))
        return self.as_text(name, data) if held is None else _shown(name, stored)

    def write(self, path: str | Path, text: str) -> None:
        """Write a file at once, with no review. Folders are created as needed.

        If the file is open in the editor, its buffer is changed instead. For a model's edit, use
        `onyx_chat.propose_edit`.
        """
        name = self.locate(path)
        self._write(name, text, self._held(name))

    def rewrite(self, path: str | Path, old: str | None, new: str) -> None:
        """Like `write`, but raises if the editor's buffer no longer holds `old`."""
        name = self.locate(path)
        if (held := self._held(name)) is not None and _shown(name, held) != old:
            raise OnyxError(f"{name} has just changed in the editor. Try again.")
        self._write(name, new, held)

    def write_bytes(self, path: str | Path, data: bytes) -> None:
        """Write to the disk, whatever an editor holds."""
        replace_file(self.root / self.locate(path), data, private=False)

    def delete(self, path: str | Path) -> None:
        """Remove a file. Of a link, only the link goes."""
        self.locate(path)
        file = self.root / self.locate(Path(path).parent) / Path(path).name
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            raise OnyxError(f"Could not delete {path}: {error.strerror}.") from error
        if self._documents:
            self._documents.forget(file)

    def files(
        self,
        folder: str | Path = ".",
        *,
        ignore_file: str | None = None,
        ignored: bool = False,
        depth: int = _DEEPEST_PATH,
    ) -> Iterator[str]:
        """The visible files that git does not ignore, or with `ignored` all, shallowest first.

        `ignore_file` names further pattern files, which outrank git's. A `depth` of 1 lists only
        the folder's own files. Links to folders are not followed.
        """
        top = PurePosixPath(self.locate(folder))
        walk = self._walk(top, ignore_file, by_git=not ignored, depth=depth)
        on_disk = (name for name, _, is_folder in walk if not is_folder)
        yield from (name for name in on_disk if name not in self._overlay)
        for name, text in sorted(self._overlay.items()):
            if text is not None and top in PurePosixPath(name).parents[:depth]:
                yield name

    def stamps(self, exclude: Sequence[str] = ()) -> Iterator[tuple[str, int, str]]:
        """The path, size and stamp of each of `files`, less what the gitignore lines exclude.

        A stamp changes whenever the text does. It is empty if that cannot be promised: for text
        that is overlaid, in an editor or only just written. Folders are listed too, ending in `/`.
        """
        self._check_open()
        held = set(map(str, self._documents.held())) if self._documents else set()
        for name, entry, is_folder in self._walk(PurePosixPath(), None, exclude):
            if is_folder:
                yield f"{name}/", 0, ""
            elif name not in self._overlay:
                with suppress(OSError):
                    status = entry.stat()
                    yield name, status.st_size, "" if entry.path in held else _stamp(status)
        for name, text in sorted(self._overlay.items()):
            if text is not None and not _is_excluded(name, exclude):
                yield name, len(text), ""

    def unsaved(self, exclude: Sequence[str] = ()) -> list[str]:
        """The files that this view overlays or deletes, and those of `files` open in an editor.

        `exclude` is as for `stamps`.
        """
        names = {*self._overlay}
        if held := self._documents.held() if self._documents else ():
            self._check_open()
            hiding, ignores = self._hiding(), self.ignorer()
            visible = (self._locate(f, hiding) for f in held if self._is_visible(f, hiding))
            names.update(name for name in visible if not self._is_ignored(name, ignores))
        return sorted(name for name in names if not _is_excluded(name, exclude))

    def _screened(
        self, is_wanted: Callable[[str], bool] | None, ruled_out: Callable[[], Mapping[str, str]]
    ) -> Iterator[tuple[str, bool]]:
        """Each wanted file, and whether its text on disk is ruled out."""
        count = 0
        skipped: Mapping[str, str] = {}
        for name, _, stamp in self.stamps():
            if not name.endswith("/") and (not is_wanted or is_wanted(name)):
                yield name, bool(stamp) and skipped.get(name) == stamp
                # That many are read sooner than an index is loaded.
                if (count := count + 1) == _FILES_PER_READER:
                    skipped = ruled_out()

    def _with_unlisted_buffers(
        self, files: Iterator[tuple[str, bool]]
    ) -> Iterator[tuple[str, bool]]:
        """Any file may have a buffer. Asking is slow, so those that are ruled out come last."""

        def likeliest_first() -> Iterator[tuple[str, bool]]:
            last = []
            for name, is_ruled_out in files:
                if is_ruled_out:
                    last.append(name)
                else:
                    yield name, False
            yield from ((name, True) for name in last)

        ordered, prefetch = likeliest_first(), getattr(self._documents, "prefetch", None)
        while batch := dict(islice(ordered, _FILES_PER_PREFETCH)):
            real = {name for name in batch if not os.path.islink(f"{self.root}/{name}")}
            if prefetch:
                prefetch([self.root / name for name in batch if name in real])
            for name, is_ruled_out in batch.items():
                is_only_on_disk = False
                with suppress(OnyxError):
                    is_only_on_disk = is_ruled_out and name in real and self._held(name) is None
                yield name, is_only_on_disk

    def _walk(
        self,
        top: PurePosixPath,
        ignore_file: str | None,
        exclude: Sequence[str] = (),
        *,
        by_git: bool = True,
        depth: int = _DEEPEST_PATH,
    ) -> Iterator[tuple[str, os.DirEntry[str], bool]]:
        hiding, is_excluded = self._hiding(), matcher(exclude)
        rules = [PatternFiles(self.root, ignore_file)] if ignore_file else []
        rules += [GitIgnores(self.root)] if by_git else []
        # Only a negation in the caller's own file can bring back part of an ignored folder.
        wanted = rules[0].negated_folders() if ignore_file else set()

        def is_ignored(path: str, is_folder: bool, inherited: bool) -> bool:
            for rule in rules:
                for answer in rule.answers(path, is_folder):
                    return answer
            return inherited

        # Paths are strings here: a `Path` for each file would double the time.
        start = "".join(f"{part}/" for part in top.parts)
        folders = [(start, any(is_ignored(str(f), True, False) for f in (top, *top.parents)))]
        for folder, inherited in folders:
            if folder.count("/") - len(top.parts) >= depth:
                return
            for entry in _entries(self.root / folder):
                path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
                if hiding.reason(path, is_folder) or is_excluded(path, is_folder):
                    continue
                ignored = is_ignored(path, is_folder, inherited)
                if is_folder and (not ignored or path.lower() in wanted):
                    folders.append((f"{path}/", ignored))
                    yield path, entry, True
                elif entry.is_symlink():
                    if not ignored and self._is_visible(path, hiding) and os.path.isfile(entry):
                        yield path, entry, False
                elif not ignored and entry.is_file():
                    yield path, entry, False

    def _read(self, name: str) -> str:
        if (text := self._overlay.get(name)) is not None:
            return text
        if name not in self._overlay and (text := self._held(name)) is not None:
            _check_size(name, len(text))
            return _shown(name, text)
        if name in self._overlay:
            raise OnyxError(f"{name} is not a file in {self.root}.")
        return self.as_text(name, self._bytes(name))

    def _bytes(self, name: str) -> bytes:
        if not os.path.isfile(path := os.path.join(self.root, name)):
            raise OnyxError(f"{name} is not a file in {self.root}.")
        try:
            with open(path, "rb", buffering=0) as file:
                _check_size(name, os.fstat(file.fileno()).st_size)
                return file.read()
        except OSError as error:
            raise OnyxError(f"Could not read {name}: {error.strerror}.") from error

    def _stored(self, name: str, text: str, held: str | None) -> tuple[str, bytes]:
        """`text` as an editor would hold it, and as the disk would."""
        old = self._bytes(name) if os.path.isfile(self.root / name) else b""
        if is_notebook(name):
            text = with_cells(decode(old, name) if held is None else held, text, name)
        return text, encode(text, old, name)

    def _write(self, name: str, text: str, held: str | None) -> None:
        stored, data = self._stored(name, text, held)
        if self._documents and held is not None:
            self._documents.write(self.root / name, held, stored)
        else:
            replace_file(self.root / name, data, private=False)

    def _is_ignored(self, name: str, ignores: Callable[[str, bool], bool]) -> bool:
        path = PurePosixPath(name)
        return any(
            ignores(str(part), part != path or os.path.isdir(self.root / path))
            for part in (path, *path.parents)
        )

    def _is_file(self, name: str) -> bool:
        if name in self._overlay:
            return self._overlay[name] is not None
        return os.path.isfile(self.root / name) or self._held(name) is not None

    def _held(self, name: str) -> str | None:
        return self._documents.read(self.root / name) if self._documents else None

    def _hiding(self, secrets: bool = True) -> Hiding:
        return Hiding(self._project, self.root, self.trust, self._policy, secrets)

    def _is_visible(self, path: str | Path, hiding: Hiding) -> bool:
        try:
            self._locate(path, hiding)
        except Refused:
            return False
        return True

    def _locate(self, path: str | Path, hiding: Hiding) -> str:
        if len(str(path)) > _LONGEST_PATH or len(Path(path).parts) > _DEEPEST_PATH:
            raise Refused(f"The path {str(path)[:80]}... is too long.")
        written = Path(os.path.normpath(self.root / path))
        try:
            real = Path(os.path.realpath(self.root / path))
        except ValueError:
            raise Refused(f"{str(path)!r} has a character that is not valid in a path.") from None
        # At a loop of links `realpath` gives up, and leaves the links after it unresolved.
        if Path(os.path.realpath(real)) != real:
            raise Refused(f"{path} leads through a loop of links.")
        if not real.is_relative_to(self.root):
            raise Refused(f"{path} is outside the workspace, {self.root}.")
        # A link must not lead to a hidden file, nor reveal one that is hidden by the link's name.
        for candidate in {written, real} - {self.root}:
            if candidate.is_relative_to(self.root):
                relative = PurePosixPath(candidate.relative_to(self.root).as_posix())
                if os.name == "nt" and ":" in str(relative):  # `.env::$DATA` opens `.env`.
                    raise Refused(f"{path} names an NTFS stream, which Onyx does not open.")
                if reason := hiding.reason(relative, os.path.isdir(candidate)):
                    raise Refused(f"{path} is hidden from the model: {reason}.")
        return real.relative_to(self.root).as_posix()


def _is_excluded(name: str, exclude: Sequence[str]) -> bool:
    matches, path = matcher(exclude), PurePosixPath(name)
    return any(matches(part, part != path) for part in (path, *path.parents[:-1]))


def _shown(name: str, stored: str) -> str:
    return as_cells(stored) if is_notebook(name) else stored


def _check_size(name: str, size: int) -> None:
    """Most of a notebook is its plots, which are not read."""
    if size > (limit := _MAX_NOTEBOOK_BYTES if is_notebook(name) else MAX_FILE_BYTES):
        raise OnyxError(f"{name} is over the limit of {limit >> 20} MB.")


def _stamp(status: os.stat_result) -> str:
    """A program can put the modification time back, but that too moves the change time."""
    if abs(time.time() - status.st_ctime) < _COARSEST_CLOCK_TICK:
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            found = sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
    if any(DRAFT.fullmatch(entry.name) for entry in found):
        clear_drafts(folder)
    return found
