"""Takes recorded changes back, around whatever else has been done to the same files since."""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from attrs import Factory, define, evolve

from onyx_chat._checkpoints.store import Step
from onyx_chat._checkpoints.versions import FOLDER, MIXED, UNKNOWN, Contents, FileChange, Version
from onyx_chat._merge import Conflict, merged
from onyx_kernel import OnyxError, Workspace

_CHANGED_SINCE = "you have changed it since"
_NO_COPY = "there is no copy of how it was"
_NO_WORKTREE = "its worktree has been applied or discarded"
_YOURS = "what changed while a command ran is yours"
_NO_ROOM = "it may be your own save, and is too large to set aside"


@define
class Reversal:
    """What would be written. Making one changes nothing."""

    writes: dict[str, list[FileChange]] = Factory(dict)
    """By the folder that they are in, as in `Step.root`."""
    left: dict[str, str] = Factory(dict)
    """The files that cannot be taken back all the way, each with the reason."""
    contents: Contents = Factory(Contents)
    doubtful: set[str] = Factory(set)
    """The files in which a save of the user's may have been taken for a tool's work."""

    @property
    def files(self) -> list[FileChange]:
        every = (change for changes in self.writes.values() for change in changes)
        return [change for change in every if {change.before, change.after} != {None, FOLDER}]


class _Stuck(Exception):
    pass


def reversal_of(
    steps: Iterable[Step],
    checkout: Workspace,
    stored: Callable[[str], bytes | None],
    room: int,
    claimed: Collection[str] = (),
) -> Reversal:
    """`steps` are oldest first. Hidden files are passed over without a word.

    `room` is for copies of the doubtful files. In `claimed` ones, the user has settled the doubt.
    """
    by_root: dict[str, dict[str, list[FileChange]]] = {}
    reversal = Reversal()
    for step in steps:
        for change in step.changes:
            is_doubtful = step.is_doubtful and change.before != MIXED
            changes = by_root.setdefault(step.root, {}).setdefault(change.path, [])
            if is_doubtful and change.path in claimed:
                reversal.left[change.path] = _YOURS
                changes.append(evolve(change, after=change.before))
            else:
                reversal.doubtful.update([change.path] * is_doubtful)
                changes.append(change)
    for root, files in by_root.items():
        _Planner(checkout.at(checkout.root / root), stored, reversal).plan(root, files, room)
    return reversal


