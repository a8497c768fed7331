"""One round of work for a user, and the means to stop it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from attrs import field, frozen

from onyx_kernel._errors import Cancelled
from onyx_kernel._excerpt import Excerpt
from onyx_kernel._host import Host
from onyx_kernel._workspace.view import Workspace

if TYPE_CHECKING:
    from onyx_kernel.contracts import Model


class Cancellation:
    """A token that any thread can set, once, to stop a turn."""

    def __init__(self) -> None:
        self._cancelled = False
        self._callbacks: list[Callable[[], object]] = []
        self._lock = threading.RLock()

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def cancel(self) -> None:
        """Stop the turn. Later calls do nothing."""
        with self._lock:
            if not self._cancelled:
                self._cancelled = True
                for callback in list(self._callbacks):
                    with suppress(Exception):  # The other blocked reads must still be woken.
                        callback()

    def check(self) -> None:
        """Raise `Cancelled` if it has been cancelled."""
        if self._cancelled:
            raise Cancelled("Cancelled.")

    @contextmanager
    def interrupting(self, callback: Callable[[], object]) -> Iterator[None]:
        """Inside this block, cancelling calls `callback`. Use it to wake a blocked read."""
        with self._lock:
            self.check()
            self._callbacks.append(callback)
        try:
            yield
        finally:
            with self._lock:
                self._callbacks.remove(callback)


@frozen(kw_only=True)
class Turn:
    """The state that one question's requests and tool calls share. Get one from `Onyx.new_turn`."""

    workspace: Workspace
    """The project's files, with this turn's worktree and unsaved buffers."""
    host: Host
    session: str | None = None
    mode: str | None = None
    """`plan`, `ask`, `edit` or `auto`, if a mode has been chosen."""
    model_name: str = ""
    """The chat model to use, in place of the one in the settings."""
    cancellation: Cancellation = field(factory=Cancellation)
    id: str = field(factory=lambda: os.urandom(4).hex())
    seen: list[Excerpt] = field(factory=list, eq=False, repr=False)
    """The parts of files that the model has read in this session, oldest first."""
    model: "Model | None" = None
    """In a conversation's turn, the model that is answering."""
    room: int | None = None
    """In a tool call, the most tokens that the result may take. Page anything longer."""
    is_draft: bool = False
    """The user is still typing, and it only prefills. Start nothing, and ask no server."""
