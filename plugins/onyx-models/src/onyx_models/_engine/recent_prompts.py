"""What a suggesting role has read at the last few places, kept in memory for the way back."""

from onyx_models._engine.checkpoints import Snapshot, shared_length
from onyx_models._engine.sequence import Sequence

_WORTHWHILE_TOKENS = 48
_MOST_BYTES = 128 << 20


class RecentPrompts:
    """As `PromptCache`, but the cursor moves too often for each place to be written to disk."""

    def __init__(self, sequence: Sequence) -> None:
        self._sequence = sequence
        self._kept: list[Snapshot] = []
        """The most recently used is last."""

    def prepare_for(self, prompt: list[int]) -> None:
        """Keep what `prompt` would push out, and bring back the longest kept start of it."""
        sequence = self._sequence

        def reusable(snapshot: Snapshot) -> int:
            return sequence.reusable_from(snapshot.tokens, snapshot.checkpoints, prompt)

        best = max(self._kept, key=reusable, default=None)
        if len(sequence.tokens) - shared_length(sequence.tokens, prompt) >= _WORTHWHILE_TOKENS:
            self._keep()
        if best and reusable(best) - sequence.reusable(prompt) >= _WORTHWHILE_TOKENS:
            sequence.restore(best)

    @property
    def size(self) -> int:
        return sum(kept.size for kept in self._kept)

    def forget(self) -> None:
        self._kept.clear()
        self._sequence.clear(wipe=True)

    def _keep(self) -> None:
        tokens = self._sequence.tokens
        if self._sequence.state_size() > _MOST_BYTES:
            return
        self._kept = [
            kept
            for kept in self._kept
            if len(kept.tokens) - shared_length(kept.tokens, tokens) >= _WORTHWHILE_TOKENS
        ]
        self._kept.append(self._sequence.snapshot())
        while self.size > _MOST_BYTES:
            del self._kept[0]
