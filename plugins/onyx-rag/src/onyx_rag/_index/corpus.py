"""The entries of all files in a few arrays, and the files that hold a term. Pure."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from onyx_rag._index.entry import Entry, Field

Postings = dict[int, tuple[NDArray[np.intp], NDArray[np.uint8]]]
"""For each term, the files that hold it and how often."""
_TEST = re.compile(r"(?:^|[/._])(?:tests?|specs?|conftest)[/._]|[a-z]Tests?\.")
_BLOCK = 1 << 16
_Number = TypeVar("_Number", bound=np.generic)


class Corpus:
    """Files are numbered in the order of their paths.

    The terms are not inverted. One pass over those of 50,000 files takes 30 ms, and a sort
    would take far longer, in each new process and after each edit.
    """

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.paths = sorted(path for path, entry in entries.items() if entry.terms)
        self.contents = contents(entries)
        self.is_test = np.array([bool(_TEST.search(path)) for path in self.paths], bool)
        listed = [entries[path] for path in self.paths]
        self.lengths = _joined((e.lengths for e in listed), np.uint32).reshape(-1, len(Field)).T
        self.keys = _joined((entry.keys for entry in listed), np.uint64)
        self.file_of = np.arange(len(listed)).repeat([len(entry.keys) // 8 for entry in listed])
        """For each of `keys`."""
        self.chunked = sum(bool(entry.keys) for entry in listed)
        self._terms = _joined((entry.terms for entry in listed), np.uint32)
        self._counts = _joined((entry.counts for entry in listed), np.uint8)
        self._ends = np.cumsum([len(entry.counts) for entry in listed])

    def postings(self, terms: Collection[int]) -> Postings:
        """In all fields. One that no file holds is left out."""
        is_likely = np.zeros(1 << 16, np.bool_)
        is_likely[[term >> 16 for term in terms]] = True
        blocks = [
            start + np.flatnonzero(is_likely.take(self._terms[start : start + _BLOCK] >> 16))
            for start in range(0, len(self._terms) or 1, _BLOCK)
        ]
        places = np.concatenate(blocks)
        likely, found = self._terms[places], {}
        for term in (term | field for term in terms for field in Field):
            if len(own := places[likely == term]):
                found[term] = self._ends.searchsorted(own, "right"), self._counts[own]
        return found


def contents(entries: Mapping[str, Entry]) -> dict[str, int]:
    """Equal for entries that make the same corpus."""
    return {path: e.digest + bool(e.keys) for path, e in entries.items() if e.terms}


def _joined(parts: Iterable[bytes], kind: type[_Number]) -> NDArray[_Number]:
    return np.frombuffer(b"".join(parts), kind)
