"""One file's edit as a plugin sees it, and its pending change as a user does."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from attrs import define, field, frozen, setters

from onyx_chat._merge import Splice, lines_of, spliced, splices
from onyx_kernel import OnyxError

_CONTEXT = 3
_PROTECTED = (
    ".onyxnoai",
    ".onyx/*.json",
    ".vscode/*.json",
    "*.code-workspace",
    ".cursor/mcp.json",
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
)


def protection(root: Path) -> Callable[[str], bool]:
    """Tells whether a path decides what Onyx or an editor may do, by its own name or a link's."""
    places = {root / pattern.partition("/")[0] for pattern in _PROTECTED}
    links = filter(os.path.islink, [*places, *(p for place in places for p in place.glob("*"))])
    targets = {link.relative_to(root): os.path.realpath(link) for link in links}

    def covers(path: str) -> bool:
        others = (
            link / (root / path).relative_to(real)
            for link, real in targets.items()
            if (root / path).is_relative_to(real)
        )
        return _is_protected(path) or any(_is_protected(name.as_posix()) for name in others)

    return covers


def _is_protected(path: str) -> bool:
    return any(map(PurePosixPath(path.lower()).match, _PROTECTED))


@frozen
class Change:
    """A file's pending change, from `old` to `new`. `None` stands for no file.

    `status` is `added`, `modified`, `deleted` or `conflict`. `old` is the file on disk, except in a
    conflict, where it is the text that the change was made for.
    """

    path: str
    status: str
    old: str | None
    new: str | None

    @classmethod
    def between(cls, path: str, old: str | None, new: str | None) -> Self:
        status = "added" if old is None else "deleted" if new is None else "modified"
        return cls(path, status, old, new)

    @property
    def added(self) -> int:
        """How many lines it adds."""
        return sum(len(splice.lines) for hunk in self.hunks for splice in hunk)

    @property
    def removed(self) -> int:
        return sum(splice.end - splice.start for hunk in self.hunks for splice in hunk)

    @property
    def protected(self) -> bool:
        """Whether the file decides what Onyx or an editor may do."""
        return _is_protected(self.path)

    @cached_property
    def hunks(self) -> list[list[Splice]]:
        """Edits whose context lines would touch make one hunk."""
        hunks: list[list[Splice]] = []
        for edit in splices(lines_of(self.old), lines_of(self.new)):
            if hunks and edit.start - hunks[-1][-1].end <= 2 * _CONTEXT:
                hunks[-1].append(edit)
            else:
                hunks.append([edit])
        return hunks or [[Splice(0, 0, ())]]  # An empty file comes or goes.

    def split(self, numbers: Collection[int]) -> tuple[str | None, str | None]:
        """The file with only the hunks of these numbers, from 1, and with only the others."""
        count = len(self.hunks)
        if wrong := [number for number in numbers if not 1 <= number <= count]:
            raise OnyxError(f"{self.path} has no hunk {wrong[0]}. Its last is {count}.")
        if len(set(numbers)) == count:
            return self.new, self.old
        old, numbered = lines_of(self.old), list(enumerate(self.hunks, 1))
        chosen = [edit for number, hunk in numbered if number in numbers for edit in hunk]
        others = [edit for number, hunk in numbered if number not in numbers for edit in hunk]
        return spliced(old, chosen), spliced(old, others)

    def diff(self, only: int | None = None) -> str:
        """A unified diff of every hunk, or of one."""
        lines = [
            "--- /dev/null\n" if self.old is None else f"--- a/{self.path}\n",
            "+++ /dev/null\n" if self.new is None else f"+++ b/{self.path}\n",
        ]
        old, shift = lines_of(self.old), 0
        for number, hunk in enumerate(self.hunks, 1):
            start, end = max(hunk[0].start - _CONTEXT, 0), min(hunk[-1].end + _CONTEXT, len(old))
            growth = sum(len(edit.lines) - (edit.end - edit.start) for edit in hunk)
            if only in (None, number):
                before, after = _span(start, end), _span(start + shift, end + shift + growth)
                lines.append(f"@@ -{before} +{after} @@ hunk {number}\n")
                lines += _marked(old, hunk, start, end)
            shift += growth
        unended = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + unended for line in lines)


@define
class Edit:
    """One edit, as `on_edit` and `after_edit` see it. `None` stands for no file."""

    path: str = field(on_setattr=setters.frozen)
    old: str | None = field(on_setattr=setters.frozen)
    """The file before the edit, with any changes that are already pending."""
    new: str | None
    written: bool = field(default=False, kw_only=True)
    """Afterwards: whether it reached the disk or the editor's buffer."""
    change: Change | None = field(default=None, kw_only=True)
    """Afterwards: the file's whole pending change."""
    report: str = field(default="", kw_only=True)
    """Afterwards: the result, for the model."""


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(old: list[str], hunk: list[Splice], start: int, end: int) -> Iterator[str]:
    for edit in [*hunk, Splice(end, end, ())]:
        yield from (f" {line}" for line in old[start : edit.start])
        yield from (f"-{line}" for line in old[edit.start : edit.end])
        yield from (f"+{line}" for line in edit.lines)
        start = edit.end
