"""Cuts a snippet into blocks, each of which replaces one stretch of the file."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from attrs import frozen

from onyx_chat._merge.anchors import File
from onyx_chat._merge.lines import Line, keys, solid
from onyx_chat._merge.markers import inline_markers, markers
from onyx_chat._merge.outline import Definition, definitions
from onyx_chat._merge.refusal import MergeRefused, quoted


@frozen(slots=False)
class Block:
    lines: Sequence[Line]  # Solid ones only.
    marker_above: Line | None = None
    marker_below: Line | None = None
    next_line: Line | None = None  # What follows the marker below.

    @cached_property
    def definitions(self) -> list[Definition]:
        return definitions(self.lines)

    @property
    def is_marked(self) -> bool:
        return bool(self.marker_above or self.marker_below)


def blocks(file: File, snippet: Sequence[Line]) -> list[Block]:
    lines = solid(snippet)
    for line in inline_markers(file.lines, lines):
        raise MergeRefused(f"{quoted(line.text)} mixes code with a placeholder")
    marks = set(markers(file.lines, lines))
    cuts = [-1, *(at for at, line in enumerate(lines) if line in marks), len(lines)]
    line_at = dict(enumerate(lines)).get
    return [
        Block(lines[above + 1 : below], line_at(above), line_at(below), line_at(below + 1))
        for above, below in pairwise(cuts)
        if above + 1 < below
    ]


def separated(file: File, block: Block) -> list[Block]:
    """Models list changed functions one after another, silently skipping those between."""
    if block.is_marked and not _is_only_definitions(block):
        return [block]
    shown = set(keys(block.lines))
    names = {found.name for found in block.definitions}
    earlier = {b.header: a for a, b in pairwise(file.definitions)}
    cuts, reached = [0], 0
    for found in block.definitions:
        twins = file.namesakes(found.name, file.everywhere)
        if len(twins) == 1:
            twin, previous = twins[0], earlier.get(twins[0].header)
            skips = previous and previous.name not in names
            apart = skips or (
                twin.start
                and file.lines[twin.start - 1].key not in shown
                and previous
                and previous.end < twin.start
            )
            if found.start and (apart or twin.header < reached):
                cuts.append(found.start)
            reached = twin.header
    parts = [block.lines[a:b] for a, b in pairwise([*cuts, len(block.lines)])]
    if len(parts) == 1 or all(map(file.holds, parts)):  # The gap is itself the edit.
        return [block]
    return [
        Block(parts[0], block.marker_above),
        *map(Block, parts[1:-1]),
        Block(parts[-1], None, block.marker_below, block.next_line),
    ]


def _is_only_definitions(block: Block) -> bool:
    covered = 0
    for found in block.definitions:
        if found.start <= covered:
            covered = max(covered, found.end)
    return covered == len(block.lines)
