"""Which of the passages that a search found bear on a question, and which of their lines. Pure."""

from collections.abc import Mapping

from attrs import evolve

from onyx_kernel import Passage
from onyx_rag._index.ranking import Ranking
from onyx_rag._text.questions import Need, code_names
from onyx_rag._text.terms import subject_terms, terms

_ENOUGH_WORDS = 3
# Of the rarity of the question's words: in a passage, and in its path and symbol alone.
_ENOUGH_SHARE, _NAMED_SHARE = 0.4, 0.45
_RIVAL_SHARE, _SNIPPET_CHARACTERS = 0.15, 360
_REPEAT_WEIGHT = 0.1


def worth_sending(
    found: list[Passage], question: str, need: Need, ranking: Ranking
) -> list[Passage]:
    """The best passage whole, and the matching lines of its close rivals."""
    if not any(_bears_on(passage, question, need, ranking) for passage in found):
        return []
    rivals = (passage for passage in found[1:] if passage.score >= _RIVAL_SHARE)
    return [found[0], *(_snippet(p, ranking.weights, _SNIPPET_CHARACTERS) for p in rivals)]


def _bears_on(passage: Passage, question: str, need: Need, ranking: Ranking) -> bool:
    subject, title = subject_terms(question), f"{passage.path} {passage.symbol}"
    named, shared = (subject & terms(text).keys() for text in (title, f"{title} {passage.text}"))

    def share(found: set[int]) -> float:
        return sum(map(ranking.rarity, found)) / sum(map(ranking.rarity, subject))

    if share(named) >= _NAMED_SHARE or any(
        n in f"{title} {passage.text}" for n in code_names(question)
    ):
        return True
    if need is Need.UNLIKELY:
        return len(named) > 1 or len(shared) >= _ENOUGH_WORDS
    if (ranking.near and ranking.near.is_related) or (shared and need is Need.SURE):
        return True
    if len(shared) > 1:
        return bool(named) or len(shared) >= _ENOUGH_WORDS or share(shared) >= _ENOUGH_SHARE
    return shared == subject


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
