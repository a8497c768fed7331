"""Tells a rename from other edits, and finds the sites that it has not reached."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from attrs import frozen

from onyx_kernel import Suggestion
from onyx_zeta._change import Change, difference

_LONGEST_NAME = 200
_LETTER = r"[\w\u0300-\u036f]"  # With combining accents.
_WORD = re.compile(f"{_LETTER}{{0,{_LONGEST_NAME}}}")
_TOKEN = re.compile(f"{_LETTER}+|.", re.DOTALL)
# To swap one of these for another changes the meaning at one place, and renames nothing.
_RESERVED = """
    and as assert async await bool break case catch char class const continue def del do double
    elif else enum except export extends false False final finally float fn for from func function
    if import in int interface is lambda let long mut nil None not null or pass private protected
    pub public raise return static str struct switch throw true True try undefined var void while
    with yield
"""
_KEYWORDS = frozenset(_RESERVED.split())


@frozen
class Rename:
    old: str
    new: str

    def sites(self, text: str, cursor: int) -> Iterator[Suggestion]:
        """Each whole word that still has the old name, from the cursor on and round again."""
        # With the name first, the search skips ahead to it. `\n` holds no variable `n`.
        escape = rf"(?<!\\{self.old})" if len(self.old) == 1 else ""
        site = re.compile(f"{self.old}(?<!{_LETTER}{self.old}){escape}(?!{_LETTER})")
        first = max(cursor - len(self.old), 0)
        for found in site.finditer(text, first):
            yield Suggestion(*found.span(), self.new)
        for found in site.finditer(text):
            if found.start() >= first:
                break
            yield Suggestion(*found.span(), self.new)


def whole_words(change: Change, new: str) -> Change:
    """`change`, widened over the words that it touches."""
    before = _word_length(new[max(change.start - _LONGEST_NAME, 0) : change.start][::-1])
    after = _word_length(new[change.new_end : change.new_end + _LONGEST_NAME])
    return Change(change.start - before, change.old_end + after, change.new_end + after)


def rename_between(old: str, new: str) -> Rename | None:
    """The rename, if the texts differ only in that one name became another, at any sites."""
    span = whole_words(difference(old, new), new)
    tokens = zip_longest(
        (found[0] for found in _TOKEN.finditer(old, span.start, span.old_end)),
        (found[0] for found in _TOKEN.finditer(new, span.start, span.new_end)),
        fillvalue="",
    )
    swaps = (pair for pair in tokens if pair[0] != pair[1])
    first = next(swaps, None)
    if first and all(map(_is_name, first)) and all(swap == first for swap in swaps):
        return Rename(*first)
    return None


def _word_length(text: str) -> int:
    found = _WORD.match(text)
    return found.end() if found else 0


def _is_name(token: str) -> bool:
    return token.isidentifier() and len(token) < _LONGEST_NAME and token not in _KEYWORDS
