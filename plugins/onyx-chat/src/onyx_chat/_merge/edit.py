"""A merge from start to finish: cut into blocks, place each, reindent, splice, check."""

import ast
import warnings
from collections.abc import Sequence
from itertools import pairwise

from onyx_chat._merge.anchors import File
from onyx_chat._merge.blocks import Block, blocks, separated
from onyx_chat._merge.indentation import Evidence, Reindent, choose
from onyx_chat._merge.lines import BOM, Line, keys, solid, split
from onyx_chat._merge.markers import inline_markers, markers
from onyx_chat._merge.matching import pairs
from onyx_chat._merge.outline import definitions, is_closer
from onyx_chat._merge.placing import place
from onyx_chat._merge.refusal import MergeRefused, quoted
from onyx_chat._merge.restyle import joined, reusing

MAX_LINES = 100_000
MAX_CHARACTERS = 10_000_000
MAX_BLOCKS = 200


def merge_edit(original: str, snippet: str, path: str) -> str:
    """`original` with a partial `snippet` merged in, indented as the file is.

    Lines that the snippet does not change stay byte for byte. `path` names the language, and
    is not opened. Raises `MergeRefused` where the place of any part is in doubt.
    """
    try:
        merged = _merged(original, snippet)
        _check_syntax(original, merged, path)
    except MergeRefused as reason:
        advice = "Ask for the whole function or the whole file."
        raise MergeRefused(f"The edit to {path} was not merged: {reason}. {advice}") from None
    return merged


def is_fragment(original: str, snippet: str, path: str) -> bool:
    """Whether `snippet` is clearly a part of the file, rather than a new version of all of it."""
    old, new = solid(split(original)), solid(split(snippet))
    if not old or not new:
        return False
    if markers(old, new) or inline_markers(old, new) or new[0].depth > old[0].depth:
        return True
    outline = definitions(old)
    had, has = {found.name for found in outline}, {found.name for found in definitions(new)}
    shown = set(keys(new))
    head = old[: outline[0].start] if outline else old[:1]
    if shown.intersection(keys(head)):
        return False
    if had & has:
        return bool(had - has) or (bool(head) and outline[0].name in has and len(head) > 1)
    # No definition in common: a few lines between unchanged ones.
    return len(new) < len(old) and {new[0].key, new[-1].key} <= set(keys(old[1:]))


def _merged(original: str, snippet: str) -> str:
    for text in (original, snippet):
        if len(text) > MAX_CHARACTERS or max(map(text.count, "\r\n")) > MAX_LINES:
            raise MergeRefused(
                f"the limit is {MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters"
            )
    old, new = split(original), split(snippet)
    file = File(solid(old))
    if not file.lines:
        raise MergeRefused("the file is empty, so there is nothing to merge into")
    placed = _placed(file, new)
    evidence = [_repeated(file.lines[span.start : span.stop], block) for block, span in placed]
    way = choose(file.lines, [line for block, _ in placed for line in block.lines], evidence)
    result: list[Line | str] = []
    done = 0
    for (block, span), repeated in zip(placed, evidence, strict=True):
        start, stop, above, below = _with_blank_lines(file, block, span)
        shown = new[block.lines[0].number : block.lines[-1].number + 1]
        reindent = way.fitted(repeated or _headers(file, block, span))
        lines = reusing(old[start:stop], _rewritten(shown, repeated, reindent))
        result += [*old[done:start], *above, *lines, *below]
        done = stop
    return joined(original, result + list(old[done:]))


def _placed(file: File, snippet: Sequence[Line]) -> list[tuple[Block, range]]:
    """Each block with the lines that it replaces, in the file's order."""
    found = blocks(file, snippet)
    if len(found) <= MAX_BLOCKS:
        found = [part for block in found for part in separated(file, block)]
    if not 0 < len(found) <= MAX_BLOCKS:
        raise MergeRefused(f"it has over {MAX_BLOCKS} parts" if found else "it holds no code")
    placed: list[tuple[Block, range]] = []
    for block in found:
        if not (block.marker_above and all(map(is_closer, block.lines))):
            placed.append((block, place(file, block, _scope(file, block, placed))))
    placed.sort(key=lambda item: (item[1].start, item[1].stop))
    for (_, earlier), (block, later) in pairwise(placed):
        if later.start < earlier.stop:
            raise MergeRefused(f"the part at {quoted(block.lines[0].text)} overlaps another")
    return placed


def _scope(file: File, block: Block, placed: Sequence[tuple[Block, range]]) -> range:
    """A block indented under a class or function that the snippet named may be inside it."""
    for earlier, span in reversed(placed):
        for found in reversed(earlier.definitions):
            if (
                found.end == len(earlier.lines)
                and earlier.lines[found.header].depth < block.lines[0].depth
            ):
                for twin in file.namesakes(found.name, span)[:1]:
                    inside = range(placed[-1][1].stop, twin.end)
                    near, anywhere = (
                        file.head(block.lines, inside),
                        file.head(block.lines, file.everywhere),
                    )
                    if near and anywhere and near.size == anywhere.size:
                        return inside
    return file.everywhere


def _repeated(old: Sequence[Line], block: Block) -> Evidence:
    return [(old[x], block.lines[y]) for x, y in pairs(keys(old), keys(block.lines))]


def _headers(file: File, block: Block, span: range) -> Evidence:
    return [(file.lines[span.start], block.lines[0])] if span else []


def _with_blank_lines(
    file: File, block: Block, span: range
) -> tuple[int, int, list[str], list[str]]:
    if span:
        return file.lines[span[0]].number, file.lines[span[-1]].number + 1, [], []
    if span.start:
        end = file.lines[-1].number + 1
        gap = block.lines[0].number - (block.marker_above.number if block.marker_above else 0) - 1
        return end, end, [""] * max(gap, 1), []
    gap = (block.marker_below.number if block.marker_below else 0) - block.lines[-1].number - 1
    return 0, 0, [], [""] * gap


def _rewritten(shown: Sequence[Line], repeated: Evidence, reindent: Reindent) -> list[str]:
    """The block in the file's indentation. A repeated line keeps its trailing spaces."""
    copies = {new.number: old for old, new in repeated}
    return [
        reindent(line) + copies.get(line.number, line).body if line.key else "" for line in shown
    ]


def _check_syntax(original: str, merged: str, path: str) -> None:
    if path.lower().endswith((".py", ".pyi")):
        if not _is_python(merged) and _is_python(original):
            raise MergeRefused("the result would not be valid Python")
    elif merged.count("{") - merged.count("}") != original.count("{") - original.count("}") == 0:
        raise MergeRefused("the result would have unbalanced braces")


def _is_python(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text.lstrip(BOM).encode(errors="replace").decode())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
