"""A script that becomes its command, and leaves a process that logs which files that changes.

Linux tells only root who changed a file. So a seccomp filter pauses each call that can change
one, and the logger notes its path and lets it go on. It forbids nothing, and is no guard.
Usage: write_logger.py LOG ROOT COMMAND...
"""

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import fcntl
import os
import select
import stat
import struct
import sys
import time

# A record is one of these letters, a file's modification time, a space, its path and a NUL.
BEGUN, ENDED, MISSED, UNSUPPORTED = b"b", b"e", b"m", b"u"
MISSING = 0
"""The time of a file that does not exist, or holds no text: a folder's moves with its entries."""

_SETTLE_SECONDS = 0.5  # By then, a call that was let go has been made.
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_RECEIVE, _REPLY, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_NOTICE = struct.Struct("=QIIiIQ6Q")
_AT_FDCWD = -100

# Each call's number on x86-64 and on Arm, and the argument numbers of its (folder, path) pairs.
_CALLS: dict[str, tuple[int, int | None, list[tuple[int | None, int | None]]]] = {
    "open": (2, None, [(None, 0)]),
    "creat": (85, None, [(None, 0)]),
    "openat": (257, 56, [(0, 1)]),
    "openat2": (437, 437, [(0, 1)]),
    "truncate": (76, 45, [(None, 0)]),
    "chmod": (90, None, [(None, 0)]),
    "fchmod": (91, 52, [(0, None)]),
    "fchmodat": (268, 53, [(0, 1)]),
    "fchmodat2": (452, 452, [(0, 1)]),
    "utimensat": (280, 88, [(0, 1)]),
    "rename": (82, None, [(None, 0), (None, 1)]),
    "renameat": (264, 38, [(0, 1), (2, 3)]),
    "renameat2": (316, 276, [(0, 1), (2, 3)]),
    "mkdir": (83, None, [(None, 0)]),
    "mkdirat": (258, 34, [(0, 1)]),
    "mknodat": (259, 33, [(0, 1)]),
    "rmdir": (84, None, [(None, 0)]),
    "link": (86, None, [(None, 1)]),
    "linkat": (265, 37, [(2, 3)]),
    "symlink": (88, None, [(None, 1)]),
    "symlinkat": (266, 36, [(1, 2)]),
    "unlink": (87, None, [(None, 0)]),
    "unlinkat": (263, 35, [(0, 1)]),
}
_FLAGS_ARGUMENT = {"open": 1, "openat": 2}
_FOLLOW_LINKS = ("open", "creat", "truncate", "chmod", "fchmod", "utimensat")
# The column of the table, the filter's name for the processor, and the number of `seccomp`.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}


def main(log_path: str, root: str, *command: str) -> None:
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    try:
        listener, names = _install_filter()
    except (OSError, LookupError, ValueError):
        os.write(log, UNSUPPORTED + b"0 \0")
    else:
        parent = os.getpid()
        if os.fork() == 0:
            try:
                os.closerange(0, 3)
                _Logger(log, os.fsencode(root), names).serve(listener, parent)
            finally:
                os._exit(0)
    os.execv(command[0], command)


def _install_filter() -> tuple[int, dict[int, str]]:
    system = os.uname()
    column, machine, seccomp = _MACHINES[system.machine]
    version = [int(part) for part in system.release.replace("-", ".").split(".")[:2]]
    if version < [5, 5]:
        raise OSError("a paused call cannot be let go")
    names = {n: name for name, row in _CALLS.items() if isinstance(n := row[column], int)}
    program = b"".join(struct.pack("=HBBI", *step) for step in _filter(machine, names))
    # Give a listener, and leave speculation as it is. From 5.19, fewer signals interrupt a call.
    flags = 8 | 4 | (32 if version >= [5, 19] else 0)
    libc, buffer = ctypes.CDLL(None), ctypes.create_string_buffer(program)
    libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))  # No new privileges, as in the sandbox.
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    if (listener := int(libc.syscall(seccomp, 1, flags, header))) < 0:
        raise OSError("seccomp failed")
    return listener, names


def _filter(machine: int, names: dict[int, str]) -> list[tuple[int, int, int, int]]:
    """Classic BPF. Opening a file to read it is not paused."""
    load, if_equal, if_any = 0x20, 0x15, 0x45
    allow, pause = (6, 0, 0, 0x7FFF0000), (6, 0, 0, 0x7FC00000)
    steps = [(load, 0, 0, 4), (if_equal, 1, 0, machine), allow, (load, 0, 0, 0)]
    for number, name in names.items():
        body = [pause]
        if name in _FLAGS_ARGUMENT:
            flags = 16 + 8 * _FLAGS_ARGUMENT[name]
            body = [(load, 0, 0, flags), (if_any, 0, 1, _WRITING), pause, allow]
        steps += [(if_equal, 0, len(body), number), *body]
    return [*steps, allow]


