"""One prompt's thread in the editor, as a `Host`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from acp import schema
from attrs import frozen

from onyx_editor._acp import cards
from onyx_editor._acp.buffers import Buffers
from onyx_editor._acp.editor import Editor
from onyx_kernel import Cancellation, Host, OnyxError, ToolCall, ToolResult, Workspace, printable

_PROGRESS_SECONDS = 0.5
_ONCE, _REJECT = "Allow once", "Reject"

Stance = Literal["allow_once", "allow_always", "reject_once"]


@frozen
class _Running:
    call: ToolCall
    card: schema.ToolCallStart
    path: Path | None
    before: str | None


class ThreadHost(Host):
    """`files` gives the session's files as they would be after a Keep."""

    def __init__(self, editor: Editor, buffers: Buffers, files: Callable[[], Workspace]) -> None:
        self._editor, self._buffers, self._files = editor, buffers, files
        self._running: list[_Running] = []
        """Calls nest: an edit runs the project's checks."""
        self._gap = ""
        self.cancellation = Cancellation()
        """Ends a wait for the user's answer."""

    def notify(self, message: str) -> None:
        self._say([cards.quoted(message)])

    def show(self, text: str, syntax: str | None = None) -> None:
        self._say([text if syntax == "markdown" else cards.fenced(text, syntax)])

    def stream(self, pieces: Iterable[str]) -> None:
        self._say(pieces)

    def confirm(self, question: str) -> bool:
        return self.decide(_card(question), {"Yes": "allow_once", "No": "reject_once"}) == "Yes"

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        return self.decide(_card(question), dict.fromkeys(options, "allow_once"))

    def decide(self, card: schema.ToolCallStart, options: dict[str, Stance]) -> str | None:
        """The protocol's one kind of question is about a tool call, so others get a card too."""
        self._editor.tell(card)
        chosen = None
        try:
            chosen = self._ask(card, card.content or [], options)
        finally:
            outcome = cards.title(f"{card.title} → {chosen or 'no answer'}")
            self._update(card, status="completed" if chosen else "failed", title=outcome)
        return chosen

    def approve(self, call: ToolCall, question: str, always: Sequence[str]) -> bool | str:
        options: dict[str, Stance] = {_ONCE: "allow_once"}
        options |= dict.fromkeys(always, "allow_always")
        options[_REJECT] = "reject_once"
        if running := next((r for r in reversed(self._running) if r.call == call), None):
            diffs = cards.proposal(call, running.path, running.before) if running.path else []
            chosen = self._ask(running.card, [*diffs, cards.note(question)], options)
            self._update(running.card, status="in_progress")
        else:  # It was not announced, as when a code block becomes a file in Auto.
            card = cards.card_of(call, None).model_copy(update={"content": [cards.note(question)]})
            chosen = self.decide(card, options)
        return str(chosen) if chosen in always else chosen == _ONCE

    def tool_started(self, call: ToolCall) -> None:
        self._buffers.refresh()
        path = self._path_of(call)
        card = cards.card_of(call, path)
        before = self._text_of(path) if path and card.kind == "edit" else None
        self._running.append(_Running(call, card, path, before))
        self._editor.tell(card)

    def tool_ended(self, call: ToolCall, result: ToolResult) -> None:
        running = self._running.pop()
        self._buffers.refresh()
        content: list[Any] = [cards.note(result.text)]
        if (path := running.path) and running.card.kind == "edit" and not result.failed:
            content.insert(0, cards.diff(path, running.before, self._text_of(path)))
        status = "failed" if result.failed else "completed"
        self._update(running.card, status=status, content=content)

    def finish(self) -> None:
        """A call that was stopped has not ended by itself."""
        for running in self._running:
            self._update(running.card, status="failed")

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """A card whose title counts up. A job that is soon over is never shown."""
        card, is_over, current = cards.card(label, "think"), threading.Event(), label
        status = "failed"

        def report(done: int, total: int) -> None:
            nonlocal current
            current = f"{label}: {100 * done // max(total, 1)}%"

        def draw() -> None:
            if is_over.wait(_PROGRESS_SECONDS):
                return
            self._editor.tell(card)
            shown = label
            while not is_over.is_set():
                if shown != current:
                    self._update(card, title=cards.title(shown := current))
                is_over.wait(_PROGRESS_SECONDS)
            self._update(card, status=status, title=card.title)

        drawing = threading.Thread(target=draw, daemon=True)
        drawing.start()
        try:
            yield report
            status = "completed"
        finally:
            is_over.set()
            drawing.join()

    def _say(self, pieces: Iterable[str]) -> None:
        """As a paragraph of its own: editors join all chunks into one Markdown text."""
        for number, piece in enumerate(filter(None, pieces)):
            content = cards.text(piece if number else self._gap + piece)
            self._editor.tell(schema.AgentMessageChunk(content=content))
            self._gap = "\n\n"

    def _ask(
        self, card: schema.ToolCallStart, content: Sequence[Any], options: dict[str, Stance]
    ) -> str | None:
        fields = {**card.model_dump(exclude={"session_update"}), "content": list(content)}
        about = schema.ToolCallUpdate.model_validate(fields | {"status": "pending"})
        by_id = {str(number): label for number, label in enumerate(options)}
        offered = [
            schema.PermissionOption(option_id=id, name=printable(label), kind=options[label])
            for id, label in by_id.items()
        ]
        try:
            return by_id.get(self._editor.ask(about, offered, self.cancellation) or "")
        finally:
            self._buffers.refresh()

    def _update(self, card: schema.ToolCallStart, **fields: Any) -> None:
        self._editor.tell(schema.ToolCallProgress(tool_call_id=card.tool_call_id, **fields))

    def _path_of(self, call: ToolCall) -> Path | None:
        if isinstance(path := call.arguments.get("path"), str):
            with suppress(OnyxError):  # The call is about to be refused, with the reason.
                files = self._files()
                return files.root / files.locate(path)
        return None

    def _text_of(self, path: Path) -> str | None:
        with suppress(OnyxError):
            return self._files().read(path)
        return None


def _card(question: str) -> schema.ToolCallStart:
    """Of several lines, the one that asks is the title."""
    lines = question.splitlines() or [""]
    title = lines[-1] if lines[-1].endswith("?") else lines[0]
    is_whole = cards.title(title) == question
    return cards.card(title, "other", content=None if is_whole else [cards.note(question)])
