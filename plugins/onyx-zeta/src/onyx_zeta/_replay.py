"""Turns two versions of a file into the edits that an editor would have reported."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from onyx_kernel import Activity, Buffer
from onyx_zeta._change import agreed, lines
from onyx_zeta._ring import RING_SIZE

_MOST_COMPARED_LINES = 2000


def replay(before: str, buffer: Buffer) -> Iterator[Activity]:
    """The hunks nearest to the cursor, ending with the nearest. Line ends are no difference."""
    old, new = lines(before), lines(buffer.text)
    row = buffer.text.count("\n", 0, buffer.cursor)
    hunks = _hunks(list(map(_bare, old)), list(map(_bare, new)))
    hunks = sorted(hunks, key=lambda hunk: max(hunk[2] - row, row - hunk[3] + 1))[:RING_SIZE]
    line_end = "\r\n" if "\r\n" in buffer.text else "\n"
    for undone in range(len(hunks), 0, -1):
        rows = new.copy()
        for old_first, old_last, first, last in sorted(hunks[:undone], reverse=True):
            rows[first:last] = old[old_first:old_last]
        text = line_end.join(map(_bare, rows))
        text += line_end if buffer.text.endswith("\n") else ""
        yield Activity("opened" if undone == len(hunks) else "edited", Buffer(buffer.path, text))
    yield Activity("edited" if hunks else "opened", buffer)


def _hunks(old: list[str], new: list[str]) -> list[tuple[int, ...]]:
    """Comparing lines can take quadratic time, so a very long difference stays one hunk."""
    shorter = min(len(old), len(new))
    head = agreed(lambda a, b: old[a:b] == new[a:b], shorter)
    tail = agreed(
        lambda a, b: old[-a - 1 : -b - 1 : -1] == new[-a - 1 : -b - 1 : -1], shorter - head
    )
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_COMPARED_LINES:
        return [(head, head + len(old), head, head + len(new))]
    codes = SequenceMatcher(None, old, new).get_opcodes()
    return [tuple(head + row for row in code[1:]) for code in codes if code[0] != "equal"]


def _bare(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")
