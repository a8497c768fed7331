"""A merge from start to finish: cut into blocks, place each, reindent, splice, check."""

import re
from collections.abc import Sequence
from itertools import pairwise

from attrs import evolve

from onyx_chat._merge.anchors import File
from onyx_chat._merge.blocks import Block, Sibling, blocks
from onyx_chat._merge.checks import (
    check_bodies,
    check_imports,
    check_losses,
    check_stand_ins,
    check_strays,
    check_syntax,
)
from onyx_chat._merge.diff import pairs
from onyx_chat._merge.imports import changed_imports
from onyx_chat._merge.indentation import Reindent, Repeated, translation
from onyx_chat._merge.lines import Line, keys, solid, split
from onyx_chat._merge.markers import inline_markers, markers
from onyx_chat._merge.outline import definitions
from onyx_chat._merge.placement import Placement
from onyx_chat._merge.refusal import MergeRefused, quoted
from onyx_chat._merge.restyle import joined, reusing

_WORD = re.compile(r"\w+")
MAX_LINES = 100_000
MAX_CHARACTERS = 10_000_000
_NAME = re.compile(r"[\w$]+")

Placed = tuple[Block, range]


def merge_edit(original: str, snippet: str, path: str) -> str:
    """`original` with a partial `snippet` merged in, indented as the file is.

    Lines that the snippet does not change stay byte for byte. `path` names the language, and
    is not opened. Raises `MergeRefused` where the place of any part is in doubt.
    """
    if original.startswith("\ufeff"):  # A caller may have read the file without the workspace.
        return "\ufeff" + merge_edit(original.lstrip("\ufeff"), snippet.lstrip("\ufeff"), path)
    try:
        old, new = _lines(original), _lines(snippet)
        file = File(solid(old), changed_imports(solid(old), solid(new)))
        merged = joined(original, _spliced(file, old, new, _placed(file, solid(new))))
        check_bodies(original, merged, path, is_quoted=True)
        check_imports(file, merged)
        check_syntax(original, merged, path)
    except MergeRefused as reason:
        advice = "Ask for the whole function or the whole file."
        raise MergeRefused(f"The edit to {path} was not merged: {reason}. {advice}") from None
    return merged


def is_fragment(original: str, snippet: str) -> bool:
    """Whether `snippet` is clearly only a part of `original`."""
    old, new = solid(split(original)), solid(split(snippet))
    if not old or not new:
        return False
    if markers(old, new) or inline_markers(old, new) or new[0].depth > old[0].depth:
        return True
    outline = definitions(old)
    had, has = {found.name for found in outline}, {found.name for found in definitions(new)}
    head = old[: outline[0].decorators if outline else 1]
    if set(keys(new)).intersection(keys(head)):
        return False
    if had & has:
        return bool(had - has) or _lacks_the_rest(old, new)
    # No definition in common: a few lines from the middle, between unchanged ones.
    return len(new) < len(old) and {new[0].key, new[-1].key} <= set(keys(old[1:-1]))


def _lacks_the_rest(old: Sequence[Line], new: Sequence[Line]) -> bool:
    """Whether `new` changes the file's only definitions, and omits other code that must stay."""
    if not Block(new).is_only_definitions or set(keys(new)) <= set(keys(old)):
        return False  # If it changes nothing, it is there to delete the rest.
    outline = definitions(old)
    inside = {at for found in outline for at in range(found.start, found.end)}
    if any(at not in inside for at in range(outline[0].end, len(old))):
        return True
    # An import may have gone with its last use.
    head, used = (set(_WORD.findall(" ".join(keys(part)))) for part in (old[: min(inside)], new))
    return bool(head & used)


def _lines(text: str) -> list[Line]:
    if len(text) > MAX_CHARACTERS or max(text.count("\r"), text.count("\n")) > MAX_LINES:
        raise MergeRefused(f"the limit is {MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters")
    return split(text)


