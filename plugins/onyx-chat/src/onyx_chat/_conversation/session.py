"""What a saved conversation holds. Every text in it is as the model was sent it."""

import os
from datetime import UTC, datetime

from attrs import define, field, frozen

from onyx_chat._apply.origin import Origin
from onyx_kernel import Context, Message

FORMAT_VERSION = 1
_TITLE_LENGTH = 72


def new_id() -> str:
    return os.urandom(4).hex()


def _opens_with_the_user(_: object, __: object, messages: tuple[Message, ...]) -> None:
    roles = [message.role for message in messages]
    if roles[:1] != ["user"] or "system" in roles:
        raise ValueError("a turn must start with the user's message, and hold no system message")


@frozen(kw_only=True)
class Exchange:
    """One turn. It is saved before the model starts, and again when the model has ended."""

    id: str = field(factory=new_id)
    question: str
    messages: tuple[Message, ...] = field(validator=_opens_with_the_user)
    """The question with its files, then any tool calls and their results, then the reply."""
    attachments: tuple[Context, ...] = ()
    """What came with the question and cannot be read again, such as piped input."""
    origin: Origin = field(factory=Origin)
    model: str = ""
    finish_reason: str = "cancelled"
    reply: str = ""
    """The answer, joined to the cut-off one that it continues."""
    trimmed: str = ""
    """The start of what the loop guard took off."""
    tokens: int = 0
    """How much of the window the prompt and its reply filled."""
    staged: tuple[str, ...] = ()
    """The files for which this turn began a pending change."""

    @property
    def answered(self) -> bool:
        return len(self.messages) > 1


@define(kw_only=True)
class Session:
    exchanges: list[Exchange]
    started: str = field(factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    summary: str = ""
    summarized: int = 0
    """How many of the oldest exchanges `summary` stands for. They stay in the file."""

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.summarized <= len(self.exchanges):
            raise ValueError("its summary stands for turns that it does not hold")

    @property
    def title(self) -> str:
        first = self.exchanges[0].question if self.exchanges else "(empty)"
        return " ".join(first.split())[:_TITLE_LENGTH]

    @property
    def last(self) -> Exchange | None:
        return self.exchanges[-1] if self.exchanges else None

    def history(self) -> list[Message]:
        recent = (e for e in self.exchanges[self.summarized :] if e.answered)
        opening = [
            Message("user", f"A summary of our conversation so far:\n{self.summary}"),
            Message("assistant", "Understood."),
        ]
        return [*(opening if self.summary else []), *(m for e in recent for m in e.messages)]

    def transcript(self) -> list[Message]:
        return [m for e in self.exchanges for m in (Message("user", e.question), *e.messages[1:])]

    def put(self, exchange: Exchange) -> None:
        """Add it, or replace the one with its id."""
        by_id = {e.id: e for e in [*self.exchanges, exchange]}
        self.exchanges = list(by_id.values())
