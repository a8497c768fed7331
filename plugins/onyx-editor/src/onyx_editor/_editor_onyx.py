"""An `Onyx` whose commands, which make their own turns, work for one request of an editor."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, runtime_checkable

from attrs import define, evolve, field

from onyx_kernel import Cancellation, Context, Documents, Host, Onyx, Retriever, Turn


@define
class Job:
    """One request: where its output goes, what it sees, and the turns that it has begun."""

    host: Host
    documents: Documents
    attachments: Sequence[Context] = ()
    is_stopped: bool = field(default=False, init=False)
    _turns: list[Cancellation] = field(factory=list, init=False)

    def stop(self) -> None:
        """Like Ctrl-C, this spares later turns: they clean up. Any thread may call it."""
        self.is_stopped = True
        for cancellation in list(self._turns):
            cancellation.cancel()

    def adopt(self, turn: Turn) -> Turn:
        self._turns.append(turn.cancellation)
        return evolve(turn, workspace=turn.workspace.through(self.documents))


@runtime_checkable
class _SelfUpdating(Protocol):
    keep_fresh: Callable[[], None]


_job: ContextVar[Job | None] = ContextVar("job", default=None)


class EditorOnyx(Onyx):
    """`workspace` stays the disk, which is what the search index stores."""

    @property
    def host(self) -> Host:
        return job.host if (job := _job.get()) else self._host

    @host.setter
    def host(self, host: Host) -> None:
        self._host = host

    def new_turn(self, *, session: str | None = None, mode: str | None = None) -> Turn:
        turn = super().new_turn(session=session, mode=mode)
        return job.adopt(turn) if (job := _job.get()) else turn

    @contextmanager
    def doing(self, job: Job) -> Iterator[None]:
        """Inside the block, and in this thread, the host and each new turn are the job's."""
        token = _job.set(job)
        try:
            yield
        finally:
            _job.reset(token)

    def settle_in(self, *, index: bool = True) -> None:
        """Start the background work of a long-lived front end. Call it outside any job."""
        self.status()  # The licence's pill starts its renewal.
        if index and isinstance(retriever := self.find(Retriever), _SelfUpdating):
            retriever.keep_fresh()


def attachments() -> Sequence[Context]:
    return job.attachments if (job := _job.get()) else ()
