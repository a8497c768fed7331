"""Which of the passages that a search found bear on a question, and which of their lines. Pure."""

from collections.abc import Mapping

from attrs import evolve

from onyx_kernel import Passage
from onyx_rag._index.ranking import Ranking
from onyx_rag._text.terms import subject_terms, terms

_ENOUGH_WORDS, _ENOUGH_SHARE = 4, 0.4
_RIVAL_SHARE, _SNIPPET_CHARACTERS = 0.3, 450
_REPEAT_WEIGHT = 0.1


def worth_sending(found: list[Passage], question: str, ranking: Ranking) -> list[Passage]:
    """The best passage whole, and the matching lines of its close rivals."""
    if not found or not _is_about(found, question, ranking):
        return []
    rivals = (passage for passage in found[1:] if passage.score >= _RIVAL_SHARE)
    return [found[0], *(_snippet(p, ranking.weights, _SNIPPET_CHARACTERS) for p in rivals)]


def _is_about(found: list[Passage], question: str, ranking: Ranking) -> bool:
    if ranking.near and ranking.near.is_related:
        return True
    subject = subject_terms(question)
    enough = _ENOUGH_SHARE * sum(map(ranking.rarity, subject))
    shared = (subject & terms(f"{p.path} {p.text}").keys() for p in found)
    return any(len(s) >= _ENOUGH_WORDS or sum(map(ranking.rarity, s)) >= enough for s in shared)


def _snippet(passage: Passage, weights: Mapping[int, float], characters: int) -> Passage:
    """Whole lines, at least one. `weights` are those of the question's terms."""
    if len(passage.text) <= characters:
        return passage
    lines = passage.text.split("\n")
    held = [weights.keys() & terms(line).keys() for line in lines]

    def window(start: int) -> range:
        stop, size = start + 1, len(lines[start])
        while stop < len(lines) and (size := size + len(lines[stop]) + 1) <= characters:
            stop += 1
        return range(start, stop)

    def merit(rows: range) -> tuple[float, bool]:
        found = [term for row in rows for term in held[row]]
        weight = sum(map(weights.__getitem__, {*found}))
        repeats = _REPEAT_WEIGHT * sum(map(weights.__getitem__, found))
        opens_a_paragraph = not (rows.start and lines[rows.start - 1].strip())
        return weight + repeats, opens_a_paragraph

    best = max((window(row) for row, line in enumerate(lines) if line.strip()), key=merit)
    text = "\n".join(lines[best.start : best.stop]).rstrip("\n")
    first = passage.start_line + best.start
    return evolve(passage, start_line=first, end_line=first + text.count("\n"), text=text)
