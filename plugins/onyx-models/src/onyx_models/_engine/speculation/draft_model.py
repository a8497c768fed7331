"""A small model that guesses for a large one."""

import time
from collections.abc import Generator
from typing import Any

import llama_cpp as llama

from onyx_models._engine.checkpoints import shared_length
from onyx_models._engine.loader import load_model
from onyx_models._engine.messages import EngineError, Options
from onyx_models._engine.sequence import SMALL_BATCH, Sequence, is_recurrent
from onyx_models._engine.speculation.payoff import Costs
from onyx_models._engine.vocabulary import Vocabulary

# Sizes of one family pad their vocabularies differently.
_MOST_PADDING = 256


def load_draft_model(options: Options, target: Vocabulary) -> Any:
    """Raises `EngineError` if it cannot guess for a model of that vocabulary."""
    model = load_model({**options, "path": options["draft_path"], "cpu_experts": 0})
    own = Vocabulary(model)
    shared = range(min(own.size, target.size))
    if abs(own.size - target.size) > _MOST_PADDING or any(
        own.decode(token) != target.decode(token) for token in shared
    ):
        fault = "its vocabulary differs."
    elif is_recurrent(model):
        fault = "a recurrent model cannot take back a wrong guess."
    else:
        return model
    llama.llama_model_free(model)
    raise EngineError(fault)


class Drafter:
    def __init__(self, model: Any, target: Any, options: Options) -> None:
        self.most = options["draft_max"]
        self._size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self._target_size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(target))
        self.sequence = Sequence(model, {**options, "quantised_cache": False}, SMALL_BATCH)
        self._share = float(llama.llama_model_size(model) / llama.llama_model_size(target))
        self._costs: Costs | None = None

    def seconds_a_guess(self, target: Costs) -> float:
        return self._costs.of(1) if self._costs else target.of(1) * self._share

    def seconds_to_catch_up(self, tokens: list[int], target: Costs) -> float:
        unread = len(tokens) - shared_length(self.sequence.tokens, tokens)
        return unread * self._share * target.of(SMALL_BATCH) / SMALL_BATCH

    def can_read(self, tokens: list[int]) -> bool:
        return len(tokens) + self.most <= self.sequence.window and max(tokens) < self._size

    def guess(self, tokens: list[int], count: int) -> Generator[None, None, list[int]]:
        """Yields between batches, where other work may go first."""
        sequence = self.sequence
        sequence.keep_prefix_of(tokens)
        for _ in sequence.read(tokens, lambda: False):
            yield
        guesses = [sequence.likeliest()]
        while len(guesses) < count:
            started = time.perf_counter()
            sequence.extend(guesses[-1:])
            guesses.append(sequence.likeliest())
            self._costs = self._costs or Costs()
            self._costs.note(1, time.perf_counter() - started)
        return guesses if max(guesses) < self._target_size else []
