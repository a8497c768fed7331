"""Draws one prompt's events in the editor's thread, and puts its questions to the user."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from acp import schema
from attrs import define, field

from onyx_chat import Chat, events
from onyx_editor._acp import cards
from onyx_editor._acp.buffers import Buffers
from onyx_editor._acp.editor import Editor
from onyx_editor._acp.images import ImageGuard, defused
from onyx_kernel import Cancellation, OnyxError, ToolCall, printable

_REDRAW_SECONDS = 0.4
_MOST_LIVE_CHARACTERS = 4000
_ONCE, _REJECT = "Allow once", "Reject"

Stance = Literal["allow_once", "allow_always", "reject_once"]


@define
class _Call:
    call: ToolCall
    card: schema.ToolCallStart
    path: Path | None
    diffs: list[Any] = field(factory=list)
    printed: str = ""


@define
class _Bar:
    card: schema.ToolCallStart
    title: str = ""
    is_shown: bool = False


class Thread:
    def __init__(self, editor: Editor, chat: Chat, buffers: Buffers) -> None:
        self._editor, self._chat, self._buffers = editor, chat, buffers
        self._running: list[_Call] = []
        """Calls nest: an edit runs the project's checks."""
        self._bars: dict[str, _Bar] = {}
        self._due: set[str] = set()
        self._drawing = threading.RLock()
        self._gap, self._is_in_reply = "", False
        self._images = ImageGuard()
        self.cancellation = Cancellation()

    def draw(self, event: events.Event) -> bool | str | None:
        match event:
            case events.Question(text, ()):
                return (
                    self.decide(cards.question(text), {"Yes": "allow_once", "No": "reject_once"})
                    == "Yes"
                )
            case events.Question(text, options):
                return self.decide(cards.question(text), dict.fromkeys(options, "allow_once"))
            case events.Approval():
                return self._approve(event)
        with self._drawing:
            self._show(event)
        return None

    def replay(self) -> None:
        """The saved turns. In a live one the editor draws the user's own words."""
        for event in self._chat.conversation.replay():
            match event:
                case events.TurnStarted(question=text) | events.Steered(text):
                    self._editor.tell(schema.UserMessageChunk(content=cards.text(text)))
                    self._gap = ""
                case _:
                    self.draw(event)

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

    def finish(self) -> None:
        """A call that was stopped has not ended by itself."""
        with self._drawing:
            while self._running:
                self._update(self._running.pop().card, status="failed")

    def _show(self, event: events.Event) -> None:
        match event:
            case events.Text(text):
                self._say(text, is_reply=True)
            case events.ReplyEnded():
                self._chunk(self._images.flush())
                self._is_in_reply = False
            case events.Retracted():  # The protocol cannot take a chunk back.
                self._say(cards.quoted("That was the model's reasoning. Its answer follows."))
            case events.Reasoning(text):
                self._editor.tell(
                    schema.AgentThoughtChunk(content=cards.text(defused(text.replace("\r", ""))))
                )
            case events.Sources(items):
                self._editor.tell(cards.sources(items, self._chat.workspace.root))
            case events.Notice(text):
                self._say(cards.quoted(text))
            case events.Result(text, syntax):
                self._say(text if syntax == "markdown" else cards.code(text, syntax))
            case _:
                self._show_step(event)

    def _show_step(self, event: events.Event) -> None:
        match event:
            case events.ToolStarted(call, tool):
                self._buffers.refresh()
                path = self._located(cards.paths_of(call, tool))
                self._running.append(_Call(call, card := cards.card_of(call, tool, path), path))
                self._editor.tell(card)
            case events.ToolPrinted(call, text) if running := self._find(call):
                running.printed = (running.printed + text)[-_MOST_LIVE_CHARACTERS:]
                self._soon(running.card, partial(self._show_output, running))
            case events.ToolEnded(call, result) if running := self._find(call):
                self._running.remove(running)
                self._buffers.refresh()
                status = "failed" if result.failed else "completed"
                self._update(
                    running.card, status=status, content=[*running.diffs, cards.note(result.text)]
                )
            case events.Edited():
                self._show_edit(event)
            case events.Todos(items):
                entries = [
                    schema.PlanEntry(
                        content=defused(printable(item.text)), priority="medium", status=item.status
                    )
                    for item in items
                ]
                self._editor.tell(schema.AgentPlanUpdate(entries=entries))
            case events.ContextUse(tokens=tokens, window=window):
                self._editor.tell(schema.UsageUpdate(used=tokens, size=window))
            case events.Progress():
                self._show_progress(event)

    def _say(self, markdown: str, *, is_reply: bool = False) -> None:
        """Editors join all chunks into one Markdown text, so each part starts a paragraph."""
        gap = "" if is_reply and self._is_in_reply else self._gap
        shown = self._images.feed(cards.text(gap + markdown).text)
        self._gap, self._is_in_reply = "\n\n", is_reply
        self._chunk(shown if is_reply else shown + self._images.flush())

    def _chunk(self, markdown: str) -> None:
        if markdown:
            self._editor.tell(schema.AgentMessageChunk(content=cards.text(markdown)))

    def _show_edit(self, edit: events.Edited) -> None:
        diff = cards.diff(self._chat.workspace.root / edit.path, edit.old, edit.new)
        if self._running:
            self._running[-1].diffs.append(diff)
        elif edit.pending:  # The question of its Keep will show the diff.
            self._say(cards.quoted(edit.text))
        else:
            card = cards.card(edit.text, "edit", content=[diff])
            self._editor.tell(card.model_copy(update={"status": "completed"}))

    def _show_output(self, running: _Call) -> None:
        if running in self._running:
            self._update(running.card, content=[*running.diffs, cards.note(running.printed)])

    def _show_progress(self, event: events.Progress) -> None:
        """A card whose title counts up. A job that is soon over is never shown."""

        def redraw() -> None:
            if event.id in self._bars:
                if not bar.is_shown:
                    self._editor.tell(bar.card)
                bar.is_shown = True
                self._update(bar.card, title=cards.title(bar.title))

        bar = self._bars.setdefault(event.id, _Bar(cards.card(event.label, "think")))
        if event.state == "running":
            bar.title = event.label + (
                f": {100 * event.done // event.total}%" if event.total else ""
            )
            self._soon(bar.card, redraw)
        elif self._bars.pop(event.id).is_shown:
            self._update(bar.card, status=event.state, title=bar.card.title)

    def _soon(self, card: schema.ToolCallStart, redraw: Callable[[], None]) -> None:
        """Each update replaces all of a card, so those of a busy moment go as one."""

        def run() -> None:
            with self._drawing:
                self._due.remove(card.tool_call_id)
                redraw()

        if card.tool_call_id not in self._due:
            self._due.add(card.tool_call_id)
            timer = threading.Timer(_REDRAW_SECONDS, run)
            timer.daemon = True
            timer.start()

    def _approve(self, event: events.Approval) -> bool | str:
        options: dict[str, Stance] = {_ONCE: "allow_once"}
        options |= dict.fromkeys(event.always, "allow_always")
        options[_REJECT] = "reject_once"
        if running := self._find(event.call):
            path = running.path if running.card.kind == "edit" else None
            diffs = cards.proposal(event.call, path, self._text_of(path)) if path else []
            chosen = self._ask(running.card, [*diffs, cards.note(event.text)], options)
            self._update(running.card, status="in_progress")
        else:  # It was not announced, as when a code block becomes a file in Auto.
            card = cards.card_of(event.call).model_copy(
                update={"content": [cards.note(event.text)]}
            )
            chosen = self.decide(card, options)
        return str(chosen) if chosen in event.always else chosen == _ONCE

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

    def _find(self, call: ToolCall) -> _Call | None:
        return next((running for running in reversed(self._running) if running.call == call), None)

    def _update(self, card: schema.ToolCallStart, **fields: Any) -> None:
        self._editor.tell(schema.ToolCallProgress(tool_call_id=card.tool_call_id, **fields))

    def _located(self, paths: list[str]) -> Path | None:
        with suppress(OnyxError, IndexError):  # The call is about to be refused, with the reason.
            workspace = self._chat.workspace
            return workspace.root / workspace.locate(paths[0])
        return None

    def _text_of(self, path: Path) -> str | None:
        with suppress(OnyxError):
            return self._chat.changes.view(self._chat.workspace).read(path)
        return None
