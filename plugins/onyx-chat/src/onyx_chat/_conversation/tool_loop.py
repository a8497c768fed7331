"""One turn: ask the model, run the tools that it calls, and ask again."""

from collections.abc import Callable, Iterable

from attrs import define, evolve, field

from onyx_chat._conversation.hiding_calls import without_written_calls
from onyx_chat._conversation.loop_guard import LoopGuard
from onyx_chat._conversation.written_calls import written_calls
from onyx_chat._settings import MAX_TOOL_ROUNDS
from onyx_kernel import (
    Completion,
    Event,
    Host,
    Message,
    Onyx,
    Prompt,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    Turn,
)


@define
class ToolLoop:
    """Its fields hold what has happened so far, also after a failure or a Ctrl-C."""

    _onyx: Onyx
    _fresh_turn: Callable[[], Turn]
    """The turn, with its files as the calls so far have left them."""
    _show: Callable[[Iterable[str]], object]
    _on_request: Callable[[Request], None]
    requests: list[Request] = field(factory=list)
    completions: list[Completion] = field(factory=list)
    calls: list[tuple[ToolCall, ToolResult]] = field(factory=list)
    guard: LoopGuard = field(factory=LoopGuard)
    """It holds the text of the latest reply."""
    finish_reason: str = "cancelled"

    def run(self, prompt: Prompt) -> None:
        rounds = self._onyx.settings[MAX_TOOL_ROUNDS]
        while True:
            with self._onyx.generate(prompt) as reply:
                self._read(reply)
            prompt, said = reply.request.prompt.copy(), self._said(reply.request)
            if not said.tool_calls:
                return
            if len(self.requests) > rounds:
                self.finish_reason = "tool_limit"
                return
            self.guard, self.finish_reason = LoopGuard(), "cancelled"
            prompt.steps += [said, *map(self._result, said.tool_calls)]

    def _read(self, reply: Reply) -> None:
        self.requests.append(reply.request)
        try:
            self._on_request(reply.request)
            self._show(without_written_calls(self.guard.watch(reply), reply.request.prompt.tools))
        finally:
            reply.close()
            self.completions.append(completion := reply.read())
            self.finish_reason = "loop" if self.guard.trimmed else completion.finish_reason
        if self.guard.trimmed:
            trimmed = len(self.guard.trimmed)
            self._onyx.emit(Event("chat_loop_trim", model=completion.model, count=trimmed))

    def _said(self, request: Request) -> Message:
        text, calls = self.guard.text, list(self.completions[-1].tool_calls)
        if self.finish_reason not in ("stop", "tool_calls"):
            calls = []  # A call in a reply that was cut short may be half of one.
        elif request.prompt.tools and not calls:
            text, calls = written_calls(text, request.prompt.tools)
        numbered = enumerate(calls, len(self.calls))
        named = (evolve(call, id=call.id or f"call{number:05}") for number, call in numbered)
        return Message("assistant", text, tool_calls=tuple(named))

    def _result(self, call: ToolCall) -> Message:
        turn = self._fresh_turn()
        quiet = [tool.name for tool in self.requests[-1].prompt.tools if tool.quiet]
        audience = Host() if call.name in quiet else turn.host
        audience.tool_started(call)
        result = self._onyx.call_tool(call, turn)
        self.calls.append((call, result))
        audience.tool_ended(call, result)
        return Message("tool", result.text, answers=call)
