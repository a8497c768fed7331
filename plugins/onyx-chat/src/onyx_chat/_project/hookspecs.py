"""The hooks for mentions of a plugin's own, such as `@issue:12`, and for reopened chats."""

from collections.abc import Iterable

from onyx_chat.events import Event
from onyx_kernel import Context, Onyx, ToolCall, Turn, hookspec


@hookspec
def resolve_mention(onyx: Onyx, turn: Turn, name: str) -> Context | None:
    """Return the context that `@name` attaches, or `None` if the name is not yours.

    Called for each mention that is not a file or a folder, before symbols are looked up.
    """


@hookspec
def complete_mention(onyx: Onyx, turn: Turn, typed: str) -> Iterable[str] | None:
    """Return your mentions that could complete `@typed`. The user is waiting, so be quick."""


@hookspec
def replay_tool_call(onyx: Onyx, call: ToolCall) -> Event | None:
    """A saved chat is being shown. If this call of your tool emitted an event, return it again."""
