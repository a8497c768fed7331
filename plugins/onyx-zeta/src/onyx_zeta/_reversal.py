"""Whether a rewrite takes back something that the user has just changed."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from onyx_zeta._change import difference, line_end, line_start
from onyx_zeta._ring import Edit

_TOKEN = re.compile(r"\w+|[ \t]+|.", re.DOTALL)


class _Hunk(NamedTuple):
    old: str
    new: str
    left: tuple[str, ...]
    right: tuple[str, ...]
    """The words on each side, which tell one place from another."""


def undoes(region: str, rewrite: str, edits: Iterable[Edit]) -> bool:
    """Also in part, or along with other changes."""
    made = [hunk for edit in edits for hunk in _hunks(edit.old, edit.new)]
    return any(
        back.old in hunk.old
        and back.new in hunk.new
        and (bool(back.old and back.new) == bool(hunk.old and hunk.new))
        and (back.left == hunk.left or back.right == hunk.right)
        for back in _hunks(rewrite, region)
        for hunk in made
    )


def _hunks(old: str, new: str) -> Iterator[_Hunk]:
    span = difference(old, new)
    start, end = line_start(new, span.start, 2), line_end(new, span.new_end, 2)
    before = _TOKEN.findall(old, start, end + len(old) - len(new))
    after = _TOKEN.findall(new, start, end)
    for kind, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if kind != "equal":
            left, right = ([t for t in side if t.strip()] for side in (after[:c], after[d:]))
            yield _Hunk("".join(before[a:b]), "".join(after[c:d]), (*left[-3:],), (*right[:3],))
