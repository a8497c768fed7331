"""Chooses, at each step of a reply, where guesses come from and how many to make."""

import re
from collections.abc import Generator, Hashable
from dataclasses import dataclass, field
from itertools import accumulate

from onyx_models._engine.speculation.draft_model import Drafter
from onyx_models._engine.speculation.ngrams import (
    LONGEST_MATCH,
    continuation,
    renames_begun,
    with_known_rename,
    with_rename,
)
from onyx_models._engine.speculation.payoff import BATCH_SIZES, Costs, Odds, best_length
from onyx_models._engine.vocabulary import Vocabulary

_MOST_GUESSES = BATCH_SIZES[-1] - 1
# The chance that a copy goes on, until it has been measured: after 1, 2, 4 ... 32 matching tokens.
_PRIORS = {
    "prompt": (0.3, 0.5, 0.7, 0.85, 0.92, 0.96),
    "expected": (0.5, 0.75, 0.9, 0.95, 0.97, 0.98),
}
_DRAFT, _DRAFT_PRIOR = "draft", 0.7
_USUAL_REPLY = 128


@dataclass
class Experience:
    """What one role's replies have taught."""

    drafter: Drafter | None
    costs: Costs = field(default_factory=Costs)
    odds: Odds = field(default_factory=Odds)


class Guesser:
    """For one reply. With `line_first`, no guess delays the first line by reaching past it."""

    def __init__(
        self,
        experience: Experience,
        vocabulary: Vocabulary,
        prompt: list[int],
        expected: str = "",
        line_first: bool = False,
    ) -> None:
        self.costs = experience.costs
        self._odds, self._drafter = experience.odds, experience.drafter
        self._vocabulary = vocabulary
        self._line_first = line_first
        self._tokens = list(prompt)
        self._lead_in = prompt[-LONGEST_MATCH:]
        self._reply = b""
        self._open: list[tuple[int, Hashable]] = []
        self._expect(expected)
        self._renames = renames_begun(self._text(prompt), expected) if expected else {}

    def see(self, token: int) -> None:
        """Guesses that were not worth checking are scored too, which is free."""
        self._tokens.append(token)
        self._reply += self._vocabulary.decode(token)
        if self._open:
            guess, kind = self._open.pop(0)
            self._odds.note(kind, guess == token)
            if guess != token:
                self._open.clear()

    def guess(self, room: int) -> Generator[None, None, list[int]]:
        """At most `room` tokens. Yields while a draft model works."""
        copy, kinds, chances = self._copy(min(room, _MOST_GUESSES))
        length, seconds = best_length(chances, self.costs)
        if self._drafter and (count := self._worth_drafting(self._drafter, seconds, room)):
            drafted = yield from self._drafter.guess(self._tokens, count)
            self._open = [(token, _DRAFT) for token in drafted]
            return drafted
        self._open = list(zip(copy, kinds, strict=True))
        return copy[:length]

    def _expect(self, text: str) -> None:
        self._expected = text
        self._expected_tokens = (
            [*self._lead_in, *self._vocabulary.encode_bare(text)] if text else []
        )

    def _copy(self, most: int) -> tuple[list[int], list[Hashable], list[float]]:
        source, (matched, copy) = "prompt", continuation(self._tokens, self._tokens, most)
        if self._expected:
            reply = self._reply.decode(errors="ignore")
            renamed = with_rename(self._expected, reply)
            for old, new in self._renames.items():
                renamed = with_known_rename(renamed, reply, old, new)
            if renamed != self._expected:
                self._expect(renamed)
            length, following = continuation(self._expected_tokens, self._tokens, most)
            if length >= matched:
                source, matched, copy = "expected", length, self._sure(following, reply)
        if self._line_first and b"\n" not in self._reply.lstrip():
            ends = (n for n, token in enumerate(copy) if b"\n" in self._vocabulary.decode(token))
            copy = copy[: next(ends, most)]
        grades = [min(matched + n, LONGEST_MATCH).bit_length() - 1 for n in range(len(copy))]
        chances = [self._odds.of((source, grade), _PRIORS[source][grade]) for grade in grades]
        return copy, [(source, grade) for grade in grades], chances

    def _sure(self, copy: list[int], reply: str) -> list[int]:
        """Up to a name that may be about to change: all draft tokens after a miss are wasted."""
        doubted = [old for old in self._renames if not re.search(rf"\b{old}\b", reply)]
        if not (doubted and (site := re.search(rf"\b({'|'.join(doubted)})\b", self._text(copy)))):
            return copy
        ends = accumulate(len(self._text([token])) for token in copy)
        return copy[: sum(end <= site.start() for end in ends)]

    def _text(self, tokens: list[int]) -> str:
        return b"".join(map(self._vocabulary.decode, tokens)).decode(errors="ignore")

    def _worth_drafting(self, drafter: Drafter, seconds_otherwise: float, room: int) -> int:
        self._odds.fade(_DRAFT)
        chances = [self._odds.of(_DRAFT, _DRAFT_PRIOR)] * min(drafter.most, room)
        length, seconds = best_length(chances, self.costs, drafter.seconds_a_guess(self.costs))
        saved = (seconds_otherwise - seconds) * min(room, _USUAL_REPLY)
        if not length or saved <= drafter.seconds_to_catch_up(self._tokens, self.costs):
            return 0
        return length if drafter.can_read(self._tokens) else 0
