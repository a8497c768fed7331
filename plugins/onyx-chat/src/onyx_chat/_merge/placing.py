"""Decides which stretch of the file a block replaces.

Each end of a block is fixed by its anchor (unchanged lines that occur once), or by the function
that begins or ends there. An end with neither is new code, and replaces nothing.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from onyx_chat._merge.anchors import Anchor, File
from onyx_chat._merge.blocks import Block
from onyx_chat._merge.lines import Line, keys
from onyx_chat._merge.matching import pairs
from onyx_chat._merge.outline import Definition, is_closer
from onyx_chat._merge.refusal import MergeRefused, quoted

FIRM = 2  # Lines in an anchor that chance does not explain.
_MAX_DROPPED_BY_WEAK_ANCHOR = 5
_MAX_DROPPED_UNMARKED = 20
_NEARBY = 3


def place(file: File, block: Block, within: range) -> range:
    """The solid lines of the file that the block stands for."""
    head = file.head(block.lines, within)
    start = _start(file, block, head, within)
    tail = _tail(file, block, start, within)
    end = _end(file, block, tail, range(start or within.start, within.stop))
    if start is None and end is None:
        return _at_an_edge(file, block, head or tail)
    if start is None:
        start = _open_start(file, block, head, tail, end or 0, within)
    elif end is None:
        end = _open_end(file, block, head, tail, start)
    span = range(start, end or 0)
    _check_dropped(file, block, span, head, tail)
    return span


def _twin(file: File, block: Block, found: Definition, within: range) -> Definition | None:
    """The file's own version of one of the block's definitions."""
    twins = file.namesakes(found.name, within)
    if len(twins) > 1:
        header = block.lines[found.header].key
        twins = [twin for twin in twins if file.lines[twin.header].key == header]
    return twins[0] if len(twins) == 1 else None


def _start(file: File, block: Block, head: Anchor | None, within: range) -> int | None:
    anchored = head.start if head and head.unique else None
    first = next((found for found in block.definitions[:1] if found.start == 0), None)
    if first is None:
        return anchored
    twin = _twin(file, block, first, within)
    if (
        head
        and head.unique
        and head.size >= FIRM
        and (not twin or head.start in range(twin.start, twin.end))
    ):
        return anchored
    if twin is None:
        return anchored if head and head.size > first.header else None
    # Comments and decorators that the block does not show are kept.
    if first.decorators and _alike(
        block.lines[: first.decorators], file.lines[twin.start : twin.decorators]
    ):
        return twin.start
    return twin.decorators if first.header else twin.header


def _tail(file: File, block: Block, start: int | None, within: range) -> Anchor | None:
    """The block's last lines, sought after its start; if need be, in the same function."""
    tail = file.tail(block.lines, range(start or within.start, within.stop))
    if tail and not tail.unique and start is not None:
        for enclosing in file.around(start)[-1:]:
            near = file.tail(block.lines, range(start, enclosing.end))
            if near and near.size == tail.size:
                return near
    return tail


def _end(file: File, block: Block, tail: Anchor | None, within: range) -> int | None:
    anchored = tail.end if tail and tail.unique else None
    firm = anchored is not None and tail is not None and tail.size >= FIRM
    last = block.definitions[-1] if block.definitions else None
    if last is None or last.end < len(block.lines):
        return anchored
    twin = _twin(file, block, last, within)
    if twin is None:
        is_new = not file.namesakes(last.name, within)
        return anchored if firm or not is_new else None
    if anchored == twin.end:
        return anchored
    header, final = block.lines[last.header], block.lines[-1]
    if is_closer(final) and final.depth == header.depth:
        return twin.end
    if firm and last.start and not twin.header < (anchored or 0) < twin.end:
        return anchored
    stops_early = anchored is not None and twin.header < anchored < twin.end
    marker = block.marker_below
    if stops_early and marker and (firm or marker.depth > header.depth):
        return anchored
    if marker and marker.depth > header.depth and not _introduces_next(file, block, twin):
        return None
    returns = (
        final.key.startswith(("return", "raise"))
        and final.depth
        == file.lines[twin.end - 1].depth - file.lines[twin.header].depth + header.depth
    )
    if (
        (stops_early and not returns)
        or is_closer(file.lines[twin.end - 1])
        and file.lines[twin.end - 1].depth == file.lines[twin.header].depth
    ):
        raise MergeRefused(f"it is unclear whether the rest of {twin.name} stays or goes")
    return twin.end


def _introduces_next(file: File, block: Block, twin: Definition) -> bool:
    """Whether the marker below is indented only to line up with code beyond this function."""
    marker, following = block.marker_below, block.next_line
    if not (marker and following and marker.depth == following.depth):
        return False
    return following.key.startswith(("def ", "async def ", "@")) and following.key not in keys(
        file.lines[twin.header : twin.end]
    )


