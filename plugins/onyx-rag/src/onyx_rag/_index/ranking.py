"""Fuses the signals into one order of chunks. Pure."""

import re
from collections.abc import Collection

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from onyx_rag._index.corpus import Corpus, Scores
from onyx_rag._index.entry import Field
from onyx_rag._text.terms import asked_terms, subject_terms

_NAME_WEIGHT = 0.5
_MEANING_WEIGHT = 0.5
_TEST_WEIGHT = 0.75
_FURTHER_CHUNK_WEIGHT = 0.5
_ENOUGH_WORDS, _ENOUGH_SHARE = 4, 0.4
_ABOUT_TESTS = re.compile(r"\b(?:test|spec\b|specs\b|fixture)", re.IGNORECASE)


@frozen
class Hit:
    path: str
    key: int
    score: float


@frozen
class Nearness:
    """What the embedding model says. `has_vector` has a place for each chunk."""

    keys: NDArray[np.uint64]
    cosines: NDArray[np.float32]
    has_vector: NDArray[np.bool_]
    is_related: bool


def ranked(
    corpus: Corpus,
    query: str,
    near: Nearness | None,
    limit: int,
    *,
    within: Collection[str] = (),
    besides: Collection[str] = (),
) -> list[Hit]:
    """`within` names the only files, or folders, to look in. `besides` names files to pass over."""
    if not corpus.paths:
        return []
    terms = asked_terms(query)
    own = corpus.chunk_scores(terms, Field.TEXT)
    own += _NAME_WEIGHT * corpus.chunk_scores(terms, Field.SYMBOL)
    by_file = corpus.file_scores(terms, Field.TEXT)
    for field in (Field.PATH, Field.NAME):
        by_file += _NAME_WEIGHT * corpus.file_scores(terms, field)
    scores = own + by_file[corpus.file_of]
    scores /= scores.max() or 1
    if near and len(near.keys):
        meaning = _meaning(corpus, near)
        own += meaning
        # A chunk that has no vector yet is taken to be as near as its words suggest.
        scores += _MEANING_WEIGHT * np.where(near.has_vector, meaning, scores)
        scores /= 1 + _MEANING_WEIGHT

    weights = np.where(corpus.is_test & (not _ABOUT_TESTS.search(query)), _TEST_WEIGHT, 1.0)
    if within:
        folders = tuple(f"{path}/" for path in within)
        weights *= [f"{path}/".startswith(folders) for path in corpus.paths]
    if besides:
        weights *= [path not in besides for path in corpus.paths]
    best = np.maximum.reduceat(scores, corpus.starts[:-1]) * weights
    top = np.flatnonzero(best >= np.sort(best)[-limit:][0])
    hits = []
    for file in sorted(top.tolist(), key=lambda file: -best[file])[:limit]:
        start, stop = corpus.starts[file : file + 2]
        for place, chunk in enumerate(
            start + np.argsort(-scores[start:stop], kind="stable")[:limit]
        ):
            # Each further chunk of a file counts for less, so that other files get their turn.
            score = scores[chunk] * weights[file] * _FURTHER_CHUNK_WEIGHT**place
            if score > 0 and (own[chunk] or not place):
                hits.append(Hit(corpus.paths[file], int(corpus.keys[chunk]), float(score)))
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def is_about_the_project(corpus: Corpus, question: str, near: Nearness | None) -> bool:
    count, share = corpus.overlap(subject_terms(question))
    return count >= _ENOUGH_WORDS or share >= _ENOUGH_SHARE or bool(near and near.is_related)


def _meaning(corpus: Corpus, near: Nearness) -> Scores:
    """1 for the nearest chunk, down to 0 for the last neighbour: models differ in their cosines."""
    meaning = np.zeros(len(corpus.keys))
    starts, stops = (corpus.sorted_keys.searchsorted(near.keys, s) for s in ("left", "right"))
    floor = near.cosines[-1] if len(near.cosines) > 1 else 0
    for start, stop, above in zip(starts, stops, near.cosines - floor, strict=True):
        meaning[corpus.key_order[start:stop]] = above
    return meaning / (meaning.max() if meaning.max() > 0 else 1)
