"""Every diff that a model sees. `_read` alone makes them, and it leaves out hidden files."""

import re
from collections.abc import Iterator
from itertools import accumulate, islice

from attrs import evolve, frozen

from onyx_chat._git.repository import Repository

# The commands are git's plumbing, which takes no notice of how a user likes diffs to look.
_OPTIONS = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--find-renames"),
    "--ignore-submodules=dirty",  # To look inside one would bring in its own configuration.
)
_MOST_FILES = 1000
_MOST_PATCHES = 100
_MOST_UNTRACKED = 20
_SMALLEST_EXCERPT = 500
_CUT_MARK = "[The rest of this file's changes is left out.]\n"
_GENERATED = re.compile(r"(\.lock|-lock\.json|-lock\.yaml|\bgo\.sum|\.min\.js|\.min\.css)$")
_REPEATED_NAMES = re.compile(r"^--- .*\n\+\+\+ .*\n(?=@@)", re.MULTILINE)
_COUNTS = re.compile(r"(\d+|-)\t(\d+|-)\t(?:\0([^\0]+)\0)?([^\0]+)\0")
_ESCAPES = {code: f"\\{code:03o}" for code in [*range(32), 127]} | {
    ord(character): f"\\{letter}"
    for character, letter in zip('\a\b\t\n\v\f\r"\\', 'abtnvfr"\\', strict=True)
}


@frozen
class Change:
    old_path: str
    path: str
    counts: str
    patch: str = ""

    def summary(self) -> str:
        moved = f"{_quoted(self.old_path)} -> " if self.old_path != self.path else ""
        return f"{moved}{_quoted(self.path)} | {self.counts}\n"


@frozen
class Diff:
    changes: tuple[Change, ...]
    has_more: bool = False
    """Whether so many files changed that the last were not looked at."""

    def text(self, room: int) -> str:
        """The patches if they fit in `room` bytes; else a list, and a fair share of each."""
        whole = "".join(change.patch for change in self.changes)
        if all(change.patch for change in self.changes) and _size(whole) <= room:
            return whole
        summaries = [change.summary() for change in self.changes]
        listing = _start("".join(summaries), room // 2 - 40)
        if (unlisted := len(summaries) - listing.count("\n")) or self.has_more:
            listing += f"[and {'over ' * self.has_more}{unlisted} more files]\n"
        patches = [c.patch for c in self.changes if c.patch and not _GENERATED.search(c.path)]
        return listing + "\n" + "".join(_shared(patches, room - _size(listing) - 1))


def staged(repository: Repository) -> Diff:
    base = repository._head_or_empty_tree()
    return _read(repository, "diff-index", "--cached", "--ita-invisible-in-index", base)


def uncommitted(repository: Repository) -> Diff:
    """Staged and unstaged changes together. Files that git does not track are only named."""
    tracked = _read(repository, "diff-index", repository._head_or_empty_tree())
    names = repository.ask("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    visible = filter(repository.workspace.is_visible, names[:_MOST_FILES])
    new = [Change(name, name, "untracked") for name in islice(visible, _MOST_UNTRACKED + 1)]
    has_more = tracked.has_more or len(new) > _MOST_UNTRACKED
    return Diff((*tracked.changes, *new[:_MOST_UNTRACKED]), has_more)


def between(repository: Repository, old_commit: str, new_commit: str) -> Diff:
    return _read(repository, "diff-tree", "-r", old_commit, new_commit)


def _read(repository: Repository, command: str, *arguments: str) -> Diff:
    listed = list(_listed(repository.ask(command, *_OPTIONS, "--numstat", "-z", *arguments, "--")))
    visible = [
        change
        for change in listed[:_MOST_FILES]
        if all(map(repository.workspace.is_visible, {change.old_path, change.path}))
    ]
    if not visible:
        return Diff(())
    paths = sorted({path for c in visible[:_MOST_PATCHES] for path in (c.old_path, c.path)})
    patches = _by_header(repository.ask(command, *_OPTIONS, "--patch", *arguments, "--", *paths))
    # A path also selects what is in a folder of that name, so only the patches asked for are taken.
    changes = [evolve(change, patch=patches.get(_header(change), "")) for change in visible]
    # A binary file that was only touched is listed too, and has no patch.
    real = (
        c for n, c in enumerate(changes) if c.patch or c.counts != "binary" or n >= _MOST_PATCHES
    )
    return Diff(tuple(real), len(listed) > _MOST_FILES)


def _listed(numstat: str) -> Iterator[Change]:
    for added, removed, old_path, path in _COUNTS.findall(numstat):
        yield Change(old_path or path, path, "binary" if added == "-" else f"+{added} -{removed}")


def _by_header(output: str) -> dict[str, str]:
    patches: dict[str, str] = {}
    for patch in re.split(r"^(?=diff --git )", output, flags=re.MULTILINE):
        header = patch.partition("\n")[0]
        # Ids of contents mean nothing to a model, and would change with each touch of the file.
        patch = re.sub(r"^(index|\* Unmerged path) .*\n", "", patch, flags=re.MULTILINE)
        patches[header] = patches.get(header, "") + patch.replace("\r\n", "\n")
    return patches


def _header(change: Change) -> str:
    return f"diff --git {_quoted('a/' + change.old_path)} {_quoted('b/' + change.path)}"


def _quoted(path: str) -> str:
    """A path as git writes it."""
    escaped = path.translate(_ESCAPES)
    return path if escaped == path else f'"{escaped}"'


def _shared(patches: list[str], room: int) -> list[str]:
    """Equal shares of `room`. What a small patch does not need goes to the larger ones."""
    needs = accumulate(min(_size(patch), _SMALLEST_EXCERPT) for patch in patches)
    most = max(sum(need <= room for need in needs), 1)
    shares = [_REPEATED_NAMES.sub("", patch, count=1) for patch in patches[:most]]
    for done, index in enumerate(sorted(range(len(shares)), key=lambda n: _size(shares[n]))):
        share = room // (len(shares) - done)
        if _size(shares[index]) > share:
            start = _start(shares[index], share - len(_CUT_MARK))
            shares[index] = start and start + _CUT_MARK
        room -= _size(shares[index])
    return shares


def _start(text: str, room: int) -> str:
    """The first whole lines that fit in `room` bytes."""
    data = text.encode(errors="replace")[: max(room, 0)]
    return data[: data.rfind(b"\n") + 1].decode()


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
