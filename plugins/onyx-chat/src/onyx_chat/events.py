"""What happens in a chat, as data. Every front end draws these, and decides nothing.

Pass `Chat(onyx, on_event=draw)` a function. It is called in the thread that does the work, and
answers a `Question` or an `Approval` by its return value. Ignore the types that you do not know.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from attrs import field, fields, frozen, has

from onyx_kernel import Host, Retraction, Tool, ToolCall, ToolResult, Usage

__all__ = [
    "Approval",
    "Candidate",
    "Changes",
    "ContextUse",
    "Edited",
    "Event",
    "Listener",
    "ModeChanged",
    "Notice",
    "Progress",
    "Question",
    "Reasoning",
    "ReplyEnded",
    "Result",
    "Retracted",
    "Source",
    "Sources",
    "Steered",
    "Text",
    "Todo",
    "Todos",
    "ToolEnded",
    "ToolPrinted",
    "ToolStarted",
    "TurnEnded",
    "TurnStarted",
    "emit",
]

_NOT_DATA = {"data": False}


@frozen(kw_only=True)
class Answer:
    """The result of one turn. Token counts are summed over its requests."""

    text: str
    model: str
    finish_reason: str
    """`stop`, or why the turn did not finish: `length`, `cancelled`, `loop` (it was trimmed),
    `tool_limit`, `stuck` (it kept making one call) or `empty`."""
    tokens_in: int
    tokens_out: int
    tokens_cached: int
    context: tuple[Usage, ...]
    tool_calls: tuple[tuple[ToolCall, ToolResult], ...]
    changes: Mapping[str, str]
    """The status of each change that it staged, by path."""


@frozen
class Event:
    """The base class of events."""

    def as_data(self) -> dict[str, Any]:
        """Ready for JSON. `type` is the name of the class, as in `tool_started`."""
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", type(self).__name__).lower()
        return {"type": name, **_data(self)}


@frozen
class TurnStarted(Event):
    """A question has been sent."""

    question: str
    session: str


@frozen
class Steered(Event):
    """A message that was typed during the turn now goes to the model."""

    text: str


@frozen
class Text(Event):
    """More of a reply, in Markdown."""

    text: str


@frozen
class Reasoning(Event):
    """More of the model's reasoning."""

    text: str


@frozen
class Retracted(Event):
    """This reply's `Text` so far has turned out to be reasoning. Take it off the screen."""


@frozen
class ReplyEnded(Event):
    """One reply is over. A turn has one for each round of tool calls, and one at its end."""


@frozen
class ToolStarted(Event):
    """An `Approval` may follow, and `ToolEnded` unless the turn is stopped. Calls can nest."""

    call: ToolCall
    tool: Tool | None = field(default=None, metadata=_NOT_DATA)


@frozen
class ToolPrinted(Event):
    """More of a running call's output. It may come from another thread."""

    call: ToolCall
    text: str


@frozen
class ToolEnded(Event):
    """The call has run, failed or been denied."""

    call: ToolCall
    result: ToolResult


@frozen
class Edited(Event):
    """One file's edit. `None` stands for a file that does not exist."""

    path: str
    old: str | None = field(metadata=_NOT_DATA)
    new: str | None = field(metadata=_NOT_DATA)
    diff: str
    pending: bool
    """Whether it is pending. If not, it is on disk."""
    text: str
    """A sentence that says so, with the counts."""
    caution: str = ""
    """The part of `text` that warns, such as of a conflict."""


@frozen
class Changes(Event):
    """A turn or a command has left these changes waiting: the status of each, by path."""

    statuses: Mapping[str, str]


@frozen
class Todo:
    """One item of `Todos`."""

    text: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


@frozen
class Todos(Event):
    """The whole to-do list, as it now stands."""

    items: Sequence[Todo]

    def __str__(self) -> str:
        marks = {"pending": " ", "in_progress": ">", "completed": "x"}
        return "\n".join(f"[{marks[item.status]}] {item.text}" for item in self.items)


@frozen
class ContextUse(Event):
    """How much of the model's window the latest request takes."""

    model: str
    tokens: int
    window: int


@frozen
class Source:
    """One item of `Sources`."""

    label: str
    path: str | None = None
    lines: tuple[int, int] | None = None


