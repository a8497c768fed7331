"""One role's use of a model: its own cache, and the reading and writing that all requests share."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from typing import Any

from onyx_models._engine.flash_prefill import WORTHWHILE_TOKENS, flash_prefill
from onyx_models._engine.loader import BATCH, on_gpu
from onyx_models._engine.logit_cache import LogitCache
from onyx_models._engine.messages import EngineError, Options
from onyx_models._engine.prompt_cache import PromptCache
from onyx_models._engine.recent_prompts import RecentPrompts
from onyx_models._engine.sequence import SHORT_STEP, SMALL_BATCH, Sequence
from onyx_models._engine.speculation.draft_model import Drafter
from onyx_models._engine.speculation.payoff import best_length
from onyx_models._engine.speculation.speculator import Experience, Guesser
from onyx_models._engine.vocabulary import Vocabulary

_OPENING_CHANCE = 0.5
_CHAT_BATCH = 128
"""On a processor, a larger one reads no faster and takes more memory."""


class Slot:
    def __init__(
        self, model: Any, draft: Any, vocabulary: Vocabulary, options: Options, role: str
    ) -> None:
        self.vocabulary = vocabulary
        self._model = model
        self._options = options
        # Typing cancels often, and whatever is in an unfinished batch must be waited for or lost.
        on_processor = _CHAT_BATCH if role == "chat" else SMALL_BATCH
        self._batch = BATCH if on_gpu(options) else on_processor
        # On a GPU, other models would take the room that chat has not claimed.
        whole = role == "chat" and on_gpu(options)
        self.sequence = Sequence(model, options, self._batch, whole=whole)
        self.cache = (
            PromptCache(options, self.sequence) if role == "chat" else RecentPrompts(self.sequence)
        )
        self.drafted = LogitCache()
        self._experience: Experience | None = None
        self._sequences = [self.sequence]
        if options["speculation"] and not self.sequence.is_recurrent:
            drafter = Drafter(draft, model, options) if draft else None
            self._experience = Experience(drafter)
            self._sequences += [drafter.sequence] if drafter else []

    @property
    def parked_bytes(self) -> int:
        parked = sum(sequence.parked.size for sequence in self._sequences if sequence.parked)
        recent = self.cache.size if isinstance(self.cache, RecentPrompts) else 0
        return parked + recent if self.sequence.parked else 0

    def park(self) -> None:
        self.drafted.clear()
        for sequence in self._sequences:
            sequence.park()

    def wake(self) -> None:
        for sequence in self._sequences:
            sequence.wake()

    def close(self) -> None:
        if isinstance(self.cache, PromptCache):
            self.cache.save()
        for sequence in self._sequences:
            sequence.close()

    def begin(self, prompt: list[int]) -> int:
        """Make ready for `prompt`, and return how many of its tokens are cached."""
        if not 0 < len(prompt) < (window := self.sequence.window):
            raise EngineError(
                f"a prompt of {len(prompt):,} tokens does not suit a window of {window:,}."
            )
        self.cache.prepare_for(prompt)
        return self.sequence.keep_prefix_of(prompt)

    def forget(self) -> None:
        """A session has been deleted, or a file hidden."""
        self.cache.forget()
        self.drafted.clear()
        for drafted in self._sequences[1:]:
            drafted.clear(wipe=True)

    def holds_deleted_text(self) -> bool:
        cache = self.cache
        return (
            bool(self.sequence.tokens) and isinstance(cache, PromptCache) and cache.is_forgotten()
        )

    def warm(self, prompt: list[int], interrupted: Callable[[], bool]) -> Iterator[int]:
        """Read all of `prompt`. The request that takes over waits for one small batch at most."""
        batch = BATCH if on_gpu(self._options) else SMALL_BATCH
        yield from self.read_most(prompt, interrupted, batch)
        self.sequence.checkpoint(1 if self.sequence.is_recurrent else SMALL_BATCH)
        yield from self.sequence.read(prompt, interrupted, batch)

    def read_most(
        self, prompt: list[int], interrupted: Callable[[], bool], batch: int = 0
    ) -> Iterator[int]:
        """As `Sequence.read`. It leaves one small batch, for `write` to add its guesses to."""
        options, sequence = self._options, self.sequence

        def whole_batches_from(start: int) -> list[int]:
            return prompt[: start + (len(prompt) - start - 1) // SMALL_BATCH * SMALL_BATCH]

        if sequence.is_recurrent:  # The next prompt is likeliest to differ in its last tokens.
            yield from sequence.read(prompt[:-SHORT_STEP], interrupted, batch)
            return
        may_choose = options["flash_attention"] == "auto" and not (
            on_gpu(options) or options["quantised_cache"] or sequence.needs_checkpoints
        )
        if may_choose and len(prompt) - len(sequence.tokens) >= WORTHWHILE_TOKENS:
            with_flash: Options = {**options, "flash_attention": "on", "context_size": len(prompt)}
            reader = Sequence(self._model, with_flash, batch or self._batch, whole=True)
            start = len(sequence.tokens) or 1  # It reads a very first token by itself.
            yield from flash_prefill(sequence, reader, whole_batches_from(start), interrupted)
        yield from sequence.read(whole_batches_from(len(sequence.tokens)), interrupted, batch)

    def sampler(
        self, request: dict[str, Any], *, exact: bool = False
    ) -> AbstractContextManager[Callable[[], int]]:
        """Yields a function that picks a token. `exact` is for text that must repeat the prompt."""
        return self.sequence.sampler(request["sampling"] | ({"repeat_penalty": 1} if exact else {}))

    def choose(
        self, prompt: list[int], request: dict[str, Any], interrupted: Callable[[], bool]
    ) -> Generator[dict[str, Any], None, tuple[str, int]]:
        """Write one of the request's `choices`. Returns why the reply ended, and its tokens.

        The grammar is the tree of their tokens, and it ends as soon as one branch is left.
        """
        vocabulary, written = self.vocabulary, 0
        left = {text: vocabulary.encode(text) for text in request["choices"]}
        with self.sampler(request, exact=True) as sample:

            def pick() -> int:
                steps = (
                    tokens[written : written + 1] or vocabulary.ends for tokens in left.values()
                )
                self.sequence.keep_tokens([token for step in steps for token in step])
                return sample()

            limit = max(map(len, left.values())) + 1
            for token in self.write(prompt, limit, pick, None, interrupted):
                if token is not None:
                    step = [] if token in vocabulary.ends else [token]
                    left = {t: ids for t, ids in left.items() if ids[written : written + 1] == step}
                    written += 1
                    if len(left) == 1 or not step:
                        break
                yield {}
        text, tokens = next(iter(left.items()))
        yield {"text": text}
        return "stop", len(tokens)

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
        sequence.checkpoint(1 if sequence.is_recurrent else SMALL_BATCH)
        wanted = list(prompt)
        # On a processor, a batch of two tokens can take as long as two steps.
        may_open = guesser and best_length([_OPENING_CHANCE], guesser.costs)[0]
        guesses = (opening or [])[: limit - 1] if may_open else []
        if guesser and not guesses:
            guesses = yield from guesser.guess(limit - 1)
        while True:
            if len(wanted) - len(sequence.tokens) > BATCH - SMALL_BATCH:  # A checkpoint has failed.
                yield from (None for _ in sequence.read(wanted[:-1], interrupted))
            unread, started = wanted[len(sequence.tokens) :], time.perf_counter()
            if not sequence.try_extend(unread, guesses, interrupted):
                yield None
                continue
            if guesser and len(unread) == 1:
                guesser.costs.note(1 + len(guesses), time.perf_counter() - started)
            sequence.check_logits()
            while True:
                yield (token := pick())
                wanted.append(token)
                if not (limit := limit - 1):
                    return
                if guesser:
                    guesser.see(token)
                if not sequence.settle(token):
                    break
            guesses = (yield from guesser.guess(limit - 1)) if guesser else []
