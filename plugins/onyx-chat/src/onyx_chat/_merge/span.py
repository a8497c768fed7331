"""Replaces one quoted span of a file, however the model has indented it or ended its lines."""

import re
from collections.abc import Sequence
from itertools import accumulate

from onyx_chat._merge.indentation import translation
from onyx_chat._merge.lines import BOM, Line, as_seen, keys, solid, split
from onyx_chat._merge.outline import is_closer
from onyx_chat._merge.refusal import MergeRefused
from onyx_chat._merge.restyle import restyled

_MOST_LINES_SHOWN = 20
_LONGEST_LINE = 200
_NEXT_CLAUSE = re.compile(r"(else|elif|except|finally|catch|case|end)\b")


def replace_span(original: str, old: str, new: str) -> str:
    """Raises `MergeRefused` unless `old` has exactly one place."""
    text, old, new = (re.sub(r"\r\n?", "\n", t.removeprefix(BOM)) for t in (original, old, new))
    if not old.strip():
        if text.strip():
            raise MergeRefused("`old` is empty. Copy into it the lines that `new` replaces.")
        return restyled(original, new)
    start = _only_place(as_seen(text), as_seen(old))
    if start is None:
        return restyled(original, _by_lines(split(text), split(old), split(new)))
    margin = text[text.rfind("\n", 0, start) + 1 : start]
    if margin.isspace() and "\n" not in old.strip() and _lacks(margin, split(new)):
        new = re.sub(r"\n(?=.*\S)", "\n" + margin, new)
    return restyled(original, text[:start] + new + text[start + len(old) :])


def _only_place(text: str, wanted: str) -> int | None:
    if (start := text.find(wanted)) < 0:
        return None
    if text.find(wanted, start + 1) >= 0:
        raise MergeRefused(
            "`old` matches more than one place. Add the lines around it, so that it matches one."
        )
    return start


def _lacks(margin: str, new: Sequence[Line]) -> bool:
    """Whether the lines after the first were written as if the file had no margin there."""
    if len(new) < 2 or not new[1].key:
        return False
    first, second = new[:2]
    if first.key.endswith((":", "{", "(", "[")):
        return second.depth <= len(margin.expandtabs(4)) + first.depth
    return second.depth == first.depth and not (is_closer(second) or _NEXT_CLAUSE.match(second.key))


def _by_lines(file: Sequence[Line], old: Sequence[Line], new: Sequence[Line]) -> str:
    """Whole lines are compared, without their indentation and the blank lines between them."""
    lines, quoted = solid(file), solid(old)
    compared, wanted = ("\n".join(["", *keys(side), ""]) for side in (lines, quoted))
    if (offset := _only_place(compared, wanted)) is None:
        raise MergeRefused(f"`old` is not in the file.{_nearest(file, quoted)}")
    first = compared.count("\n", 0, offset)
    repeated = list(zip(lines[first:], quoted, strict=False))
    indent = translation(lines, solid([*old, *new]), [repeated]).aligning(*repeated[0])
    unchanged = {copy.text: line.text for line, copy in repeated}
    replacement = [
        unchanged.get(line.text, indent(line) + line.body) if line.key else ""
        # The blank lines around `old` were not matched, so their copies in `new` are left out.
        for line in new[_shared_blanks(old, new) : len(new) - _shared_blanks(old[::-1], new[::-1])]
    ]
    texts = [line.text for line in file]
    texts[repeated[0][0].number : repeated[-1][0].number + 1] = replacement
    return "".join(f"{text}\n" for text in texts)


def _shared_blanks(old: Sequence[Line], new: Sequence[Line]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in pairs if a.key or b.key), 0)


def _nearest(file: Sequence[Line], quoted: Sequence[Line]) -> str:
    """The stretch with the most runs of three characters in common, found in linear time."""
    wanted = {run for line in quoted for run in _runs(line)}
    lines = solid(file)
    scores = (3 * len(runs & wanted) - len(runs - wanted) for runs in map(_runs, lines))
    sums, size = [0, *accumulate(scores)], min(len(quoted), len(lines))
    best = max(range(len(lines) - size + 1), key=lambda at: sums[at + size] - sums[at])
    if not any(_runs(line) & wanted for line in lines[best : best + size]):
        return " Read the file, and copy `old` from it."
    shown = file[lines[best].number : lines[best + size - 1].number + 1][:_MOST_LINES_SHOWN]
    excerpt = "\n".join(line.text[: 4 * _LONGEST_LINE] for line in shown)
    return f" The nearest text, from line {shown[0].number + 1}:\n{excerpt}"


def _runs(line: Line) -> set[str]:
    key = line.key[:_LONGEST_LINE].lower()
    return {key[at : at + 3] for at in range(len(key) - 2)}