def _placed(file: File, snippet: Sequence[Line]) -> list[Placed]:
    """Each block with the solid lines that it replaces, in the file's order."""
    if not file.lines:
        raise MergeRefused("the file is empty")
    if _only_renames(file, whole := Block(snippet)):
        return [(whole, file.everywhere)]
    placed: list[Placed] = []
    signposts: list[tuple[int, int]] = []  # The depth and end of each open class or function.
    reached = 0
    for block in blocks(file, snippet):
        depth = min(line.depth for line in block.lines)
        signposts = [(above, end) for above, end in signposts if above < depth]
        within = range(reached, signposts[-1][1]) if signposts else file.everywhere
        placement = Placement(file, block, within)
        span = placement.span()
        reached = reached if placement.sibling else span.stop
        check_losses(file, block, span, placement.head, placement.tail)
        check_stand_ins(file, block, span)
        check_strays(file, block, span)
        placed.append((evolve(block, sibling=placement.sibling), span))
        signposts += _signposts(file, block, span)
    if not placed:
        raise MergeRefused("it holds no code")
    placed.sort(key=lambda item: (item[1].start, item[1].stop))
    for (_, earlier), (block, later) in pairwise(placed):
        if later.start < earlier.stop:
            raise MergeRefused(f"the part at {quoted(block.lines[0].text)} overlaps another")
    return placed


def _only_renames(file: File, block: Block) -> bool:
    """Whether `block` is the file, line for line, so that a missing name was not left out."""
    if len(block.lines) != len(file.lines) or len(block.definitions) != len(file.definitions):
        return False
    twins = zip(file.definitions, block.definitions, strict=True)
    names = {was.name: now.name for was, now in twins if was.name != now.name}
    return bool(names) and all(
        now in (was, _NAME.sub(lambda word: names.get(word[0], word[0]), was))
        for was, now in zip(keys(file.lines), keys(block.lines), strict=True)
    )


def _signposts(file: File, block: Block, span: range) -> list[tuple[int, int]]:
    """An unchanged header is shown only to say where the blocks indented under it belong."""
    if keys(block.lines) != keys(file.lines[span.start : span.stop]):
        return []
    return [
        (block.lines[found.header - span.start].depth, found.end)
        for found in file.around(span.stop - 1)
        if found.header in span and span.stop < found.end
    ]


def _spliced(
    file: File, old: Sequence[Line], new: Sequence[Line], placed: Sequence[Placed]
) -> list[Line | str]:
    repeats = [_repeated(file.lines[span.start : span.stop], block) for block, span in placed]
    reindent = translation(file.lines, [x for block, _ in placed for x in block.lines], repeats)
    result: list[Line | str] = []
    done = 0
    for (block, span), repeated in zip(placed, repeats, strict=True):
        if span:  # An addition keeps the margin of the block before it.
            reindent = reindent.aligning(*_counterparts(file, block, span, repeated))
        start, stop = _line_numbers(file, span)
        if block.sibling:
            lines = _beside(block.sibling, block, new, reindent)
        else:
            lines = _rewritten(new[_shown(block, span)], repeated, reindent)
        result += [*old[done:start], *reusing(old[start:stop], lines)]
        done = stop
    return [*result, *old[done:]]


def _beside(sibling: Sibling, block: Block, new: Sequence[Line], reindent: Reindent) -> list[str]:
    shown = new[block.lines[0].number : block.lines[-1].number + 1]
    reindent = reindent.aligning(sibling.line, block.lines[0])
    return [*[""] * sibling.gap, *_rewritten(shown, [], reindent)]


def _repeated(old: Sequence[Line], block: Block) -> Repeated:
    return [(old[x], block.lines[y]) for x, y in pairs(keys(old), keys(block.lines))]


def _counterparts(file: File, block: Block, span: range, repeated: Repeated) -> tuple[Line, Line]:
    """A line of the file and the snippet's version of it, which belong at the same depth."""
    for found in block.definitions[:1]:
        if found.start == 0 and (twin := file.twin(found.name, block.lines[found.header], span)):
            return file.lines[twin.header], block.lines[found.header]
    return repeated[0] if repeated else (file.lines[span.start], block.lines[0])


def _line_numbers(file: File, span: range) -> tuple[int, int]:
    stop = file.lines[span.stop - 1].number + 1 if span.stop else 0
    return file.lines[span.start].number if span else stop, stop


def _shown(block: Block, span: range) -> slice:
    """The block's lines, blank ones too. An addition brings the gap beside its marker."""
    start, stop = block.lines[0].number, block.lines[-1].number + 1
    if not span and block.marker_above:
        start = block.marker_above.number + 1
    if not span and block.marker_below:
        stop = block.marker_below.number
    return slice(start, stop)


def _rewritten(shown: Sequence[Line], repeated: Repeated, reindent: Reindent) -> list[str]:
    copies = {new.number: old for old, new in repeated}

    def text(line: Line) -> str:
        old = copies.get(line.number)
        if old and not old.indent and not line.indent:  # As in a string of several lines.
            return old.text
        return reindent(line) + (old or line).body if line.key else ""

    return [text(line) for line in shown]
