"""Finds what a tool changed, by looking at the files just before it runs and just after.

The copies from before are in a file without a name, which cannot outlive the turn. In a large
repository, the last commit stands in for each file that is the same there.
"""

import os
import stat
import tempfile
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from onyx_chat._checkpoints.versions import (
    FOLDER,
    LARGEST_FILE,
    UNKNOWN,
    Contents,
    FileChange,
    Version,
    blob_id,
    content_of,
)
from onyx_chat._git.repository import Repository, fields, is_repository
from onyx_kernel import Onyx, OnyxError, Turn

MOST_PATHS = 200_000
_COPIED_WHOLE = (3000, 32 << 20)
"""Up to this many files and bytes, copying them all is quicker than asking git."""
_COARSEST_TICK_NS = 2 * 10**9
_FINE_TICK_NS = 2 * 10**7
_CACHES = ("node_modules", "__pycache__")
_MARKS_OF_A_CACHE = ("pyvenv.cfg", "CACHEDIR.TAG")


class _Stamp(NamedTuple):
    """A program can put the modification time back, but that too moves the change time."""

    mode: int
    size: int
    modified: int
    changed: int


class _Copy(NamedTuple):
    stamp: _Stamp
    taken: int
    place: int | str | None
    """An offset in the file of copies, or an id in the project's repository."""

    def stands_for(self, stamp: _Stamp) -> bool:
        """Within one tick of the clock, a file can change and keep its stamp."""
        return stamp == self.stamp and stamp.changed < self.taken - _COARSEST_TICK_NS


_A_FOLDER = _Stamp(stat.S_IFDIR, 0, 0, 0)
_Stamps = dict[str, _Stamp]


