"""What a saved conversation holds. Every text in it is as the model was sent it."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime

from attrs import define, evolve, field, frozen

from onyx_chat._apply.origin import Origin
from onyx_kernel import Context, Excerpt, Message, ToolCall

FORMAT_VERSION = 2
_TITLE_LENGTH = 72
_LONGEST_SHORT_TEXT = 240


def new_id() -> str:
    return os.urandom(4).hex()


@frozen
class Focus:
    """The open file, which an editor gives its `Chat` as a service. Lines count from 1."""

    path: str
    cursor: int = 1
    selection: tuple[int, int] | None = None


@frozen
class Step:
    """A message that followed a question: a reply, a tool's result, or more from the user."""

    message: Message = field()
    is_note: bool = False
    """Onyx wrote it in the user's place, so a transcript leaves it out."""
    pinned: bool = False
    dropped: bool = False
    """To make room, the model reads it without its long results and arguments."""

    @message.validator
    def _is_no_system_message(self, _: object, message: Message) -> None:
        if message.role == "system":
            raise ValueError("a turn cannot hold a system message")

    def shown(self) -> Message:
        said = self.message
        if not self.dropped:
            return said
        if said.answers and len(said.text) > _LONGEST_SHORT_TEXT:
            text = "[Dropped to save room. Call the tool again if you still need this.]"
            return Message("tool", text, answers=said.answers)
        return evolve(said, tool_calls=tuple(map(shortened, said.tool_calls)), reasoning="")


def shortened(call: ToolCall) -> ToolCall:
    """Paths and commands stay, and a file's content goes."""
    arguments = {
        name: "[dropped]" if len(str(value)) > _LONGEST_SHORT_TEXT else value
        for name, value in call.arguments.items()
    }
    return evolve(call, arguments=arguments)


@define(kw_only=True)
class Exchange:
    """One turn. It is saved before each request, and again when the model has ended."""

    id: str = field(factory=new_id)
    question: str
    is_continuation: bool = False
    """`question` is Onyx's request to go on, and none of the user's words."""
    instruction: str = ""
    """What Onyx added to the question, for a light model."""
    is_rewrite: bool = False
    """The instruction asks for the whole of each mentioned file, or of the target."""
    is_question: bool = False
    """It asks for no change, so the model may make none."""
    context: list[Context] = field(factory=list)
    """What travelled with the question."""
    attached: tuple[str, ...] = ()
    """The sources in `context` that cannot be read again, such as piped input."""
    focus: Focus | None = None
    lowest_priority: int | None = None
    """Context below this has been dropped to make room."""
    steps: list[Step] = field(factory=list)
    summarized: int = 0
    """How many of the first steps the session's summary stands for."""
    seen: list[Excerpt] = field(factory=list)
    """The versions of files that the model came to know in this turn."""
    changed: list[str] = field(factory=list)
    """The files that it edited."""
    staged: tuple[str, ...] = ()
    """Its pending changes, if it dates from before those recorded their turn."""
    note: str = ""
    """For the model to read with the next question: what became of this reply's code blocks."""
    origin: Origin = field(factory=Origin)
    mode: str | None = None
    model: str = ""
    finish_reason: str = "cancelled"
    reply: str = ""
    """The answer, joined to the cut-off one that it continues."""
    trimmed: str = ""
    """The start of what the loop guard took off."""
    tokens: int = 0
    """How much of `window` its last request filled."""
    window: int = 0

    def shown_context(self) -> list[Context]:
        floor = self.lowest_priority
        return [item for item in self.context if floor is None or item.priority >= floor]

    def shown_steps(self) -> list[Message]:
        return [step.shown() for step in self.steps[self.summarized :]]

    def said_by_the_user(self, steps: int | None = None) -> list[str]:
        later = (s for s in self.steps[:steps] if s.message.role == "user" and not s.is_note)
        return [self.question] * (not self.is_continuation) + [s.message.text for s in later]

    def quoting(self) -> list[Context | Message]:
        return [*self.context, *(step.message for step in self.steps)]

    def paths(self) -> Iterator[str]:
        """Every file that any of its text came from."""
        yield from (excerpt.path for item in self.quoting() for excerpt in item.excerpts)
        yield from (excerpt.path for excerpt in self.seen)


@define(kw_only=True)
class Session:
    exchanges: list[Exchange]
    started: str = field(factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    summary: str = ""
    """The model's own account of what it no longer reads."""
    recap: str = ""
    """What must stay word for word: the user's messages, the plan and the changed files."""
    summarized: int = 0
    """How many of the oldest exchanges those two stand for. They stay in the file."""
    reasoning: bool | None = None
    """What `/think` has chosen."""
    rewound: list[list[Exchange]] = field(factory=list)
    """The turns that each rewind took off, until a new turn begins."""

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

    def history(self, *, before: Exchange | None = None) -> list[Message]:
        """What the model reads of the turns that were answered. Reasoning is not carried over."""
        parts = [self.recap, self.summary and f"Summary:\n{self.summary}"]
        opening = "\n\n".join(["Our conversation so far, shortened.", *filter(None, parts)])
        messages = [Message("user", opening), Message("assistant", "Understood.")] * any(parts)
        for exchange in self.exchanges[self.summarized :]:
            if exchange.steps and exchange is not before:
                asked = exchange.question + exchange.instruction
                messages.append(Message.asking(asked, exchange.shown_context()))
                messages += [evolve(said, reasoning="") for said in exchange.shown_steps()]
        return messages

    def transcript(self) -> list[Message]:
        return [
            message
            for exchange in self.exchanges
            for message in (
                Message("user", exchange.question),
                *(step.message for step in exchange.steps if not step.is_note),
            )
        ]

    def update(self, newer: "Session", current: str, *, without: Exchange | None = None) -> None:
        """Take over what a turn has made of its copy. Other processes' turns stay."""
        by_id = {e.id: e for e in self.exchanges if not (without and e.id == without.id)}
        if current not in by_id and newer.last and newer.last.id == current:
            self.rewound.clear()
        by_id |= {e.id: e for e in newer.exchanges if e.id in by_id or e.id == current}
        self.exchanges = list(by_id.values())
        self.summary, self.recap = newer.summary, newer.recap
        self.summarized = min(newer.summarized, len(self.exchanges))

    def take_last(self, count: int) -> list[Exchange]:
        """Remove these turns. A summary that covers any of them goes too."""
        start = max(len(self.exchanges) - count, 0)
        taken = self.exchanges[start:]
        if self.summarized > start or any(exchange.summarized for exchange in taken):
            self.forget_summary()
        del self.exchanges[start:]
        return taken

    def forget_summary(self) -> None:
        self.summary, self.recap, self.summarized = "", "", 0
        for exchange in self.exchanges:
            exchange.summarized = 0
