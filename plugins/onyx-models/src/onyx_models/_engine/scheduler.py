"""Which job takes the next step. One runs at a time, since each uses every core."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from onyx_models._engine.messages import RANKS, WARMING, Messages

HEAD_START_SECONDS = 1.5
"""How long suggestions may hold a chat reply up. After that, it gets half of the time."""
_CHAT = RANKS["chat"]
_BEFORE_SUGGESTIONS = -0.5


@dataclass(eq=False)
class Job:
    """The lowest `rank` goes first, and equals share the time.

    Jobs in one `queue` run in order, and never interleave.
    """

    queue: tuple[object, Hashable]
    """Whose it is, and which of its slots it uses."""
    rank: int
    reply: Callable[[dict[str, Any]], object] = lambda message: None
    steps: Messages = field(init=False)
    cancelled: bool = False
    seconds: float = 0


class Schedule:
    """The listening threads change it, and the working thread asks it."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        """Replaced, never changed, so that it can be read without the lock."""
        self._owed_to_chat = 0.0
        self._was_interrupted = False
        self._changed = threading.Condition()

    def add(self, job: Job) -> None:
        with self._changed:
            for older in self.jobs:
                if older.queue == job.queue and older.rank >= WARMING:
                    older.cancelled = True
            job.seconds = min((j.seconds for j in self.jobs if j.rank == job.rank), default=0)
            self.jobs = [*self.jobs, job]
            self._changed.notify()

    def remove(self, job: Job) -> None:
        with self._changed:
            self.jobs = [other for other in self.jobs if other is not job]

    def next(self, seconds: float = 0) -> Job | None:
        """Waits that long for one. A cancelled job comes first, to be cleared away."""
        with self._changed:
            self._changed.wait_for(lambda: self.jobs, seconds)
            heads = {job.queue: job for job in reversed(self.jobs)}.values()
            ready = (job for job in self.jobs if job.cancelled or job in heads)
            return min(ready, key=self._urgency, default=None)

    def note(self, job: Job, seconds: float) -> None:
        """`job` has taken a step. One that was interrupted has gained nothing by it."""
        job.seconds += seconds
        if all(other.rank != _CHAT for other in self.jobs):
            self._owed_to_chat = 0
        elif job.rank == _CHAT and not self._was_interrupted:
            self._owed_to_chat = max(self._owed_to_chat - seconds, 0)
        else:
            self._owed_to_chat += seconds
        self._was_interrupted = False

    def interrupts(self, job: Job) -> bool:
        """Whether to abandon the batch that `job` is reading.

        Not for what follows it in its queue, which most likely starts with the same tokens.
        """
        if len(self.jobs) == 1 and not job.cancelled:  # This runs after every operation.
            return False
        rank = self._rank(job)
        is_outranked = any(other.rank < rank and other.queue != job.queue for other in self.jobs)
        self._was_interrupted = is_outranked or (job.cancelled and job.rank == _CHAT)
        return self._was_interrupted

    def _urgency(self, job: Job) -> tuple[bool, float, float]:
        return not job.cancelled, self._rank(job), job.seconds

    def _rank(self, job: Job) -> float:
        is_overdue = job.rank == _CHAT and self._owed_to_chat > HEAD_START_SECONDS
        return _BEFORE_SUGGESTIONS if is_overdue else job.rank
