"""The terms of code and of questions. A term is kept only as a 31-bit hash."""

import re
import threading
from collections import Counter
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise

from Stemmer import Stemmer  # type: ignore[import-not-found]

_NAME = re.compile(r"\w+(?:-\w+)*")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-zß-ÿ]+|\d+|[^\W_A-Za-z\d]+")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")  # Chinese and Japanese.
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

_stemmer = Stemmer("english", 0)
_stemming = threading.Lock()


def words(text: str) -> list[str]:
    """`parseHTTPHeader(x)` gives `parse`, `http`, `header` and `x`."""
    return [part for name in _NAME.findall(text) for part in _parts(name)]


def terms(text: str) -> Counter[int]:
    """How often each term occurs. `parseHeaders` and `parse_header` give the same ones."""
    found: Counter[int] = Counter()
    for name, count in Counter(_NAME.findall(text)).items():
        for term in _terms_of(name):
            found[term] += count
    return found


def subject_terms(question: str) -> set[int]:
    """Of the words that say what it is about. "Thanks, now explain this file" has none."""
    return {*map(_term, {*words(question)} - _FILLER)} - {*map(_term, _NO_SUBJECT)}


def asked_terms(question: str) -> set[int]:
    """Neighbours are joined too, so that "dupe filter" finds `DupeFilter` and dupefilters.py."""
    joined = (a + b for a, b in pairwise(words(question)) if not {a, b} & _FILLER)
    return {*terms(question), *map(_term, joined)}


@lru_cache(maxsize=1 << 15)
def _parts(name: str) -> tuple[str, ...]:
    parts: list[str] = []
    for part in _PART.findall(name[:_LONGEST_NAME]):
        is_run = len(part) > 2 and _UNSPACED.match(part)
        parts += map("".join, pairwise(part)) if is_run else [part.lower()]
    return tuple(parts)


@lru_cache(maxsize=1 << 15)
def _terms_of(name: str) -> tuple[int, ...]:
    parts = _parts(name)
    forms = {*parts, *map("".join, pairwise(parts)), "".join(parts)}
    return tuple({_term(form) for form in forms if form and form not in _FILLER})


@lru_cache(maxsize=1 << 15)
def _term(word: str) -> int:
    with _stemming:
        stem = _stemmer.stemWord(word)
    return int.from_bytes(blake2b(stem.encode(), digest_size=4).digest()) >> 1
