"""The methods that Onyx adds to the Language Server Protocol.

editors/generate.py makes the TypeScript types from this. Field names go out in camelCase, except
inside an event, which is as `Event.as_data` gives it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from attrs import Attribute, field, fields, frozen, has, validators
from lsprotocol.types import (
    Position,
    PublishDiagnosticsParams,
    Range,
    TextDocumentIdentifier,
    TextEdit,
    VersionedTextDocumentIdentifier,
)

from onyx_chat.events import Approval, Event, Question

VERSION = 2

Status = Literal["added", "modified", "deleted", "conflict"]


def _worded(_: object, attribute: "Attribute[str]", text: str) -> None:
    if not text.strip():
        raise ValueError(f"{attribute.name} is empty")


@frozen
class ServerFeatures:
    """The server's `capabilities.experimental.onyx`."""

    protocol: int
    plugins: Sequence[str]


@frozen
class Place:
    text_document: TextDocumentIdentifier
    position: Position
    invoked: bool = False


@frozen
class Outcome:
    text_document: TextDocumentIdentifier
    kind: Literal["completion", "nextEdit"]


@frozen
class PartialCompletion:
    text_document: VersionedTextDocumentIdentifier
    insert_text: str
    range: Range


@frozen
class Attachment:
    """The open file with its selection or cursor, one file's problems, or a terminal's output."""

    kind: Literal["file", "problems", "terminal"]
    uri: str | None = None
    range: Range | None = None
    text: str | None = None

    def __attrs_post_init__(self) -> None:
        for name in _NEEDED[self.kind]:
            if getattr(self, name) is None:
                raise ValueError(f"an attachment of kind {self.kind} needs {name}")


_NEEDED = {"file": ["uri"], "problems": ["uri", "text"], "terminal": ["text"]}


@frozen
class ChatLine:
    text: str = field(validator=_worded)
    attachments: list[Attachment] | None = None


@frozen
class Amendment:
    """`turnsBack` is 1 for the last turn. The turns after it are rewound first."""

    turns_back: int = field(validator=validators.ge(1))
    text: str = field(validator=_worded)


@frozen
class Steering:
    text: str = field(validator=_worded)


@frozen
class Typed:
    text: str


@frozen
class CommandLine:
    words: list[str] = field(validator=validators.min_len(1))


@frozen
class JobLine(CommandLine):
    job: str | None = None


@frozen
class CodeBlock:
    """`info` follows its opening fence. `uri` is the file for a block that names none."""

    code: str
    info: str
    uri: str | None = None


@frozen
class ChangePath:
    path: str


@frozen
class Settlement:
    """With no `path`, every change. `hunks` need the `version` that they were numbered in."""

    action: Literal["keep", "discard"]
    path: str | None = None
    version: str | None = None
    hunks: list[int] | None = None

    def __attrs_post_init__(self) -> None:
        if self.hunks is not None and not (self.hunks and self.version):
            raise ValueError("hunks must not be empty, and need a version")
        if self.path == "" or (self.version and not self.path):
            raise ValueError("path is missing or empty")


@frozen
class Trust:
    """The editor's own answer. `justAsked` if the user has given it this moment."""

    trusted: bool
    just_asked: bool = False


@frozen
class Pill:
    name: str
    text: str


@frozen
class Mode:
    name: str
    description: str


@frozen
class Worktree:
    id: str
    branch: str
    path: str


@frozen
class ContextUse:
    model: str
    tokens: int
    window: int


@frozen
class ChangeSummary:
    path: str
    uri: str
    status: Status
    added: int
    removed: int
    version: str


@frozen(kw_only=True)
class State:
    """Paths are from `root`, which is the worktree or else `checkout`. Both are URIs. `revision`
    goes up when the transcript must be fetched again. `blocked` says why AI is off, if it is.
    """

    root: str
    checkout: str
    trusted: bool
    session: str
    title: str
    revision: int
    busy: bool
    mode: str | None
    modes: Sequence[Mode]
    model: str | None
    context: ContextUse | None
    worktree: Worktree | None
    changes: Sequence[ChangeSummary]
    pills: Sequence[Pill]
    blocked: str | None


@frozen
class Span:
    """Lines count from 0, and ends are exclusive."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


@frozen
class Hunk(Span):
    """`edits` are its changed lines, without the unchanged ones between them."""

    number: int
    edits: Sequence[Span]


@frozen
class ChangeDetail:
    """A text of null is a file that does not exist."""

    path: str
    version: str
    old: str | None
    new: str | None
    hunks: Sequence[Hunk]


@frozen
class Transcript:
    session: str
    revision: int
    events: Sequence[Event]


@frozen
class SavedSession:
    """`updated` is in seconds since 1970."""

    id: str
    title: str
    updated: int
    turns: int


@frozen
class MenuItem:
    label: str
    insert: str
    detail: str


@frozen
class Output:
    text: str
    syntax: str | None


@frozen
class JobResult:
    """If the command fails, this is the error's `data`."""

    outputs: list[Output]
    notices: list[str]


@frozen
class JobEvent:
    job: str
    event: Event


@frozen
class Inquiry:
    """`job` is null for the chat's own."""

    question: Question | Approval
    job: str | None


@frozen
class Said:
    kind: Literal["question", "reply", "result", "notice", "changes"]
    text: str


REQUESTS: Mapping[str, tuple[type | None, object]] = {
    "onyx/state": (None, State),
    "onyx/status": (None, Sequence[Pill]),
    "onyx/transcript": (None, Transcript),
    "onyx/history": (None, Sequence[Said]),
    "onyx/sessions": (None, Sequence[SavedSession]),
    "onyx/chat": (ChatLine, None),
    "onyx/command": (CommandLine, None),
    "onyx/amend": (Amendment, None),
    "onyx/menu": (Typed, Sequence[MenuItem]),
    "onyx/redact": (Typed, str),
    "onyx/applyBlock": (CodeBlock, None),
    "onyx/change": (ChangePath, ChangeDetail | None),
    "onyx/settle": (Settlement, None),
    "onyx/run": (JobLine, JobResult),
    "onyx/trust": (Trust, bool),
    "onyx/nextEdit": (Place, TextEdit | None),
}
"""The parameters and the result of each."""

NOTIFICATIONS: Mapping[str, type | None] = {
    "onyx/didType": ChatLine,
    "onyx/steer": Steering,
    "onyx/stop": None,
    "onyx/didAccept": Outcome,
    "onyx/didDismiss": Outcome,
    "onyx/didMoveCursor": Place,
    "onyx/didChangeDiagnostics": PublishDiagnosticsParams,
}

SERVER_REQUESTS: Mapping[str, tuple[type, object]] = {"onyx/ask": (Inquiry, bool | str | None)}

SERVER_NOTIFICATIONS: Mapping[str, type] = {
    "onyx/event": Event,
    "onyx/jobEvent": JobEvent,
    "onyx/didChangeState": State,
    "onyx/didNotSend": Typed,
    "onyx/output": Said,
    "onyx/partialCompletion": PartialCompletion,
}


def camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


def as_json(value: Any) -> Any:
    """Unlike pygls's converter, it keeps each null, so that a message has the declared shape."""
    if isinstance(value, Event):
        return value.as_data()
    if has(type(value)):
        return {camel_case(f.name): as_json(getattr(value, f.name)) for f in fields(type(value))}
    return [as_json(item) for item in value] if isinstance(value, list | tuple) else value
