"""The conversation that commands act on."""

from functools import cached_property

from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.session import Exchange, Session
from onyx_kernel import Onyx


class Current:
    """A service. In a chat it holds the open conversation; in a shell, the latest."""

    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self.in_chat = False

    @cached_property
    def conversation(self) -> Conversation:
        return Conversation.latest(self._onyx)

    def session(self) -> Session:
        return self.conversation._read()

    def last_exchange(self) -> Exchange:
        return self.conversation._last()