def _open_start(
    file: File, block: Block, head: Anchor | None, tail: Anchor | None, end: int, within: range
) -> int:
    """Where a block begins whose first lines are no anchor."""
    known = [(d, twin) for d in block.definitions if (twin := _twin(file, block, d, within))]
    if known and known[0][1].end <= end:
        found, twin = known[0]
        new, start = (
            block.lines[: found.start],
            twin.start if found.start < found.decorators else twin.decorators,
        )
    elif tail and tail.unique:
        new, start = block.lines[: -tail.size], tail.start
    else:
        raise _unanchored(block.lines[0], head)
    if start and (
        (head and not block.definitions)
        or _alike(new, file.lines[max(0, start - len(new) - _NEARBY) : start])
    ):
        raise _unanchored(block.lines[0], head)
    return start


def _open_end(
    file: File, block: Block, head: Anchor | None, tail: Anchor | None, start: int
) -> int:
    """Where a block ends whose last lines are no anchor."""
    within = range(start, len(file.lines))
    known = [(d, twin) for d in block.definitions if (twin := _twin(file, block, d, within))]
    if known and known[-1][0].end < len(block.lines):
        new, end = block.lines[known[-1][0].end :], known[-1][1].end
    elif head and head.start == start:
        new, end = block.lines[head.size :], head.end
    elif known and known[-1][0].header < _NEARBY:
        new, end = block.lines[known[-1][0].header + 1 :], known[-1][1].header + 1
    else:
        raise _unanchored(block.lines[-1], tail)
    if end < len(file.lines) and _alike(new, file.lines[end : end + len(new) + _NEARBY]):
        raise _unanchored(block.lines[-1], tail)
    return end


def _at_an_edge(file: File, block: Block, anchor: Anchor | None) -> range:
    """New code with a marker on one side only goes at that end of the file."""
    first, size = block.lines[0], len(file.lines)
    known = any(file.namesakes(found.name, file.everywhere) for found in block.definitions)
    if not known and not first.depth:
        if (
            block.marker_above
            and not block.marker_below
            and block.definitions
            and not _alike(block.lines, file.lines[-len(block.lines) :])
        ):
            return range(size, size)
        if (
            block.marker_below
            and not block.marker_above
            and not _alike(block.lines, file.lines[:_NEARBY])
            and not file.lines[0].key.startswith(("#!", '"""', "<", "package "))
        ):
            return range(0)
    raise _unanchored(first, anchor)


def _check_dropped(
    file: File, block: Block, span: range, head: Anchor | None, tail: Anchor | None
) -> None:
    """Refuse where lines would go that the model may only have skipped."""
    old = file.lines[span.start : span.stop]
    firm = all(anchor and anchor.unique and anchor.size >= FIRM for anchor in (head, tail))
    inside = [found for found in file.definitions if found.header in span]
    names = {found.name for found in block.definitions}
    lost = [found.name for found in inside if found.name not in names]
    if lost and not (
        firm
        and (
            block.is_marked
            or len(inside) <= len(block.definitions)
            or (head and tail and head.size + tail.size >= len(block.lines))
        )
    ):
        raise MergeRefused(f"it is unclear whether {lost[0]} stays or goes")
    if any(
        found.header in span and found.end == span.stop and found.start <= span.start
        for found in inside
    ):
        return
    kept = len(pairs(keys(old), keys(block.lines)))
    limit = (
        (len(old) if block.is_marked else _MAX_DROPPED_UNMARKED)
        if firm
        else _MAX_DROPPED_BY_WEAK_ANCHOR
    )
    if len(old) - max(kept, len(block.lines)) > limit:
        raise MergeRefused(f"it would delete {len(old) - kept} lines after {quoted(old[0].text)}")


def _alike(new: Sequence[Line], old: Sequence[Line]) -> bool:
    """Whether the new lines could be a changed copy of the old ones, and so replace them."""
    return any(_resembles(a.key, b.key) for a in new[:20] for b in old[:20])


def _resembles(a: str, b: str) -> bool:
    if a.startswith(("import ", "from ", "#include", "use ")):
        return a.split()[:2] == b.split()[:2]
    words = [re.findall(r"\w+", text[:200]) for text in (a, b)]
    if not all(words):
        return False
    same_subject = words[0][0] == words[1][0] and words[0][0] not in (
        "def",
        "self",
        "this",
        "const",
        "function",
        "class",
    )
    return same_subject or SequenceMatcher(None, *words).ratio() > 0.6


def _unanchored(line: Line, anchor: Anchor | None) -> MergeRefused:
    if anchor and not anchor.unique:
        return MergeRefused(f"{quoted(line.text)} fits in more than one place")
    return MergeRefused(f"no unchanged line shows where {quoted(line.text)} belongs")
