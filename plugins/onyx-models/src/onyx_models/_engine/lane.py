"""One role's use of a model: its own cache, and the reading and writing that all requests share."""

import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

from onyx_models._engine.fast_reading import WORTHWHILE_TOKENS, read_fast
from onyx_models._engine.loading import BATCH, make_context, on_gpu
from onyx_models._engine.messages import EngineError, Options
from onyx_models._engine.prompt_cache import PromptCache
from onyx_models._engine.recent_prompts import RecentPrompts
from onyx_models._engine.sequence import SMALL_BATCH, Sequence, can_take_back
from onyx_models._engine.speculation.drafting import Drafter
from onyx_models._engine.speculation.guessing import Experience, Guesser
from onyx_models._engine.vocabulary import Vocabulary

_CHAT_BATCH = 256
"""On a processor, a larger one reads no faster and takes more memory."""


class Lane:
    def __init__(
        self, model: Any, draft: Any, vocabulary: Vocabulary, options: Options, role: str
    ) -> None:
        self.vocabulary = vocabulary
        self._model = model
        self._options = options
        # Typing cancels often, and whatever is in an unfinished batch must be waited for or lost.
        on_processor = _CHAT_BATCH if role == "chat" else SMALL_BATCH
        self._batch = BATCH if on_gpu(options) else on_processor
        self.sequence = self._new_sequence(options)
        self._cache = (
            PromptCache(options, self.sequence) if role == "chat" else RecentPrompts(self.sequence)
        )
        self._experience: Experience | None = None
        if options["speculation"] and can_take_back(model):
            self._experience = Experience(Drafter(draft, model, options) if draft else None)

    def begin(self, prompt: list[int]) -> int:
        """Make ready for `prompt`, and return how many of its tokens are cached."""
        if not 0 < len(prompt) < (window := self.sequence.window):
            raise EngineError(
                f"a prompt of {len(prompt):,} tokens does not suit a window of {window:,}."
            )
        self._cache.prepare_for(prompt)
        return self.sequence.keep_prefix_of(prompt)

    def save(self) -> None:
        if isinstance(self._cache, PromptCache):
            self._cache.save()

    def read_most(self, prompt: list[int], interrupted: Callable[[], bool]) -> Iterator[int]:
        """As `Sequence.read`. It leaves one small batch, for `write` to add its guesses to."""
        options, sequence = self._options, self.sequence

        def whole_batches_from(start: int) -> list[int]:
            return prompt[: start + (len(prompt) - start - 1) // SMALL_BATCH * SMALL_BATCH]

        may_choose = options["flash_attention"] == "auto" and not on_gpu(options)
        if may_choose and len(prompt) - len(sequence.tokens) >= WORTHWHILE_TOKENS:
            reader = self._new_sequence(
                {**options, "flash_attention": "on", "context_size": len(prompt)}
            )
            start = len(sequence.tokens) or 1  # It reads a very first token by itself.
            yield from read_fast(sequence, reader, whole_batches_from(start), interrupted)
        yield from sequence.read(whole_batches_from(len(sequence.tokens)), interrupted)

    def guesser(
        self, prompt: list[int], expected: str = "", line_first: bool = False
    ) -> Guesser | None:
        if not self._experience:
            return None
        return Guesser(self._experience, self.vocabulary, prompt, expected, line_first)

    def write(
        self,
        prompt: list[int],
        limit: int,
        pick: Callable[[], int],
        guesser: Guesser | None,
        interrupted: Callable[[], bool],
        opening: list[int] | None = None,
    ) -> Generator[int | None, None, None]:
        """Up to `limit` tokens, and `None` wherever other work may go first.

        `pick` chooses every token from the model's own logits, after the caller has dealt with
        the one before. A right guess only means that the next logits are already there.
        `opening` is a guess at the reply's start.
        """
        sequence = self.sequence
        limit = min(limit, sequence.window - len(prompt))
        unread = prompt[len(sequence.tokens) :]
        guesses = (opening or [])[: limit - 1] if guesser else []
        if guesser and not guesses:
            guesses = yield from guesser.guess(limit - 1)
        while True:
            started = time.perf_counter()
            if not sequence.try_extend(unread, guesses, interrupted):
                yield None
                continue
            if guesser and len(unread) == 1:
                guesser.costs.note(1 + len(guesses), time.perf_counter() - started)
            sequence.check_logits()
            while True:
                yield (token := pick())
                if not (limit := limit - 1):
                    return
                if guesser:
                    guesser.see(token)
                if not sequence.settle(token):
                    break
            unread = [token]
            guesses = (yield from guesser.guess(limit - 1)) if guesser else []

    def _new_sequence(self, options: Options) -> Sequence:
        return Sequence(make_context(self._model, options), self.vocabulary.size, self._batch)
