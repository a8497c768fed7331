"""Guesses that a reply goes on as some earlier text did. Pure."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

LONGEST_MATCH = 32
_FINISHED_WORD = re.compile(r"\b\w+(?=(\W))")
_NAME = re.compile(r"\b[^\W\d]\w*")
_LONGEST_LINE = 200
_TAIL = 128
_CONTEXT = 16


def continuation(source: Sequence[int], tokens: Sequence[int], most: int) -> tuple[int, list[int]]:
    """The length of the longest end of `tokens` that is in `source`, and what last followed it."""
    array = np.asarray(source)
    starts, matched = np.arange(1, len(array)), 0
    for token in reversed(tokens[-LONGEST_MATCH:]):
        longer = starts[starts > matched]
        longer = longer[array[longer - matched - 1] == token]
        if not longer.size:
            break
        starts, matched = longer, matched + 1
    return (matched, list(source[starts[-1] : starts[-1] + most])) if matched else (0, [])


def with_rename(expected: str, reply: str) -> str:
    """If `reply` has just changed a word of `expected`, expect that change from there on."""
    if expected.startswith(reply):
        return expected
    # One token can finish a word and begin the next, so the last two are looked at.
    for word in list(_FINISHED_WORD.finditer(reply, max(len(reply) - _TAIL, 0)))[-2:]:
        before = re.escape(reply[max(word.start() - _CONTEXT, 0) : word.start()])
        anchor = "^" if word.start() < _CONTEXT else ""
        sites = list(re.finditer(rf"{anchor}{before}(\w+){re.escape(word[1])}", expected))
        if sites and all(site[1] != word[0] for site in sites):
            old, start = sites[0][1], sites[0].start(1)
            return expected[:start] + re.sub(rf"\b{old}\b", word[0], expected[start:])
    return expected


def renames_begun(prompt: str, expected: str) -> dict[str, str]:
    """Names in `expected`, with what one of its lines has in their place since an earlier version.

    The prompt shows that version, as a diff or as the text before an edit.
    """
    lines = (prompt.rpartition("\n")[2] + expected).splitlines()
    now = dict(gap for line in lines for gap in _gaps(line))
    unchanged, names = set(map(_bare, lines)), set(_NAME.findall(expected))
    earlier = (line for line in prompt.splitlines() if _bare(line) not in unchanged)
    gaps = (gap for line in earlier for gap in _gaps(line))
    return {old: now[around] for around, old in gaps if around in now and old in names}


def with_known_rename(expected: str, reply: str, old: str, new: str) -> str:
    """As `with_rename`, without waiting for the token that shows the word to be finished."""
    end = reply[-_CONTEXT - len(new) :]
    if not reply.endswith(new) or end in expected:
        return expected
    renamed = re.sub(rf"\b{old}\b", new, expected)
    return renamed if end in renamed else expected


def _bare(line: str) -> str:
    return line.lstrip("+- \t")


def _gaps(line: str) -> Iterator[tuple[tuple[str, str], str]]:
    """Each name of a line, after the text on both sides of it."""
    if len(line := _bare(line)) <= _LONGEST_LINE:
        for name in _NAME.finditer(line):
            if name[0] != line:
                yield (line[: name.start()], line[name.end() :]), name[0]
