"""The entries of all files as one inverted index, which scores with BM25. Pure."""

import math
import re
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from onyx_rag._index.entry import CHUNK_SHIFT, FIELD_SHIFT, MOST_COUNTED, TERM_SHIFT, Entry, Field

Scores = NDArray[np.float64]
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # The usual constants of BM25.
_CHUNK_MASK = (1 << FIELD_SHIFT - CHUNK_SHIFT) - 1
_TEST = re.compile(r"(?:^|[/._])(?:tests?|specs?|conftest)[/._]|[a-z]Tests?\.")


class Corpus:
    """Files are numbered in the order of their paths, and chunks in the order of their files."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.paths = sorted(path for path, entry in entries.items() if entry.keys)
        self.digests = {path: entries[path].digest for path in self.paths}
        self.is_test = np.array([bool(_TEST.search(path)) for path in self.paths], bool)
        listed = [entries[path] for path in self.paths]
        self.keys = np.frombuffer(b"".join(entry.keys for entry in listed), np.uint64)
        self.key_order = np.argsort(self.keys)
        self.sorted_keys = self.keys[self.key_order]
        sizes = np.array([len(entry.keys) // 8 for entry in listed], np.int64)
        self.starts = np.concatenate([[0], np.cumsum(sizes)])
        """The first chunk of each file, and then the end."""
        self.file_of = np.repeat(np.arange(len(listed)), sizes)

        self._postings = np.empty(sum(len(entry.postings) // 8 for entry in listed), np.int64)
        lengths, filled = np.zeros((len(self.keys), len(Field))), 0
        for entry, start, size in zip(listed, self.starts.tolist(), sizes.tolist(), strict=False):
            own = np.frombuffer(entry.postings, np.int64)
            self._postings[filled : (filled := filled + len(own))] = own + (start << CHUNK_SHIFT)
            cells = (own >> CHUNK_SHIFT & _CHUNK_MASK) * len(Field) + (own >> FIELD_SHIFT & 3)
            counted = np.bincount(cells, own & MOST_COUNTED, size * len(Field))
            lengths[start : start + size] = counted.reshape(size, -1)
        self._postings.sort()
        self._chunk_damping = [_damping(column) for column in lengths.T]
        self._file_damping = [_damping(np.bincount(self.file_of, column)) for column in lengths.T]

    def chunk_scores(self, terms: Collection[int], field: Field) -> Scores:
        scores = np.zeros(len(self.keys))
        for term in terms:
            chunks, counts = self._holders(term, field)
            damping = self._chunk_damping[field][chunks]
            scores[chunks] += _rarity(len(chunks), len(scores)) * counts / (counts + damping)
        return scores

    def file_scores(self, terms: Collection[int], field: Field) -> Scores:
        scores = np.zeros(len(self.paths))
        for term in terms:
            chunks, counts = self._holders(term, field)
            if len(chunks):
                totals = np.bincount(self.file_of[chunks], counts, len(scores))
                rarity = _rarity(int(np.count_nonzero(totals)), len(scores))
                scores += rarity * totals / (totals + self._file_damping[field])
        return scores

    def rarities(self, terms: Collection[int]) -> dict[int, float]:
        return {t: _rarity(len(self._holders(t, Field.TEXT)[0]), len(self.keys)) for t in terms}

    def overlap(self, terms: Collection[int]) -> tuple[int, float]:
        """The most of `terms` that one chunk holds: by number, and as a share of their rarity."""
        counts, weights, total = np.zeros(len(self.keys)), np.zeros(len(self.keys)), 0.0
        for term in terms:
            chunks = np.union1d(*(self._holders(term, f)[0] for f in (Field.TEXT, Field.PATH)))
            total += (rarity := _rarity(max(len(chunks), 1), len(counts)))
            counts[chunks] += 1
            weights[chunks] += rarity
        return int(counts.max(initial=0)), float(weights.max(initial=0) / (total or 1))

    def _holders(self, term: int, field: Field) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        first = term << TERM_SHIFT | field << FIELD_SHIFT
        start, stop = self._postings.searchsorted([first, first | (1 << FIELD_SHIFT) - 1])
        found = self._postings[start:stop]
        return found >> CHUNK_SHIFT & _CHUNK_MASK, found & MOST_COUNTED


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _damping(lengths: NDArray[np.generic]) -> Scores:
    sizes = lengths.astype(np.float64)
    usual = sizes.mean() if sizes.any() else 1
    return _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * sizes / usual)
