"""Bubblewrap's options. Nothing here looks at the machine."""

from collections.abc import Iterable
from pathlib import Path

from attrs import frozen

_TMP = Path("/tmp")
_SHARED_MEMORY = Path("/dev/shm")


@frozen(kw_only=True)
class Layout:
    """A confinement in terms of what exists. Every path is resolved."""

    network: bool = True
    writable: tuple[Path, ...] | None = None
    read_only: tuple[Path, ...] = ()
    hidden_files: tuple[Path, ...] = ()
    hidden_folders: tuple[Path, ...] = ()
    needed: tuple[Path, ...] = ()
    """What must stay readable, even if it lies where the private temporary space goes."""
    gpus: tuple[Path, ...] = ()


def options(layout: Layout) -> list[str]:
    # Without --cap-drop, root could unmount what hides a file.
    words = ["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    if not layout.network:
        words.append("--unshare-net")
    # A later mount covers an earlier one, so parents go first and what is hidden goes last.
    for mount in sorted(_mounts(layout), key=lambda mount: len(Path(mount[-1]).parts)):
        words += mount
    for path in map(str, layout.read_only):
        words += ["--ro-bind-try", path, path]
    for folder in map(str, layout.hidden_folders):
        # Unreadable, not just empty, or git would take the files for deleted.
        words += ["--perms", "0000", "--tmpfs", folder, "--remount-ro", folder]
    for file in map(str, layout.hidden_files):
        words += ["--ro-bind", "/dev/null", file]
    if layout.writable is not None:
        words += ["--setenv", "TMPDIR", str(_private_folders(layout)[-1])]
    return words


def _mounts(layout: Layout) -> list[list[str]]:
    if layout.writable is None:
        return [["--dev-bind", "/", "/"], ["--proc", "/proc"]]
    private = _private_folders(layout)
    return [
        ["--ro-bind", "/", "/"],
        ["--proc", "/proc"],
        ["--dev", "/dev"],
        *(["--tmpfs", str(folder)] for folder in private),
        *_same_place("--dev-bind-try", layout.gpus),
        *_same_place("--ro-bind-try", _kept(layout, private)),
        *_same_place("--bind-try", layout.writable),
    ]


def _private_folders(layout: Layout) -> list[Path]:
    """A program that only reads keeps the real /tmp, where a repository's other half may be."""
    return [_SHARED_MEMORY, _TMP] if layout.writable else [_SHARED_MEMORY]


def _kept(layout: Layout, private: list[Path]) -> Iterable[Path]:
    """The entries of the real temporary folders that hold something needed."""
    entries = (
        folder / path.relative_to(folder).parts[0]
        for folder in private
        for path in layout.needed
        if folder in path.parents
    )
    writable = layout.writable or ()
    return (
        entry for entry in dict.fromkeys(entries) if not any(map(entry.is_relative_to, writable))
    )


def _same_place(option: str, paths: Iterable[Path]) -> list[list[str]]:
    return [[option, str(path), str(path)] for path in paths]
