"""The tokens that a context holds, and the work of extending them."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import llama_cpp as llama
import numpy as np

from onyx_models._engine.checkpoints import Checkpoints, Snapshot, latest, shared_length, thinned
from onyx_models._engine.loader import BATCH, make_context, on_gpu, window_of
from onyx_models._engine.logit_cache import keep_only
from onyx_models._engine.messages import EngineError, Options, Stopped
from onyx_models._engine.sampler import Sampling, chain, is_greedy
from onyx_models._engine.threads import use_threads

SMALL_BATCH = 64
"""The least for which llama.cpp's flash attention takes its fast path on a processor."""
SHORT_STEP = 8
ABORTED = 2
_FIRST_CAPACITY = 1024
_WHOLE, _PARTIAL = 0, llama.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY


def is_recurrent(model: Any) -> bool:
    """Whether any layer has a running state, from which no token can be dropped."""
    return bool(llama.llama_model_is_recurrent(model) or llama.llama_model_is_hybrid(model))


@contextmanager
def abortable(context: Any, interrupted: Callable[[], bool]) -> Iterator[None]:
    """Inside, `interrupted` is asked between a batch's operations."""
    abort = llama.ggml_abort_callback(lambda _: interrupted())
    llama.llama_set_abort_callback(context, abort, None)
    try:
        yield
    finally:
        llama.llama_set_abort_callback(context, llama.ggml_abort_callback(), None)