class Baseline:
    """Of the whole workspace, or only of the files and folders in `tops`."""

    def __init__(self, onyx: Onyx, turn: Turn, room: int, tops: Collection[str] = ("",)) -> None:
        self._onyx, self._turn, self._room, self._tops = onyx, turn, room, tops
        self._root = turn.workspace.root
        onyx.project_home.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=onyx.project_home)  # noqa: SIM115
        self._used = 0
        self._copies: dict[str, _Copy] = {}
        self._stamps: _Stamps = {}
        self._unentered: set[str] = set()
        self._started = 0

    def close(self) -> None:
        with suppress(OSError):  # On a full disk it fails to flush copies that are not needed.
            self._file.close()

    def take(self) -> None:
        """Note how the files are now. Only those that have changed since last time are read."""
        is_left_out = self._exclusion()
        self._stamps, self._unentered = self._scan(is_left_out)
        wanted = self._outdated()
        if not self._copies and self._is_large(wanted):
            self._use_last_commit()
            wanted = self._outdated()
        # The first copies leave room for those of the files that change during the turn.
        room = self._room if self._used else self._room // 2
        for name in sorted(wanted, key=lambda name: self._stamps[name].size):
            self._turn.cancellation.check()
            self._copy(name, 0 if is_left_out(name, False) else room)
        self._started = time.time_ns()

    def accept(self, names: Iterable[str]) -> None:
        """These have been changed by other means than the tool, and are recorded already."""
        for name in names:
            if stamp := _stamp_of(self._root / name):
                self._stamps[name] = stamp
                if stamp != _A_FOLDER:
                    self._copy(name, self._room)
            else:
                self._stamps.pop(name, None)

    def changes(self, contents: Contents) -> list[FileChange]:
        """What differs since `take`. All that is needed to reverse it goes into `contents`."""
        is_left_out = self._exclusion()
        before, (after, unentered) = self._stamps, self._scan(is_left_out)
        for name in before.keys() - after.keys():  # It may only have come to be ignored.
            if _is_within(name, unentered):
                after[name] = before[name]
        names = [name for name in after.keys() - before.keys() if self._was_looked_for(name)]
        names += [
            name for name, stamp in before.items() if not self._is_same(name, after.get(name))
        ]
        found = [
            self._change(name, contents)
            for name in sorted(names)
            if not is_left_out(name, (after.get(name) or before[name]) == _A_FOLDER)
        ]
        self._unentered |= unentered  # For `times`: a build may have made its first cache.
        return self._with_origins([change for change in found if change], after)

    def times(self, name: str) -> tuple[int, int] | None:
        """A file's modification times at `take` and now, with 0 where it is missing."""
        if _is_within(name, self._unentered):
            return None
        stamps = self._stamps.get(name), _stamp_of(self._root / name)
        if not all(stat.S_ISREG(s.mode) or stat.S_ISLNK(s.mode) for s in stamps if s):
            return None
        before, after = (stamp.modified if stamp else 0 for stamp in stamps)
        return before, after

    def _change(self, name: str, contents: Contents) -> FileChange | None:
        found = Contents()
        change = FileChange(name, self._earlier(name, found), found.add_path(self._root / name))
        if change.before == change.after:
            return None
        if change.before == UNKNOWN and self._stamps[name] == _stamp_of(self._root / name):
            return None
        # To delete a new file, its id is enough. What is too much in all stays without a copy.
        if change.before not in (None, UNKNOWN) and contents.size + found.size <= self._room:
            contents.update(found)
            contents.size += found.size
        return change

    def _earlier(self, name: str, contents: Contents) -> Version | None:
        if not (stamp := self._stamps.get(name)):
            return None
        if stamp == _A_FOLDER:
            return FOLDER
        match self._copies[name].place:
            case int(offset):
                self._file.seek(offset)
                return contents.add(self._file.read(stamp.size), stamp.mode)
            case str(id):
                return Version(id, stamp.mode)
        return UNKNOWN

    def _with_origins(self, changes: list[FileChange], after: _Stamps) -> list[FileChange]:
        """Marks each new file that may be the only copy of an older one, so that it is spared."""
        has_lost = any(change.before == UNKNOWN and not change.after for change in changes)
        gone = (self._copies.get(name) for name in self._stamps.keys() - after.keys())
        unsaved = {copy.stamp[1:3] for copy in gone if copy and copy.place is None}
        saved: set[tuple[int, int]] | None = None

        def is_spared(change: FileChange) -> bool:
            nonlocal saved
            if change.before or change.after in (None, FOLDER) or change.path not in after:
                return False
            if (stamp := after[change.path])[1:3] in unsaved:
                return True
            tick = _FINE_TICK_NS if stamp.modified % 10**9 else _COARSEST_TICK_NS
            if has_lost or stamp.modified > self._started - tick:
                return has_lost
            saved = saved or {c.stamp[1:3] for c in self._copies.values() if c.place is not None}
            return stamp[1:3] not in saved

        return [evolve(c, before=UNKNOWN) if is_spared(c) else c for c in changes]

    def _is_same(self, name: str, stamp: _Stamp | None) -> bool:
        if stamp != self._stamps[name] or not stamp:
            return False
        return stamp == _A_FOLDER or self._copies[name].stands_for(stamp)

    def _was_looked_for(self, name: str) -> bool:
        return not _is_within(name, self._unentered)

    def _outdated(self) -> list[str]:
        return [
            name
            for name, stamp in self._stamps.items()
            if stamp != _A_FOLDER and not (name in self._copies and self._is_same(name, stamp))
        ]

    def _copy(self, name: str, room: int) -> None:
        stamp, taken, place = self._stamps[name], time.time_ns(), None
        if room and self._used + stamp.size <= room:
            with suppress(FileNotFoundError, PermissionError):
                data = content_of(f"{self._root}/{name}", stamp.mode, stamp.size)
                if data is not None and len(data) == stamp.size:
                    place = self._file.seek(self._used)
                    self._used += self._file.write(data)
        self._copies[name] = _Copy(stamp, taken, place)

    def _is_large(self, names: list[str]) -> bool:
        sizes = (min(self._stamps[name].size, LARGEST_FILE) for name in names)
        return len(names) > _COPIED_WHOLE[0] or sum(sizes) > min(_COPIED_WHOLE[1], self._room // 2)

    def _use_last_commit(self) -> None:
        if not is_repository(self._turn):
            return
        repository, taken = Repository(self._onyx, self._turn), time.time_ns()
        try:
            if not (head := repository.commit("HEAD")) or len(head) != len(blob_id(b"")):
                return
            git = repository.read
            listed = fields(git.ls_tree(head, r=True, long=True, z=True))
            differing = git.diff_index(head, name_only=True, z=True, ignore_submodules="all")
            # Git takes no notice of changes to a file that is flagged as unchanged or skipped.
            watched = {line[2:] for line in fields(git.ls_files(v=True, z=True)) if line[0] == "H"}
        except OnyxError:
            self._turn.cancellation.check()
            return
        watched.difference_update(fields(differing))
        for line in listed:
            facts, _, name = line.partition("\t")
            _, _, id, size = facts.split()
            # Another size means that git converts the file, as it does line ends or for LFS.
            if name in watched and (stamp := self._stamps.get(name)) and str(stamp.size) == size:
                self._copies[name] = _Copy(stamp, taken, id)

    def _exclusion(self) -> Callable[[str, bool], bool]:
        """By the rules as they stand now."""
        is_hidden, is_ignored = self._turn.workspace.hider(), self._turn.workspace.ignorer()
        if self._tops != ("",):
            return is_hidden
        return lambda name, is_folder: is_hidden(name, is_folder) or is_ignored(name, is_folder)

    def _scan(self, is_left_out: Callable[[str, bool], bool]) -> tuple[_Stamps, set[str]]:
        """Every path, and the folders that were not entered. Rules are slow, so files skip them."""
        stamps = {top: stamp for top in self._tops if (stamp := _stamp_of(self._root / top))}
        folders = [top for top, stamp in stamps.items() if stamp == _A_FOLDER]
        unentered, home = set(), str(self._onyx.home)
        for folder in folders:
            entries = _entries(f"{self._root}/{folder}")
            if entries is None or (folder and any(e.name in _MARKS_OF_A_CACHE for e in entries)):
                unentered.add(folder)
                continue
            prefix = folder and f"{folder}/"
            for entry in entries:
                name = prefix + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    try:
                        s = entry.stat(follow_symlinks=False)
                    except OSError:
                        continue
                    stamps[name] = _Stamp(s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns)
                elif entry.name in _CACHES or entry.path == home or is_left_out(name, True):
                    unentered.add(name)
                else:
                    stamps[name] = _A_FOLDER
                    folders.append(name)
            if len(stamps) > MOST_PATHS:
                raise OnyxError(f"The project has over {MOST_PATHS:,} files.")
        return stamps, unentered


def _entries(folder: str) -> list[os.DirEntry[str]] | None:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return None


def _stamp_of(path: Path) -> _Stamp | None:
    try:
        s = path.lstat()
    except OSError:
        return None
    is_folder = stat.S_ISDIR(s.st_mode)
    return _A_FOLDER if is_folder else _Stamp(s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns)


def _is_within(name: str, folders: set[str]) -> bool:
    while name and name not in folders:
        name = name.rpartition("/")[0]
    return name in folders
