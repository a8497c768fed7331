"""The tokens that a context holds, and the work of extending them."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llama_cpp as llama
import numpy as np

from onyx_models._engine.loading import BATCH
from onyx_models._engine.messages import EngineError

_ABORTED = 2
_TOP_K = 40
_PENALIZED_TOKENS = 64


class Stopped(Exception):
    """The request was cancelled."""


def shared_length(ours: list[int], theirs: list[int]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(ours), len(theirs)))


class Sequence:
    def __init__(self, context: Any, vocabulary_size: int) -> None:
        self.tokens: list[int] = []
        self.window: int = llama.llama_n_ctx(context)
        self._context = context
        self._memory: Any = llama.llama_get_memory(context)
        self._vocabulary_size = vocabulary_size

    def close(self) -> None:
        llama.llama_free(self._context)

    def keep_prefix_of(self, prompt: list[int]) -> int:
        """Drop what `prompt` does not start with. Its last token is always read, for the logits."""
        self._truncate(shared_length(self.tokens, prompt[:-1]))
        return len(self.tokens)

    def read(self, prompt: list[int], cancelled: Callable[[], bool]) -> Iterator[int]:
        """Read the rest of `prompt`, yielding how many tokens are held after each batch."""
        # Called between operations, so a cancellation need not wait for a whole batch. It is left
        # off while writing, where a step is short and the calls would slow it.
        abort = llama.ggml_abort_callback(lambda _: cancelled())
        llama.llama_set_abort_callback(self._context, abort, None)
        try:
            for start in range(len(self.tokens), len(prompt), BATCH):
                self.extend(prompt[start : start + BATCH])
                yield len(self.tokens)
        finally:
            llama.llama_set_abort_callback(self._context, llama.ggml_abort_callback(), None)
        self._check_logits()

    def extend(self, tokens: list[int]) -> None:
        array = (llama.llama_token * len(tokens))(*tokens)
        status = llama.llama_decode(self._context, llama.llama_batch_get_one(array, len(tokens)))
        if status != 0:
            self._truncate(len(self.tokens))
            raise Stopped if status == _ABORTED else EngineError(f"decoding failed ({status}).")
        self.tokens += tokens

    def state_size(self) -> int:
        return int(llama.llama_state_seq_get_size(self._context, 0))

    def save(self, path: Path) -> bool:
        tokens = (llama.llama_token * len(self.tokens))(*self.tokens)
        name = os.fsencode(path)
        return bool(llama.llama_state_seq_save_file(self._context, name, 0, tokens, len(tokens)))

    def load(self, path: Path) -> bool:
        """Replace what is held. After a failure, nothing is."""
        self._truncate(0)
        tokens, count = (llama.llama_token * self.window)(), ctypes.c_size_t()
        if not llama.llama_state_seq_load_file(
            self._context, os.fsencode(path), 0, tokens, self.window, ctypes.byref(count)
        ):
            self._truncate(0)
            return False
        self.tokens = list(tokens[: count.value])
        return True

    @contextmanager
    def sampling(self, temperature: float, repeat_penalty: float) -> Iterator[Callable[[], int]]:
        """Yields a function that picks a token. Only the reply's own tokens are penalized."""
        steps = [
            # The penalty lowers at most this many tokens, so it need not see the whole vocabulary.
            llama.llama_sampler_init_top_k(_TOP_K + _PENALIZED_TOKENS),
            llama.llama_sampler_init_penalties(
                self._vocabulary_size, _PENALIZED_TOKENS, repeat_penalty, 0.0, 0.0
            ),
            llama.llama_sampler_init_top_k(_TOP_K),
            llama.llama_sampler_init_top_p(0.95, 1),
            llama.llama_sampler_init_min_p(0.05, 1),
            llama.llama_sampler_init_temp(temperature),
            llama.llama_sampler_init_dist(llama.LLAMA_DEFAULT_SEED),
        ]
        chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        for step in steps:
            llama.llama_sampler_chain_add(chain, step)
        try:
            yield lambda: llama.llama_sampler_sample(chain, self._context, -1)
        finally:
            llama.llama_sampler_free(chain)

    def keep_only(self, allowed: bytes) -> None:
        """Rule out, for the next pick, each token whose byte is zero."""
        self._logits()[np.frombuffer(allowed, np.uint8, self._vocabulary_size) == 0] = -np.inf

    def _logits(self) -> Any:
        pointer = llama.llama_get_logits_ith(self._context, -1)
        return np.ctypeslib.as_array(pointer, (self._vocabulary_size,))

    def _truncate(self, length: int) -> None:
        # Recurrent models cannot forget only an end.
        if not llama.llama_memory_seq_rm(self._memory, 0, length, -1):
            llama.llama_memory_clear(self._memory, False)
            length = 0
        del self.tokens[length:]

    def _check_logits(self) -> None:
        """A file with a zeroed or garbled part loads well, and then has nothing to say."""
        logits = self._logits()
        if not logits.max() > logits.min():
            raise EngineError("the model's weights are damaged. Delete the file, and get it again.")
