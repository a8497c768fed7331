"""Draws one command's events, with as much as the client has said that it can show."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from onyx_chat import events
from onyx_editor._lsp.host import EditorHost, Screen
from onyx_kernel import Cancelled, Host, printable

_PROGRESS_SECONDS = 0.1


class View:
    """With the standard methods alone: a reply is shown whole, when it has ended."""

    def __init__(self, screen: Screen) -> None:
        self._client = screen.client
        self._host = EditorHost(screen, can_stop=True)
        self.cancellation = self._host.cancellation
        self._reply: list[str] = []
        self._bars: dict[str, tuple[ExitStack, Callable[[int, int], None]]] = {}

    def draw(self, event: events.Event) -> bool | str | None:
        match event:
            case events.Question(text, options):
                return self._host.choose(text, options) if options else self._host.confirm(text)
            case events.Approval(call, text, always):
                return self._host.approve(call, text, always)
            case events.Progress(id, state="running") if event.total:
                self._bar(id, event.label)(event.done, event.total)
            case events.Progress(id, state="running"):
                self._bar(id, event.label)
            case events.Progress(id):
                self._end_bar(id)
            case events.TurnStarted():
                self._bar("turn", "Answering")
                self._show(event)
            case events.TurnEnded():
                self._end_bar("turn")
                self._show(event)
            case _:
                self._show(event)
        return None

    def output(self, kind: str, text: str, syntax: str | None = None) -> None:
        """`kind` is that of `onyx/output`."""
        if kind == "notice":
            self._host.notify(text)
        elif kind == "result":
            self._host.show(text, syntax)
        elif kind == "reply":
            self._reply.append(text)

    def _show(self, event: events.Event) -> None:
        match event:
            case events.Text(text):
                self.output("reply", text)
            case events.ReplyEnded() if self._reply:
                text, self._reply = "".join(self._reply), []
                self.output("result", text, "markdown")
            case events.Retracted() if self._reply:
                self._reply = []
            case events.Retracted():
                self.output("notice", "That was the model's reasoning. Its answer follows.")
            case events.Result(text, syntax):
                self.output("result", text, syntax)
            case events.Notice(text) | events.Edited(text=text):
                self.output("notice", text)
            case events.Todos():
                self.output("notice", str(event))
            case events.ToolEnded(call, result):
                # A plain host's way to put a call in one line.
                Host.tool_ended(events.EventHost(self._show), call, result)

    def _bar(self, id: str, label: str) -> Callable[[int, int], None]:
        if id not in self._bars:
            stack = ExitStack()
            self._bars[id] = stack, stack.enter_context(self._host.progress(label))
        return self._bars[id][1]

    def _end_bar(self, id: str) -> None:
        if bar := self._bars.pop(id, None):
            bar[0].close()


class ChatView(View):
    """For a client that shows `onyx/output` in a chat of its own."""

    def output(self, kind: str, text: str, syntax: str | None = None) -> None:
        said = {"kind": kind, "text": _printable(text)}
        self._client.tell("onyx/output", said | ({"syntax": syntax} if syntax else {}))


class EventView(ChatView):
    """For a client that draws the events itself."""

    def _show(self, event: events.Event) -> None:
        self._client.tell("onyx/event", shown(event))


class PanelView(View):
    """For a client that draws everything itself, questions and progress too.

    With a `job`, it is for a command that runs outside the chat.
    """

    def __init__(self, screen: Screen, job: str | None = None) -> None:
        super().__init__(screen)
        self._job, self._reported = job, 0.0

    def draw(self, event: events.Event) -> bool | str | None:
        match event:
            case events.Question(_, options):
                return self._answer(event, options)
            case events.Approval(_, _, always):
                return self._answer(event, always)
            case events.Progress(state="running") if 0 < event.done < event.total:
                if (now := time.monotonic()) - self._reported >= _PROGRESS_SECONDS:
                    self._reported = now
                    self._show(event)
            case events.Candidate() if self._job is None:
                self._show(event)
                return True
            case events.Notice(is_hint=True):
                pass
            case _:
                self._show(event)
        return None

    def output(self, kind: str, text: str, syntax: str | None = None) -> None:
        """The events and the state have said it already."""

    def _show(self, event: events.Event) -> None:
        if self._job is None:
            self._client.tell("onyx/event", shown(event))
        else:
            self._client.tell("onyx/jobEvent", {"job": self._job, "event": shown(event)})

    def _answer(self, event: events.Event, options: tuple[str, ...]) -> bool | str | None:
        inquiry = {"question": shown(event), "job": self._job}
        answer = self._client.ask("onyx/ask", inquiry, self.cancellation)
        if isinstance(answer, str):
            return next((option for option in options if _printable(option) == answer), answer)
        if isinstance(event, events.Question) and options:
            # Dismissed. No answer would mean that nobody is there, and a command may go ahead.
            self.cancellation.cancel()
            raise Cancelled("Cancelled.")
        return answer is True


def view_for(screen: Screen) -> View:
    if screen.client.wants("panel"):
        return PanelView(screen)
    if not screen.client.wants("chat"):
        return View(screen)
    return (EventView if screen.client.wants("events") else ChatView)(screen)


def shown(event: events.Event) -> Any:
    return _printable(event.as_data())


def _printable(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _printable(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_printable(item) for item in data]
    return printable(data.replace("\r\n", "\n")) if isinstance(data, str) else data
