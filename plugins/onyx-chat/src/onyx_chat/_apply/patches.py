"""Blocks that describe an edit: unified diffs, and SEARCH/REPLACE pairs. They apply exactly."""

import re
from itertools import pairwise

from attrs import define, field

from onyx_chat._apply.languages import language_of_file
from onyx_kernel import OnyxError

MOST_SWAPS = 200
_NOTHING = "/dev/null"
_SEARCH = re.compile(r"^[ \t]*(?:<{4,9}|-{7}) ?SEARCH\b", re.MULTILINE)
_DIVIDER = re.compile(r"\s*={4,9}\s*")
_REPLACE = re.compile(r"\s*(?:>{4,9}|\+{7}) ?REPLACE\b")
_DIFF_START = re.compile(r"\s*(?:diff --git |@@ |--- [^\n]+\n\+\+\+ |\*\*\* Begin Patch)")
_HUNK_START = re.compile(r"@@ -(\d{1,9})")
_GIT_HEADERS = ("diff ", "index ", "new file mode", "deleted file mode", "\\")


@define
class Swap:
    old: list[str] = field(factory=list)
    new: list[str] = field(factory=list)
    line: int | None = None


@define
class Patch:
    path: str | None
    swaps: list[Swap] = field(factory=list)
    deletes: bool = False
    flaw: str = ""
    """Why it cannot be applied to any file."""


def patches_in(text: str, language: str, path: str | None) -> list[Patch]:
    """One for each file, or none if the block is a file's content."""
    lines = text.removesuffix("\n").split("\n")
    kind = language_of_file(path or "")
    if kind == "diff":
        return []
    if language == "delete":
        return [Patch(path, deletes=True)]
    if _SEARCH.search(text):
        return _search_and_replace(lines, path)
    signs = {line[:1] for line in lines}
    is_marked_up = {"+", "-"} <= signs <= {"+", "-", " ", ""} and (kind or language) != "md"
    if language == "diff" or _DIFF_START.match(text) or is_marked_up:
        return _unified(lines, path)
    return []


def patched(text: str, patch: Patch) -> str:
    """`text`, with plain line ends, after the patch."""
    if patch.flaw:
        raise OnyxError(patch.flaw)
    if len(patch.swaps) > MOST_SWAPS:
        raise OnyxError(f"The block has over {MOST_SWAPS} edits for one file.")
    text = "\n" + text.removeprefix("\ufeff").replace("\r\n", "\n")
    text += "" if text.endswith("\n") else "\n"
    growth = 0
    for swap in patch.swaps:
        old, new = ("\n".join(["", *lines, ""]) for lines in (swap.old, swap.new))
        place = text.find(old)
        if place < 0:
            raise OnyxError("The lines that the block would replace are not in the file.")
        if text.find(old, place + 1) >= 0:
            place = len("\n".join(text.split("\n")[: (swap.line or 0) + growth]))
            if not (swap.line and swap.old and text.startswith(old, place)):
                raise OnyxError("The block's edit fits more than one place in the file.")
        text = text[:place] + new + text[place + len(old) :]
        growth += len(swap.new) - len(swap.old)
    return text[1:]


def _search_and_replace(lines: list[str], path: str | None) -> list[Patch]:
    patches = [Patch(path)]
    swap, side = Swap(), None
    for line in lines:
        if side is None and _SEARCH.match(line):
            swap = Swap()
            side = swap.old
        elif side is swap.old and _DIVIDER.fullmatch(line):
            side = swap.new
        elif side is swap.new and _REPLACE.match(line):
            patches[-1].swaps.append(swap)
            side = None
        elif side is not None:
            side.append(line)
        elif " " not in line.strip() and language_of_file(line.strip()):
            patches.append(Patch(line.strip()))
        elif line.strip():
            patches[-1].flaw = "The block has text outside its SEARCH/REPLACE pairs."
    if side is not None:
        patches[-1].flaw = "A SEARCH/REPLACE pair in the block is incomplete."
    return [patch for patch in patches if patch.swaps or patch.flaw]


def _unified(lines: list[str], path: str | None) -> list[Patch]:
    pairs = enumerate(pairwise(lines))
    starts = [n for n, (old, new) in pairs if old.startswith("--- ") and new.startswith("+++ ")]
    if not starts:
        return [_with_hunks(Patch(path), lines)]
    patches = []
    for start, end in pairwise([*starts, len(lines)]):
        old, new = (line[4:].partition("\t")[0].strip(' "') for line in lines[start : start + 2])
        if old.startswith(("a/", _NOTHING)) and new.startswith(("b/", _NOTHING)):
            old, new = old.removeprefix("a/"), new.removeprefix("b/")
        patch = Patch(old if new == _NOTHING else path or new, deletes=new == _NOTHING)
        if path is None and old != new and _NOTHING not in (old, new):
            patch.flaw = f"The diff renames {old}, which Onyx does not do."
        patches.append(_with_hunks(patch, lines[start + 2 : end]))
    return patches


def _with_hunks(patch: Patch, lines: list[str]) -> Patch:
    """The line counts in a hunk's header are ignored, since models get them wrong."""
    swaps = [Swap()]
    for line in "\n".join(lines).rstrip("\n").split("\n"):
        if line.startswith("@@"):
            start = _HUNK_START.match(line)
            swaps.append(Swap(line=int(start[1]) if start else None))
        elif line[:1] in ("", " ", "+", "-"):
            swaps[-1].old += [] if line[:1] == "+" else [line[1:]]
            swaps[-1].new += [] if line[:1] == "-" else [line[1:]]
        elif not line.startswith(_GIT_HEADERS):
            patch.flaw = "The block is not a well-formed unified diff."
    patch.swaps = [swap for swap in swaps if swap.old != swap.new]
    return patch