class _Logger:
    """It is under the filter too, so it must open nothing for writing."""

    def __init__(self, log: int, root: bytes, names: dict[int, str]) -> None:
        self._log, self._root, self._names = log, root.rstrip(b"/") + b"/", names
        self._busy: dict[bytes, float] = {}
        """When each file was last named, the earliest first."""

    def serve(self, listener: int, parent: int) -> None:
        signal.signal(signal.SIGIO, signal.SIG_IGN)  # It comes when a lease is broken.
        for request in (signal.SIGINT, signal.SIGTERM):  # The command may write as it stops.
            signal.signal(request, signal.SIG_IGN)
        _ask(listener, _SET_FLAGS, 1)  # From Linux 6.6, hand over without changing cores.
        while os.getppid() == parent:
            notice = bytearray(_NOTICE.size)
            is_waiting = select.select([listener], [], [], _SETTLE_SECONDS / 4)[0]
            if is_waiting and _ask(listener, _RECEIVE, notice):
                id, thread, _, number, _, _, *arguments = _NOTICE.unpack(notice)
                try:
                    self._note(self._names[number], b"/proc/%d" % thread, arguments)
                except PermissionError:
                    self._write(MISSED, b"")
                except (OSError, ValueError, OverflowError):
                    pass  # The caller has been killed, or its call is about to fail.
                _ask(listener, _REPLY, struct.pack("=QqiI", id, 0, 0, 1))
            self._settle()

    def _note(self, name: str, process: bytes, arguments: list[int]) -> None:
        if name == "openat2":
            flags = int.from_bytes(_memory(process, arguments[2])[:8], sys.byteorder)
            if not flags & _WRITING:
                return
        paths = [
            _resolve(
                process,
                _AT_FDCWD if folder is None else ctypes.c_int(arguments[folder]).value,
                0 if path is None else arguments[path],
                follow=name.startswith(_FOLLOW_LINKS),
            )
            for folder, path in _CALLS[name][2]
        ]
        if not (inside := [path for path in paths if path.startswith(self._root)]):
            return
        # To move a folder changes every path beneath it, at both ends.
        moved = _beneath(paths[0]) if name.startswith("rename") else []
        for path in (top + rest for top in inside for rest in (b"", *moved)):
            if self._busy.pop(path, None) is None:
                self._write(BEGUN, path)
            self._busy[path] = time.monotonic()

    def _settle(self) -> None:
        """Notes how the command left each file, so that a later change shows as another's."""
        now, due = time.monotonic(), []
        for path, named in self._busy.items():
            if now - named < _SETTLE_SECONDS:
                break
            due.append(path)
        for path in due:
            del self._busy[path]
            if _may_be_open(path):
                self._busy[path] = now
            else:
                self._write(ENDED, path)

    def _write(self, kind: bytes, path: bytes) -> None:
        try:
            found = os.lstat(path)
            has_text = stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)
            modified = found.st_mtime_ns if has_text else MISSING
        except OSError:
            modified = MISSING
        try:  # noqa: SIM105
            os.write(self._log, b"%s%d %s\0" % (kind, modified, path))
        except OSError:
            pass  # The disk is full. The command matters more than its checkpoint.


def _ask(listener: int, request: int, argument: int | bytes | bytearray) -> bool:
    try:
        fcntl.ioctl(listener, request, argument)
    except OSError:
        return False
    return True


def _memory(process: bytes, address: int) -> bytes:
    descriptor = os.open(process + b"/mem", os.O_RDONLY)
    try:
        return os.pread(descriptor, 4096, address)
    finally:
        os.close(descriptor)


def _resolve(process: bytes, folder: int, address: int, *, follow: bool) -> bytes:
    path = _memory(process, address).partition(b"\0")[0] if address else b""
    if not path.startswith(b"/"):
        start = b"/cwd" if folder == _AT_FDCWD else b"/fd/%d" % folder
        path = os.path.join(os.readlink(process + start), path)
    elif path.startswith(b"/proc/self/"):
        path = process + path.removeprefix(b"/proc/self")
    parent, name = os.path.split(path.rstrip(b"/"))
    path = os.path.join(_real_folder(parent), name)
    return os.path.realpath(path) if follow and os.path.islink(path) else os.path.normpath(path)


def _real_folder(folder: bytes) -> bytes:
    """As `realpath` gives it, in a fifth of the time."""
    try:
        descriptor = os.open(folder, os.O_PATH)
    except OSError:
        return folder
    try:
        return os.readlink(b"/proc/self/fd/%d" % descriptor)
    finally:
        os.close(descriptor)


def _beneath(top: bytes) -> list[bytes]:
    if os.path.islink(top):
        return []
    return [
        folder[len(top) :] + b"/" + name
        for folder, folders, files in os.walk(top)
        for name in (*folders, *files)
    ]


def _may_be_open(path: bytes) -> bool:
    """Linux grants a read lease only on a file that nobody has open for writing."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            return False
        with open(path, "rb", buffering=0) as file:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


if __name__ == "__main__":
    main(*sys.argv[1:])