class Sequence:
    """A context takes all its memory at once, so it starts small and doubles, unless `whole`."""

    def __init__(
        self, model: Any, options: Options, batch: int = BATCH, *, whole: bool = False
    ) -> None:
        self.tokens: list[int] = []
        self.checkpoints = Checkpoints()
        self.window = window_of(model, options)
        self.is_recurrent = is_recurrent(model)
        self._sliding_window: int = llama.llama_model_n_swa(model)
        self.needs_checkpoints = self.is_recurrent or self._sliding_window > 0
        self._model, self._options = model, options
        self._vocabulary_size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self._batch = batch
        self._unsettled = 0
        """How many of the last tokens are guesses. The logits in use are those before them."""
        self.parked: Snapshot | None = None
        """While it has no context, what that held."""
        self._open(self.window if whole else min(_FIRST_CAPACITY, self.window))

    def close(self) -> None:
        if not self.parked:
            llama.llama_free(self._context)

    def park(self) -> None:
        """Free the context. Until `wake`, the sequence can only be cleared or closed."""
        if not self.parked:
            self.parked = self.snapshot()
            llama.llama_free(self._context)

    def wake(self) -> None:
        if held := self.parked:
            self._open(self._capacity)
            self.parked = None
            if held.tokens:
                self.restore(held)

    def clear(self, *, wipe: bool = False) -> None:
        if self.parked:
            self.parked = Snapshot([], bytearray(), {})
        else:
            llama.llama_memory_clear(self._memory, wipe)
        self.tokens, self.checkpoints, self._unsettled = [], {}, 0

    def reusable(self, prompt: list[int]) -> int:
        """How many tokens of `prompt` need no reading. Its last always does, for the logits."""
        length = shared_length(self.tokens, prompt[:-1])
        return length if self._can_cut_to(length) else latest(self.checkpoints, length)

    def reusable_from(
        self, tokens: list[int], checkpoints: Iterable[int], prompt: list[int]
    ) -> int:
        """As `reusable`, once a state with these tokens and checkpoints has been restored."""
        length = shared_length(tokens, prompt[:-1])
        is_exact = not self.needs_checkpoints or length == len(tokens)
        return length if is_exact else latest(checkpoints, length)

    def keep_prefix_of(self, prompt: list[int]) -> int:
        """Drop all but what is `reusable`."""
        length = shared_length(self.tokens, prompt[:-1])
        if self._can_cut_to(length):
            self._cut(length)
        else:
            self._rewind(length)
        return len(self.tokens)

    def checkpoint(self, spacing: int = 1) -> None:
        """Make it possible to come back here, unless the last checkpoint is within `spacing`."""
        held = len(self.tokens)
        is_due = self.needs_checkpoints and held - latest(self.checkpoints, held) >= spacing
        if is_due and (data := self._state(_PARTIAL)):
            self.checkpoints = thinned({**self.checkpoints, held: data})

    def read(
        self, prompt: list[int], interrupted: Callable[[], bool], batch: int = 0
    ) -> Iterator[int]:
        """Read the rest of `prompt`, yielding how many tokens are held after each batch.

        An interrupted batch is lost. The next are small, so that less is lost again.
        """
        batch = batch or self._batch
        self._reserve(len(prompt))
        while (start := len(self.tokens)) < len(prompt):
            end = start + batch
            if not self.try_extend(prompt[start:end], [], interrupted, logits=end >= len(prompt)):
                batch = SMALL_BATCH
            yield len(self.tokens)

    def try_extend(
        self,
        tokens: list[int],
        guesses: list[int],
        interrupted: Callable[[], bool],
        *,
        logits: bool = True,
    ) -> bool:
        """As `extend`. If it is interrupted, nothing is read, and it returns False."""
        self._reserve(len(self.tokens) + len(tokens) + len(guesses))
        with ExitStack() as watched:
            if len(tokens) + len(guesses) > SHORT_STEP:  # The calls would slow a short step.
                self.checkpoint(1 if self.is_recurrent else self._sliding_window)
                watched.enter_context(abortable(self._context, interrupted))
            try:
                self.extend(tokens, guesses, logits=logits)
            except Stopped:
                return False
        return True

    def extend(
        self, tokens: list[int], guesses: list[int] | None = None, *, logits: bool = True
    ) -> None:
        """Read `tokens` and `guesses` in one batch. Then `settle` the guesses, one by one."""
        guesses = guesses or []
        count = len(tokens) + len(guesses)
        self._reserve(len(self.tokens) + count)
        array = (llama.llama_token * count)(*tokens, *guesses)
        wanted = (ctypes.c_int8 * count)(*[0] * (len(tokens) - 1), *[logits] * (len(guesses) + 1))
        batch = llama.llama_batch_get_one(array, count)
        batch.logits = wanted
        use_threads(self._context, self._options["threads"])
        if (status := llama.llama_decode(self._context, batch)) != 0:
            # Some recurrent layers have taken the batch by now, and others have not.
            (self._rewind if self.is_recurrent else self._cut)(len(self.tokens))
            raise Stopped if status == ABORTED else EngineError(f"decoding failed ({status}).")
        self.tokens += [*tokens, *guesses]
        self._unsettled = len(guesses)

    def settle(self, token: int) -> bool:
        """Whether `token` is the next guess. If not, the guesses that are left are dropped."""
        if self._unsettled and self.tokens[-self._unsettled] == token:
            self._unsettled -= 1
            return True
        if self._unsettled:  # A batch never evicts what its own first token can see.
            self._cut(len(self.tokens) - self._unsettled)
        return False

    def state_size(self) -> int:
        own = int(llama.llama_state_seq_get_size(self._context, 0))
        return own + sum(map(len, self.checkpoints.values()))

    def snapshot(self) -> Snapshot:
        return Snapshot(list(self.tokens), self._state(_WHOLE), dict(self.checkpoints))

    def restore(self, snapshot: Snapshot) -> bool:
        """Replace what is held. After a failure, nothing is."""
        self.clear()
        self._reserve(len(snapshot.tokens))
        if not self._set_state(snapshot.data, _WHOLE):
            self.clear()
            return False
        self.tokens, self.checkpoints = list(snapshot.tokens), dict(snapshot.checkpoints)
        return True

    def save(self, path: Path) -> bool:
        """Without the checkpoints."""
        tokens = (llama.llama_token * len(self.tokens))(*self.tokens)
        name = os.fsencode(path)
        return bool(llama.llama_state_seq_save_file(self._context, name, 0, tokens, len(tokens)))

    def load(self, path: Path, count: int) -> bool:
        """Replace what is held with a file of `count` tokens. After a failure, nothing is."""
        self.clear()
        self._reserve(count)
        tokens, found = (llama.llama_token * count)(), ctypes.c_size_t()
        if not llama.llama_state_seq_load_file(
            self._context, os.fsencode(path), 0, tokens, count, ctypes.byref(found)
        ):
            self.clear()
            return False
        self.tokens = list(tokens[: found.value])
        return True

    @contextmanager
    def sampler(self, sampling: Sampling) -> Iterator[Callable[[], int]]:
        """Yields a function that picks a token."""
        if is_greedy(sampling):
            yield self.likeliest
            return
        with chain(sampling, self._vocabulary_size) as sampler:
            yield lambda: llama.llama_sampler_sample(sampler, self._context, -1 - self._unsettled)

    def likeliest(self) -> int:
        return int(self.logits().argmax())

    def keep_tokens(self, allowed: list[int]) -> None:
        """Rule out, for the next pick, every other token."""
        keep_only(self.logits(), allowed)

    def keep_only(self, allowed: bytes) -> None:
        """Rule out, for the next pick, each token whose byte is zero."""
        self.logits()[np.frombuffer(allowed, np.uint8, self._vocabulary_size) == 0] = -np.inf

    def check_logits(self) -> None:
        """A file with a zeroed or garbled part loads well, and then has nothing to say."""
        logits = self.logits()
        if not logits.max() > logits.min():
            raise EngineError("the model's weights are damaged. Delete the file, and get it again.")

    def logits(self) -> Any:
        pointer = llama.llama_get_logits_ith(self._context, -1 - self._unsettled)
        return np.ctypeslib.as_array(pointer, (self._vocabulary_size,))

    def _can_cut_to(self, length: int) -> bool:
        if length == len(self.tokens) or not self.needs_checkpoints:
            return True
        oldest_needed = max(length - self._sliding_window + 1, 0)
        oldest_held = llama.llama_memory_seq_pos_min(self._memory, 0)
        return not self.is_recurrent and 0 <= oldest_held <= oldest_needed

    def _cut(self, length: int) -> None:
        if length and llama.llama_memory_seq_rm(self._memory, 0, length, -1):
            del self.tokens[length:]
            self.checkpoints = {at: data for at, data in self.checkpoints.items() if at <= length}
            self._unsettled = 0
        else:
            self.clear()

    def _rewind(self, length: int) -> None:
        """Go back to the last checkpoint within `length`, or else to the start."""
        at = latest(self.checkpoints, length)
        self._cut(at if at and self._set_state(self.checkpoints[at], _PARTIAL) else 0)

    def _state(self, part: int) -> bytearray:
        """Empty after a failure."""
        data = bytearray(llama.llama_state_seq_get_size_ext(self._context, 0, part))
        buffer = (ctypes.c_uint8 * len(data)).from_buffer(data)
        is_whole = llama.llama_state_seq_get_data_ext(self._context, buffer, len(data), 0, part)
        return data if is_whole else bytearray()

    def _set_state(self, data: bytearray, part: int) -> bool:
        buffer = (ctypes.c_uint8 * len(data)).from_buffer(data)
        return bool(llama.llama_state_seq_set_data_ext(self._context, buffer, len(data), 0, part))

    def _reserve(self, count: int) -> None:
        """Move to a larger context, if this one cannot hold `count` tokens."""
        if (count := min(count, self.window)) <= self._capacity:
            return
        held, outgrown = self.snapshot(), self._context
        self._open(min(1 << count.bit_length(), self.window))
        llama.llama_free(outgrown)
        if held.tokens and not self.restore(held):
            raise EngineError("what it had read could not be moved to a larger context.")

    def _open(self, capacity: int) -> None:
        try:
            self._context = make_context(self._model, self._options, capacity)
        except EngineError:
            if not on_gpu(self._options):
                raise
            # The GPU has filled up since the model was placed.
            self._context = make_context(self._model, self._options, capacity, cache_on_gpu=False)
        self._memory: Any = llama.llama_get_memory(self._context)
        self._capacity = capacity
