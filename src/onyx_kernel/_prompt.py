"""A prompt, from the draft that plugins edit to the messages that a backend is sent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, Literal, Self

from attrs import define, evolve, field, frozen
from attrs.validators import deep_iterable, instance_of, optional

from onyx_kernel._excerpt import Excerpt, listed
from onyx_kernel._text import fenced
from onyx_kernel._tool import Tool, ToolCall
from onyx_kernel._turn import Turn


class Purpose(Enum):
    """Why the model is asked. Most plugins should act only on `TURN`."""

    TURN = "turn"
    """A user's question."""
    SUMMARY = "summary"
    """A summary of a conversation."""
    DRAFT = "draft"
    """A commit message or the like."""
    SUGGESTION = "suggestion"
    """A `RawPrompt`, whose texts guards see as the history. The user is typing, so ask and print
    nothing. An "ask" verdict counts as a denial."""


@frozen
class Message:
    """One message of a conversation."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = field(validator=instance_of(str))
    tool_calls: tuple[ToolCall, ...] = field(default=(), kw_only=True)
    answers: ToolCall | None = field(default=None, kw_only=True)
    """In a tool message, the call whose result this is."""
    failed: bool = field(default=False, kw_only=True)
    """In a tool message, whether the call failed or was refused."""
    excerpts: tuple[Excerpt, ...] = field(default=(), kw_only=True)
    """The project files that its text came from."""
    reasoning: str = field(default="", kw_only=True)
    """The reasoning that led to it. It is sent back only within the same turn."""
    images: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    """As data URLs."""

    @classmethod
    def asking(cls, question: str, context: Sequence["Context"]) -> Self:
        """Build a user message from `context` and then `question`."""
        return cls(
            "user",
            "\n\n".join(filter(None, [*(item.block() for item in context), question])),
            excerpts=tuple(excerpt for item in context for excerpt in item.excerpts),
            images=tuple(item.image for item in context if item.image),
        )


@frozen
class Context:
    """Text for the model to read, under the heading `source`.

    If the prompt does not fit, the lowest `priority` is truncated first. The user's attachments
    have 100, project rules 80 and the history 50. Mark text that rarely changes as `stable`: it
    joins the system message, whose KV cache is reused. Other context goes with the question.
    """

    source: str = field(validator=instance_of(str))
    text: str = field(validator=instance_of(str))
    priority: int = field(default=40, kw_only=True, validator=instance_of(int))
    stable: bool = field(default=False, kw_only=True)
    excerpts: tuple[Excerpt, ...] = field(default=(), kw_only=True, converter=listed)
    """The project files that it came from, so that it is withdrawn if they are hidden later. If an
    `on_prompt` hook gives none, they are inferred from its reads of `prompt.turn.workspace`."""
    image: str = field(default="", kw_only=True, repr=False)
    """A data URL, for a model that takes images."""
    keep_end: bool = field(default=False, kw_only=True)
    """Truncate the middle and keep the end, as for a log."""

    def block(self) -> str:
        """The text as the model reads it."""
        return f"{self.source}:\n{fenced(self.text.rstrip())}"


@frozen(kw_only=True)
class Sampling:
    """Sampling parameters. `None` means the model's or the server's default."""

    max_tokens: int | None = None
    """`None` lets the reply run to the end of the window."""
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    repeat_penalty: float | None = None
    reasoning: bool | None = None
    """Turns reasoning on or off, for a model that supports it."""
    choices: tuple[str, ...] = ()
    """Constrains the reply to one of these strings, if the backend can."""
    schema: Mapping[str, Any] | None = field(
        default=None, hash=False, validator=optional(instance_of(Mapping))
    )
    """A JSON Schema. The reply is JSON that matches it, in one piece, or raises `OnyxError`."""


def _list_of(item: type) -> Any:
    return deep_iterable(instance_of(item))


@define
class Prompt:
    """A request for a reply. `on_prompt` and `guard_prompt` edit it in place."""

    question: str = field(validator=instance_of(str))
    turn: Turn
    purpose: Purpose = field(default=Purpose.TURN, kw_only=True)
    system: str = field(default="", kw_only=True, validator=instance_of(str))
    history: list[Message] = field(factory=list, kw_only=True, validator=_list_of(Message))
    context: list[Context] = field(factory=list, kw_only=True, validator=_list_of(Context))
    tools: list[Tool] = field(factory=list, kw_only=True, validator=_list_of(Tool))
    steps: list[Message] = field(factory=list, kw_only=True, validator=_list_of(Message))
    """The tool calls and results that have followed the question in this turn."""
    sampling: Sampling = field(factory=Sampling, kw_only=True, validator=instance_of(Sampling))
    is_preview: bool = field(default=False, kw_only=True)
    """No model will answer it. A guard should redact as usual, but ask and log nothing."""
    is_gathered: bool = field(default=False, kw_only=True)
    """`on_prompt` has already run."""

    def copy(self) -> Self:
        """A copy whose lists can be changed without changing these."""
        return evolve(
            self,
            history=list(self.history),
            context=list(self.context),
            tools=list(self.tools),
            steps=list(self.steps),
        )

    def rewrite(self, edit: Callable[[str], str]) -> None:
        """Apply `edit` to every text that the model would read."""

        def deep(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: deep(item) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [deep(item) for item in value]
            return edit(value) if isinstance(value, str) else value

        def call(original: ToolCall) -> ToolCall:
            return evolve(original, arguments=deep(dict(original.arguments)))

        def messages(originals: Iterable[Message]) -> list[Message]:
            return [
                evolve(
                    message,
                    text=edit(message.text),
                    reasoning=message.reasoning and edit(message.reasoning),
                    tool_calls=tuple(map(call, message.tool_calls)),
                    answers=message.answers and call(message.answers),
                )
                for message in originals
            ]

        self.question = edit(self.question)
        self.system = edit(self.system)
        self.history = messages(self.history)
        self.steps = messages(self.steps)
        self.context = [evolve(c, source=edit(c.source), text=edit(c.text)) for c in self.context]
        self.sampling = evolve(self.sampling, schema=deep(self.sampling.schema))
        self.tools = [
            evolve(tool, description=edit(tool.description), parameters=deep(dict(tool.parameters)))
            for tool in self.tools
        ]


@frozen
class Usage:
    """The tokens that one part of a prompt takes, and those that were cut to fit the window."""

    source: str
    tokens: int
    tokens_dropped: int = 0


@frozen(kw_only=True)
class Request:
    """A prompt as it is sent: with context, redacted and truncated. Store this, never the draft."""

    prompt: Prompt
    messages: tuple[Message, ...]
    """At most one system message, first. User and assistant never speak twice in a row."""
    question: Message
    """The user's newest message, with its context."""
    usage: tuple[Usage, ...]
    free: int = 0
    """How many more tokens would fit. Negative if text was cut."""
