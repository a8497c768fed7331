"""The conversation that commands act on."""

from functools import cached_property

from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.modes import Modes, required_modes
from onyx_chat._conversation.session import Exchange, Session
from onyx_kernel import Onyx, StatusItem, Workspace


class Current:
    """A service. In a chat it holds the open conversation; in a shell, the latest."""

    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self.in_chat = False

    @cached_property
    def conversation(self) -> Conversation:
        return Conversation.latest(self._onyx)

    def workspace(self, worktree: str | None = None) -> Workspace:
        """The worktree of that id, else the open chat's, else the checkout."""
        modes = required_modes(self._onyx) if worktree else self._onyx.find(Modes)
        return modes.workspace(self._chat_id, worktree) if modes else self._onyx.workspace

    def mode_pills(self) -> list[StatusItem]:
        modes = self._onyx.find(Modes)
        return [modes.pill(self._chat_id)] if modes else []

    @property
    def _chat_id(self) -> str | None:
        return self.conversation.id if self.in_chat else None

    def session(self) -> Session:
        return self.conversation._read()

    def last_exchange(self) -> Exchange:
        return self.conversation._last()
