"""How well pieces of code match a question, by the words that they share. Pure."""

import math
import re
from collections import Counter

_NAME = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_A-Za-z\d]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_FILLER = re.compile(
    "an?|and|are|be|can|do|does|file|for|from|how|i|in|is|it|me|of|on|or|please|that|the|this|to"
    "|what|when|where|which|why|with|you"
)
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # The usual constants of BM25.


def words(text: str) -> Counter[str]:
    """`parseHeaders` and `parse_header` both give `parseheader`, `pars` and `header`."""
    found: Counter[str] = Counter()
    for name, count in Counter(_NAME.findall(text)).items():
        parts = [part.lower() for part in _PART.findall(name)]
        for word in {*parts, "".join(parts)}:
            if word and not _FILLER.fullmatch(word):
                found[_ENDING.sub("", word)] += count
    return found


def scores(question: str, texts: list[str]) -> list[float]:
    """The BM25 score of each text. 0 means that it shares no word with the question."""
    wanted, counted = set(words(question)), [words(text) for text in texts]
    holders = Counter(word for counts in counted for word in wanted & counts.keys())
    usual_length = sum(map(len, texts)) / max(len(texts), 1) or 1

    def score(counts: Counter[str], length: int) -> float:
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length / usual_length)
        return math.fsum(
            math.log(1 + len(texts) / holders[word]) * counts[word] / (counts[word] + damping)
            for word in wanted & counts.keys()
        )

    return [score(counts, len(text)) for counts, text in zip(counted, texts, strict=True)]
