"""The terms of code and of questions. A term is kept only as a 30-bit hash."""

import re
import sys
import threading
from array import array
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from operator import add
from typing import TypeVar
from unicodedata import combining, normalize
from zlib import crc32

from Stemmer import Stemmer  # type: ignore[import-not-found]

from onyx_kernel import folded

_NAME = re.compile(r"\w[\w\u0300-\u036f]*(?:-\w[\w\u0300-\u036f]*)*")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_A-Za-z\d]+")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")  # Chinese and Japanese.
_MARKED_NAME = re.compile(r"(?<=[`.:])\w+|\w+(?=[`(]| defined\b)|(?<=[a-z] )[A-Z][a-z]+\b")
_LONGEST_NAME = 100
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about also am an and any are as at be been but by can could d did do does doesn don
        for from had has have how i if in into is isn it its just let ll m me my of on or our re s
        should so some t than that the their them then there these they this those to us ve was we
        were what when where which who why will with would you your""",
    )
)
_NO_SUBJECT = frozenset(
    re.findall(
        r"\w+",
        """afternoon again ahead all awesome bye cheers code continue cool day describe doing
        evening explain file fine fix go going good goodbye got great hello help here hey hi howdy
        lot meet morning much nice night no now ok okay perfect please review right say see show
        sorry sounds summarise summarize sure tell thank thanks today up very well work worked works
        yeah yep yes agreed correct exactly indeed lgtm look looks proceed sense stop wait wrong
        add another answer better change comment detail docstring example function give hint
        improve keep longer make mean means method more need one other please refactor rename
        shorter simpler simplify think try type use want way write""",
    )
)
_REQUESTS = frozenset(
    {
        "add",
        "allow",
        "avoid",
        "change",
        "defined",
        "fix",
        "handle",
        "improve",
        "instead",
        "make",
        "more",
    }
    | {"new", "no", "not", "only", "remove", "support", "update", "use"}
)
_REQUEST_WEIGHT, _WHOLE_NAME_WEIGHT, _PAIR_WEIGHT = 0.5, 0.8, 0.45
_SPACING = bytes(b if b > 127 or re.match(r"[\w-]", chr(b)) else 32 for b in range(256))
_MOST_REMEMBERED = 1 << 18
_Key = TypeVar("_Key", str, bytes)

_stemmer = Stemmer("english", 0)
_stemming = threading.Lock()


def words(text: str) -> list[str]:
    """`parseHTTPHeader(x)` gives `parse`, `http`, `header` and `x`."""
    return [part for name in _names(text) for part in _parts(name)]


def terms(text: str) -> Counter[int]:
    """How often each term occurs. `parseHeaders` and `parse_header` give the same ones."""
    return Counter(array("I", packed_terms(text)))


def packed_terms(text: str) -> bytes:
    """Every occurrence of a term, in 32 bits. Only a token never seen before runs Python code."""
    tokens = text.encode(errors="replace").translate(_SPACING).split()
    return b"".join(map(_tokens.__getitem__, tokens))


def subject_terms(question: str) -> set[int]:
    """Of the words that say what it is about. "Thanks, now explain this file" has none."""
    return {*map(_term, {*words(question)} - _FILLER)} - {*map(_term, _NO_SUBJECT)}


def asked_terms(question: str, *, in_names: bool = False) -> dict[int, float]:
    """With weights. Neighbours are joined too, so that "dupe filter" finds dupefilters.py.

    In running text, joined words mostly repeat what their parts say. `in_names` they do not.
    """
    found = words(question)
    pairs = (a + b for a, b in pairwise(found) if not {a, b} & _FILLER)
    wholes = ("".join(parts) for parts in map(_parts, _names(question)) if len(parts) > 1)
    return {
        **dict.fromkeys([*terms(question), *map(_term, pairs)], 1 if in_names else _PAIR_WEIGHT),
        **dict.fromkeys(map(_term, wholes), 1 if in_names else _WHOLE_NAME_WEIGHT),
        **{_term(w): _REQUEST_WEIGHT if w in _REQUESTS else 1 for w in found if w not in _FILLER},
    }


def exact_term(name: str) -> int:
    """Of a name as it is spelt, which no other name shares."""
    return _hash(f"={normalize('NFKC', name)}")


def exact_terms(question: str) -> set[int]:
    """Of the words that are surely names: those in several parts, in code marks, or alone."""
    names = re.findall(r"\w+", question := normalize("NFKC", question))
    sure = [name for name in names if len(names) == 1 or len(_parts(name)) > 1]
    return {*map(exact_term, [*sure, *_MARKED_NAME.findall(question)])}


class _Memo(dict[_Key, bytes]):
    """A hit costs half of what one in `lru_cache` does."""

    def __init__(self, make: Callable[[_Key], bytes]) -> None:
        self._make: Callable[[_Key], bytes] = make

    def __missing__(self, key: _Key) -> bytes:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        made = self._make(key)
        if len(key) <= _LONGEST_NAME:
            self[key] = made
        return made


@_Memo
def _tokens(token: bytes) -> bytes:
    text = token.decode()
    if token.isdigit() or (token.isalpha() and (token.islower() or token.istitle())):
        return _words[text[:_LONGEST_NAME].lower()]
    packed: list[bytes] = []
    for name in [text] if text.isidentifier() and text.isascii() else _names(text):
        forms = parts = _parts(name)
        if len(parts) > 1:
            forms = [*parts, *map(add, parts, parts[1:]), "".join(parts)]
        packed += {*map(_words.__getitem__, forms)}
    return b"".join(packed)


@_Memo
def _words(word: str) -> bytes:
    return b"" if word in _FILLER else _term(word).to_bytes(4, sys.byteorder)


def _names(text: str) -> list[str]:
    return _NAME.findall(normalize("NFKC", text))


def _parts(name: str) -> list[str]:
    if (name := name[:_LONGEST_NAME]).isascii():
        return " ".join(_PART.findall(name)).lower().split()
    parts: list[str] = []
    for part in (name[slice(*match.span())] for match in _PART.finditer(_shape(name))):
        is_run = len(part) > 2 and _UNSPACED.match(part)
        parts += map("".join, pairwise(part)) if is_run else [part.lower()]
    return parts


def _shape(name: str) -> str:
    """Each letter that has a case as an ASCII one, so that every alphabet splits alike."""
    shape = ""
    for letter in name:
        if letter.isascii():
            shape += letter
        elif combining(letter):
            shape += shape[-1:]
        elif letter.islower():  # Capitals are often written around a small ß.
            shape += "A" if letter == "ß" and re.search(r"[A-Z]{2}$", shape) else "a"
        else:
            shape += "A" if letter.istitle() else letter
    return shape


def _term(word: str) -> int:
    with _stemming:
        return _hash(_stemmer.stemWord(folded(word)))


def _hash(word: str) -> int:
    """The two low bits are left for the field."""
    return crc32(word.encode(errors="replace")) & ~3