class _Planner:
    def __init__(
        self, workspace: Workspace, stored: Callable[[str], bytes | None], reversal: Reversal
    ) -> None:
        self._workspace, self._stored, self._reversal = workspace, stored, reversal
        self._contents = reversal.contents
        self._after: dict[str, Version | None] = {}

    def plan(self, root: str, files: dict[str, list[FileChange]], room: int) -> None:
        is_hidden, writes = self._workspace.hider(), []
        for path in sorted(files):  # A folder comes before what is in it.
            is_folder = FOLDER in (files[path][0].before, files[path][-1].after)
            if is_hidden(path, is_folder):
                continue
            if not self._workspace.root.is_dir():
                self._reversal.left |= {} if is_folder else {path: _NO_WORKTREE}
            elif (write := self._write(path, files[path], is_folder)).before != write.after:
                writes.append(write)
        spared = self._past(room, writes)
        self._reversal.left |= dict.fromkeys(sorted(spared), _NO_ROOM)
        writes = [write for write in writes if write.path not in spared]
        self._after |= {write.path: write.after for write in writes}
        writes = [write for write in writes if self._has_place(write)]
        left = self._reversal.left
        lost = {c.before.id for path in left for c in files.get(path, ()) if c.before}
        for write in writes:
            if (
                not write.after
                and write.before
                and write.before.is_file
                and write.before.id in lost
            ):
                left[write.path] = "it holds the text of a file that cannot be restored"
        self._reversal.writes[root] = [
            write for write in writes if write.after or write.path not in left
        ]

    def _past(self, room: int, writes: list[FileChange]) -> set[str]:
        """The largest doubtful files, as far as there is no room to set them aside."""
        sizes = sorted(
            (
                len(self._contents[write.before.id])
                if write.before.id in self._contents
                else (self._workspace.root / write.path).lstat().st_size,
                write.path,
            )
            for write in writes
            if write.path in self._reversal.doubtful and write.before and write.before.is_file
        )
        return {path for size, path in sizes if (room := room - size) < 0}

    def _write(self, path: str, changes: list[FileChange], is_folder: bool) -> FileChange:
        """The newest change goes first. At one that cannot go, the file stays as far as it got."""
        as_text = any(change.as_text for change in changes)
        now = version = None
        try:
            now = version = self._current(path, as_text)
            for change in reversed(changes):
                if as_text and not change.as_text:
                    before, after = (self._as_text(path, v) for v in (change.before, change.after))
                    change = FileChange(path, before, after)
                version = self._without(change, version)
        except _Stuck as stuck:
            self._reversal.left |= {} if is_folder else {path: str(stuck)}
        return FileChange(path, now, version, as_text)

    def _current(self, path: str, as_text: bool) -> Version | None:
        file = self._workspace.root / path
        if os.path.realpath(file.parent) != str(file.parent):
            return None  # It lies behind a link, and so is another file.
        if not as_text:
            return self._contents.add_path(file)
        try:
            exists = self._workspace.is_file(path)
            return self._contents.add_text(self._workspace.read(path) if exists else None)
        except OnyxError:
            raise _Stuck(_CHANGED_SINCE) from None

    def _without(self, change: FileChange, now: Version | None) -> Version | None:
        before, after = change.before, change.after
        if before == MIXED:
            raise _Stuck("you changed it too while the command ran")
        if (before in (after, now) and before != UNKNOWN) or (
            before == UNKNOWN and not now and after
        ):
            return now
        if UNKNOWN in (before, after, now):
            raise _Stuck(_NO_COPY)
        if now == after or (now and after and not before and now.id == after.id):
            if before and before != FOLDER and not (now and now.id == before.id):
                self._content(before)
            return before
        if not (now and before and after and now.is_file and before.is_file and after.is_file):
            raise _Stuck(_CHANGED_SINCE)
        mode = before.mode if now.mode == after.mode else now.mode
        texts = [self._content(version).decode("latin-1") for version in (after, now, before)]
        if now.id not in (before.id, after.id) and any("\0" in text for text in texts):
            raise _Stuck(_CHANGED_SINCE)
        try:
            return self._contents.add((merged(*texts) or "").encode("latin-1"), mode)
        except Conflict:
            raise _Stuck("you have changed the same lines since") from None

    def _as_text(self, path: str, version: Version | None) -> Version | None:
        try:
            text = self._workspace.as_text(path, self._content(version)) if version else None
        except OnyxError:
            raise _Stuck(_NO_COPY) from None
        return self._contents.add_text(text)

    def _content(self, version: Version) -> bytes:
        if version.id not in self._contents:
            if (data := self._stored(version.id)) is None:
                raise _Stuck(_NO_COPY)
            self._contents.add(data)
        return self._contents[version.id]

    def _has_place(self, write: FileChange) -> bool:
        """False if something that is to stay stands where it, or its folder, would go."""
        if not write.after:
            return True
        root, path = self._workspace.root, PurePosixPath(write.path)
        folders = (str(folder) for folder in path.parents[:-1])
        is_free = all(self._will_be(folder) in (None, FOLDER) for folder in folders)
        if write.before == FOLDER:
            inside = (entry.relative_to(root).as_posix() for entry in (root / path).rglob("*"))
            is_free &= not any(map(self._will_be, inside))
        if not is_free:
            self._reversal.left[write.path] = "something of yours is in its place"
        return is_free

    def _will_be(self, name: str) -> Version | None:
        if name not in self._after:
            self._after[name] = Contents().add_path(self._workspace.root / name)
        return self._after[name]


def carry_out(reversal: Reversal, checkout: Workspace) -> None:
    for root, writes in reversal.writes.items():
        workspace = checkout.at(checkout.root / root)
        try:
            for write in writes[::-1]:  # What is in a folder goes before the folder.
                _clear(workspace, write)
            for write in writes:
                if write.after:
                    _put(workspace, write, write.after, reversal.contents)
        except OSError as error:
            raise OnyxError(f"Could not change {error.filename}: {error.strerror}.") from error


def _clear(workspace: Workspace, write: FileChange) -> None:
    before, after, file = write.before, write.after, workspace.root / write.path
    if before == FOLDER:
        with suppress(OSError):  # It holds files of the user's.
            if os.listdir(file) == ["__pycache__"]:  # Python would still take it for a package.
                shutil.rmtree(file / "__pycache__")
            file.rmdir()
    elif write.as_text:
        if not after:
            workspace.delete(write.path)
    elif before and not (before.is_file and after and after.is_file):
        file.unlink(missing_ok=True)


def _put(workspace: Workspace, write: FileChange, version: Version, contents: Contents) -> None:
    def text(of: Version) -> str:
        return contents[of.id].decode(errors="surrogateescape")

    file = workspace.root / write.path
    if write.as_text:
        workspace.rewrite(write.path, text(write.before) if write.before else None, text(version))
        return
    if os.path.realpath(file.parent) != str(file.parent):
        raise OnyxError(f"{write.path} is now behind a symbolic link.")
    (file if version == FOLDER else file.parent).mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(version.mode):
        file.symlink_to(os.fsdecode(contents[version.id]))
    elif version.is_file:
        if not (write.before and write.before.is_file and write.before.id == version.id):
            workspace.write_bytes(write.path, contents[version.id])
        file.chmod(stat.S_IMODE(version.mode))
