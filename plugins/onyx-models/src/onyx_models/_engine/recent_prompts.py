"""What a suggesting role has read at the last few places, kept in memory for the way back."""

from onyx_models._engine.sequence import Sequence, shared_length

_WORTHWHILE_TOKENS = 48
_MOST_BYTES = 128 << 20


class RecentPrompts:
    """As `PromptCache`, but the cursor moves too often for each place to be written to disk."""

    def __init__(self, sequence: Sequence) -> None:
        self._sequence = sequence
        self._states: list[tuple[list[int], bytearray]] = []
        """The most recently used is last."""

    def prepare_for(self, prompt: list[int]) -> None:
        """Keep what `prompt` would push out, and bring back the longest kept start of it."""
        sequence = self._sequence
        held = shared_length(sequence.tokens, prompt)
        best = max(self._states, key=lambda state: shared_length(state[0], prompt), default=None)
        if len(sequence.tokens) - held >= _WORTHWHILE_TOKENS:
            self._keep()
        if best and shared_length(best[0], prompt) - held >= _WORTHWHILE_TOKENS:
            sequence.restore(*best)

    def _keep(self) -> None:
        tokens = self._sequence.tokens
        if self._sequence.state_size() > _MOST_BYTES:
            return
        self._states = [
            (kept, data)
            for kept, data in self._states
            if len(kept) - shared_length(kept, tokens) >= _WORTHWHILE_TOKENS
        ]
        self._states.append((list(tokens), self._sequence.snapshot()))
        while sum(len(data) for _, data in self._states) > _MOST_BYTES:
            del self._states[0]
