"""Ranks the files for a query, and then the chunks of one file. Pure.

A file's score is the log of its odds. The weights were fitted to commit subjects, as
docs/performance.md describes.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from unicodedata import normalize

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from onyx_rag._index.corpus import Corpus
from onyx_rag._index.entry import Field
from onyx_rag._text.chunks import Chunk
from onyx_rag._text.terms import asked_terms, exact_terms, terms

Scores = NDArray[np.float64]
# For each field: its weight, and BM25's k1 and b.
_FIELDS = {
    Field.TEXT: (2.5, 4.0, 0.5),
    Field.SYMBOL: (0.3, 1.2, 0.5),
    Field.PATH: (1.45, 1.2, 0.75),
    Field.NAME: (0.4, 1.2, 0.75),
}
_DEFINITION_WEIGHT = 1.0
_LOOKUP_WEIGHT, _LOOKUP_WORDS = 4.0, 4  # As in "where is parse_header defined".
_MEANING_WEIGHT = 1.5
_SIZE_WEIGHT, _WORDS_PER_SYMBOL = 0.55, 200
_TEST_WEIGHT = 0.75
_SPREAD = 4
_FURTHER_CHUNK_WEIGHT = 0.25
_ABOUT_TESTS = re.compile(r"\b(?:test|spec\b|specs\b|fixture)", re.IGNORECASE)


@frozen
class Nearness:
    """What the embedding model says. `has_vector` has a place for each of the corpus's keys."""

    keys: NDArray[np.uint64]
    cosines: NDArray[np.float32]
    has_vector: NDArray[np.bool_]
    is_related: bool


@frozen
class Counted:
    """A chunk, with the terms of its text and of the names that it defines."""

    chunk: Chunk
    words: Counter[int]
    symbols: frozenset[int]

    @classmethod
    def of(cls, chunk: Chunk) -> "Counted":
        names = [*chunk.symbol.split("."), *chunk.defines]
        exact = (term for name in chunk.defines for term in exact_terms(name))
        return cls(chunk, terms(chunk.text), frozenset([*terms(" ".join(names)), *exact]))


