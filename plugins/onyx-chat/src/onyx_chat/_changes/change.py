"""One file's pending change, as a user sees it: a status and numbered hunks."""

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from attrs import frozen

from onyx_chat._changes.lines import Edit, edited, edits_between, lines_of
from onyx_kernel import OnyxError

_CONTEXT = 3
_PROTECTED = (".onyxnoai", ".onyx/*.json", ".vscode/*.json", "*.code-workspace", ".cursor/mcp.json")


@frozen
class Change:
    """From `old` to `new`, where `None` stands for a file that does not exist.

    `status` is `added`, `modified`, `deleted` or `conflict`. `old` is the file on disk, except in
    a conflict, where it is the text that the change was made for.
    """

    path: str
    status: str
    old: str | None
    new: str | None

    @property
    def protected(self) -> bool:
        """Whether the file decides what Onyx or an editor may do."""
        return any(map(PurePosixPath(self.path.lower()).match, _PROTECTED))

    @cached_property
    def hunks(self) -> list[list[Edit]]:
        """Edits whose context lines would touch make one hunk."""
        hunks: list[list[Edit]] = []
        for edit in edits_between(lines_of(self.old), lines_of(self.new)):
            if hunks and edit.start - hunks[-1][-1].end <= 2 * _CONTEXT:
                hunks[-1].append(edit)
            else:
                hunks.append([edit])
        return hunks or [[Edit(0, 0, ())]]  # An empty file comes or goes.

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
        return edited(old, chosen), edited(old, others)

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


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(old: list[str], hunk: list[Edit], start: int, end: int) -> Iterator[str]:
    for edit in [*hunk, Edit(end, end, ())]:
        yield from (f" {line}" for line in old[start : edit.start])
        yield from (f"-{line}" for line in old[edit.start : edit.end])
        yield from (f"+{line}" for line in edit.lines)
        start = edit.end