@frozen
class Sources(Event):
    """What was sent with the question."""

    items: Sequence[Source]


@frozen
class Notice(Event):
    """A warning or a status message."""

    text: str
    is_hint: bool = field(default=False, kw_only=True, metadata=_NOT_DATA)
    """It only says what to type, so a front end that has buttons leaves it out."""


@frozen
class Result(Event):
    """What a command shows. `syntax` is a hint, such as `"diff"` or `"markdown"`."""

    text: str
    syntax: str | None = None


@frozen
class Candidate(Event):
    """One model's answer in a comparison. Return `True` if you show it, folded under `label`."""

    label: str
    text: str
    options: tuple[str, ...]
    """Those of the `Question` after the last answer that are about this one."""


@frozen
class Progress(Event):
    """A long job: at its start, as it goes, and once more with `state` no longer `running`."""

    id: str
    label: str
    done: int = 0
    total: int = 0
    state: Literal["running", "completed", "failed"] = "running"


@frozen
class ModeChanged(Event):
    """The session is now in this mode."""

    mode: str


@frozen
class Question(Event):
    """Return one of `options`, or with no options `True` for yes. `None` is no answer."""

    text: str
    options: tuple[str, ...] = ()


@frozen
class Approval(Event):
    """May this call run? Return `True`, `False`, one of `always`, or what to do instead."""

    call: ToolCall
    text: str
    always: tuple[str, ...] = ()


@frozen
class TurnEnded(Event):
    """The turn is over."""

    answer: Answer | None
    """`None` if the turn failed. The error is then raised to the caller."""


Listener = Callable[[Event], bool | str | None]
"""A function for `on_event`. Its result answers a `Question` or an `Approval`."""


def emit(host: Host, event: Event) -> None:
    """Tell a turn's front end. A plain `Host` hears of those events that it has a method for."""
    match event:
        case _ if isinstance(host, EventHost):
            host.listener(event)
        case ToolStarted(call):
            host.tool_started(call)
        case Edited(text=text) | Notice(text):
            host.notify(text)
        case Todos():
            host.notify(str(event))


class EventHost(Host):
    """Plugins speak to a `Host`. This one makes an event of all that they say."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener

    def confirm(self, question: str) -> bool:
        return self.listener(Question(question)) is True

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        answer = self.listener(Question(question, tuple(options)))
        return answer if isinstance(answer, str) and answer in options else None

    def approve(self, call: ToolCall, question: str, always: Sequence[str]) -> bool | str:
        return self.listener(Approval(call, question, tuple(always))) or False

    def tool_started(self, call: ToolCall) -> None:
        self.listener(ToolStarted(call))

    def tool_output(self, call: ToolCall, text: str) -> None:
        self.listener(ToolPrinted(call, text))

    def tool_ended(self, call: ToolCall, result: ToolResult) -> None:
        self.listener(ToolEnded(call, result))

    def notify(self, message: str) -> None:
        self.listener(Notice(message))

    def hint(self, message: str) -> None:
        self.listener(Notice(message, is_hint=True))

    def show(self, text: str, syntax: str | None = None) -> None:
        self.listener(Result(text, syntax))

    def reasoning(self, text: str) -> None:
        self.listener(Reasoning(text))

    def stream(self, pieces: Iterable[str]) -> None:
        try:
            for piece in pieces:
                if isinstance(piece, Retraction):
                    self.listener(Retracted())
                elif piece:
                    self.listener(Text(piece))
        finally:
            self.listener(ReplyEnded())

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        id = os.urandom(4).hex()

        def report(done: int, total: int) -> None:
            self.listener(Progress(id, label, done, total))

        report(0, 0)
        try:
            yield report
        except BaseException:
            self.listener(Progress(id, label, state="failed"))
            raise
        self.listener(Progress(id, label, state="completed"))


def _data(value: Any) -> Any:
    if has(type(value)):
        kept = (f for f in fields(type(value)) if f.eq and f.metadata.get("data", True))
        return {f.name: _data(getattr(value, f.name)) for f in kept}
    if isinstance(value, Mapping):
        return {key: _data(item) for key, item in value.items()}
    return [_data(item) for item in value] if isinstance(value, list | tuple) else value