class Ranking:
    """For one query."""

    def __init__(self, corpus: Corpus, query: str, near: Nearness | None) -> None:
        self._corpus, self._query, self.near = corpus, query, near
        self._asked, self._exact = asked_terms(query), exact_terms(query)
        self._postings = corpus.postings({*self._asked, *self._exact})

    def files(self, within: Collection[str] = ()) -> list[tuple[str, float]]:
        """The best first, with scores from 1 down. `within` names the only files or folders."""
        paths = self._corpus.paths
        if not paths:
            return []
        evidence = self._evidence()
        if within:
            folders = tuple(normalize("NFC", f"{path}/") for path in within)
            evidence *= [normalize("NFC", f"{path}/").startswith(folders) for path in paths]
        # More is asked about a file that holds more code. Text without definitions gains little.
        words, symbols = self._corpus.lengths[[Field.TEXT, Field.SYMBOL]].astype(np.float64)
        size = np.minimum(words, _WORDS_PER_SYMBOL * (symbols + 3))
        odds = evidence + _SIZE_WEIGHT * np.log(size + 50)
        found = np.flatnonzero(evidence)
        found = found[np.argsort(-odds[found], kind="stable")]
        scores = np.exp((odds[found] - odds[found[:1]]) / _SPREAD)
        return list(zip(map(paths.__getitem__, found.tolist()), scores.tolist(), strict=True))

    def chunks(self, path: str, counted: Sequence[Counted]) -> list[tuple[Chunk, float]]:
        """Those of one file that match, each with a share of the file's score.

        Each further chunk counts for less, so that other files get their turn.
        """
        scores = np.zeros(len(counted))
        for term, weight in self.weights.items():
            counts = np.array([item.words[term] for item in counted])
            is_defined = np.array([term in item.symbols for item in counted])
            # A word that is all over the file says little about where to look in it.
            local = 1 + _rarity(int(np.count_nonzero(counts)), len(counted))
            named = 2 if term in self._exact else 0.3
            scores += weight * local * (counts / (counts + 1.2) + named * is_defined)
        scores /= scores.max(initial=0) or 1
        if self._meaning:
            scores += [self._meaning.get(item.chunk.key, 0) / 2 for item in counted]
        matches = np.count_nonzero(scores) or bool(self._asked.keys() & terms(path).keys())
        order = np.argsort(-scores, kind="stable")[:matches].tolist()
        shares = [scores[number] / scores.max() if scores.any() else 1 for number in order]
        return [
            (counted[number].chunk, float(share) * _FURTHER_CHUNK_WEIGHT ** min(place, 20))
            for place, (number, share) in enumerate(zip(order, shares, strict=True))
        ]

    @cached_property
    def weights(self) -> Mapping[int, float]:
        """How much each term of the query says."""
        asked = {**dict.fromkeys(self._exact, 1.0), **self._asked}
        return {term: weight * self.rarity(term) for term, weight in asked.items()}

    def rarity(self, term: int) -> float:
        holders = len(self._postings[term][0]) if term in self._postings else 1
        return _rarity(holders, max(len(self._corpus.paths), 1))

    def _evidence(self) -> Scores:
        names = asked_terms(self._query, in_names=True)
        text = self._bm25(self._asked, Field.TEXT)
        evidence = text + sum(self._bm25(names, field) for field in Field if field != Field.TEXT)
        is_lookup = len(self._query.split()) <= _LOOKUP_WORDS
        weight = _LOOKUP_WEIGHT if is_lookup else _DEFINITION_WEIGHT
        for term in self._exact:
            if found := self._postings.get(term | Field.SYMBOL):
                evidence[found[0]] += weight * _rarity(len(found[0]), len(text))
        # A long query has larger sums, and is not that much surer.
        evidence /= math.sqrt(max(text.max(), evidence.max() / 4) / _FIELDS[Field.TEXT][0]) or 1
        if self.near and self._meaning:
            evidence += _MEANING_WEIGHT * self._files_meaning(self.near, evidence)
        if not _ABOUT_TESTS.search(self._query):
            evidence[self._corpus.is_test] *= _TEST_WEIGHT
        return evidence

    def _bm25(self, weights: Mapping[int, float], field: Field) -> Scores:
        (weight, k1, b), lengths = _FIELDS[field], self._corpus.lengths[field]
        scores, usual = np.zeros(len(lengths)), lengths.mean()
        for term, share in weights.items():
            if found := self._postings.get(term | field):
                files, counts = found
                damping = k1 * (1 - b + b * lengths[files] / usual)
                rarity = _rarity(len(files), len(scores))
                scores[files] += weight * share * rarity * counts / (counts + damping)
        return scores

    def _files_meaning(self, near: Nearness, evidence: Scores) -> Scores:
        """That of each file's nearest chunk. One without vectors is as near as its words say."""
        corpus, meaning = self._corpus, evidence / (evidence.max() or 1)
        is_embedded = np.zeros(len(meaning), np.bool_)
        is_embedded[corpus.file_of] = True
        is_embedded[corpus.file_of[~near.has_vector]] = False
        meaning[is_embedded] = 0
        chunks = np.flatnonzero(np.isin(corpus.keys, near.keys))
        own = [self._meaning[key] for key in corpus.keys[chunks].tolist()]
        np.maximum.at(meaning, corpus.file_of[chunks], own)
        return meaning

    @cached_property
    def _meaning(self) -> dict[int, float]:
        """1 for the nearest chunk, down to 0 for the last: models differ in their cosines."""
        if not self.near or not len(cosines := self.near.cosines):
            return {}
        above = np.maximum(cosines - (cosines[-1] if len(cosines) > 1 else 0), 0)
        return dict(zip(self.near.keys.tolist(), (above / (above[0] or 1)).tolist(), strict=True))


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))
