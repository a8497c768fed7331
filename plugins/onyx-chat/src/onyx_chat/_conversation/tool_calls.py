"""Runs the calls that a model makes, and rules out those that it only repeats."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from attrs import evolve

from onyx_chat import events
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._conversation.session import Exchange, Step
from onyx_kernel import Effect, Host, Message, Onyx, Tool, ToolCall, ToolResult, Turn, Verdict

_MOST_TRIES = 2
_MOST_RULED_OUT = 2
_SAME_AGAIN = "[This call gave the same result before. It will not run a third time.]"
_RULED_OUT = "This call has given the same result twice. Do something else, or answer."


class ToolCalls:
    """Those of one turn."""

    def __init__(self, onyx: Onyx, turn: Turn, exchange: Exchange) -> None:
        self._onyx, self._turn, self._exchange = onyx, turn, exchange
        self.made: list[tuple[ToolCall, ToolResult]] = []
        self.touched: list[str] = []
        """The paths that the calls which ran have read or changed."""
        self._latest: dict[str, tuple[str, int]] = {}
        """Each call's result and its step, since anything last changed."""
        self._tries: Counter[str] = Counter()
        self._ruled_out = 0

    @property
    def is_stuck(self) -> bool:
        return self._ruled_out >= _MOST_RULED_OUT

    def run(
        self, calls: Sequence[ToolCall], offered: Sequence[Tool], room: Callable[[int], int]
    ) -> Iterator[Step]:
        """A step for each result, to be added at once. Then the user's answer, if it was words."""
        instruction = ""
        for done, call in enumerate(calls):
            if instruction:
                yield Step(Message("tool", "Not run.", answers=call))
                continue
            tool = next((tool for tool in offered if tool.name == call.name), None)
            result = self._result(call, tool, room(len(calls) - done))
            text, instruction = self._with_warning(call, tool, result), result.instruction
            message = Message(
                "tool", text, answers=call, failed=result.failed, excerpts=result.excerpts
            )
            yield Step(message, pinned=bool(tool and tool.pinned and not result.failed))
        if instruction:
            events.emit(self._turn.host, events.Steered(instruction))
            yield Step(Message("user", instruction))

    def _result(self, call: ToolCall, tool: Tool | None, room: int) -> ToolResult:
        files = self._onyx.get(PendingChanges).view(self._turn.workspace)
        turn = evolve(self._turn, workspace=files, room=room)
        audience = Host() if tool and tool.quiet else turn.host
        events.emit(audience, events.ToolStarted(call, tool))
        if self._tries_of(call) >= _MOST_TRIES:
            self._ruled_out += 1
            result = _refusal(_RULED_OUT)
        elif self._exchange.is_question and not tool:
            result = _refusal("The user asked a question, so answer it and change nothing.")
        else:
            result = self._onyx.call_tool(call, turn)
        self.made.append((call, result))
        audience.tool_ended(call, result)
        if tool and not result.failed:
            self.touched += self._paths(call, (*tool.reads, *tool.writes))
            changed = [*self._exchange.changed, *self._paths(call, tool.writes)]
            self._exchange.changed = list(dict.fromkeys(changed))
        return result

    def _tries_of(self, call: ToolCall) -> int:
        """A result that has left the window may be fetched again."""
        exchange, key = self._exchange, _key(call)
        if key in self._latest:
            step = self._latest[key][1]
            if step < exchange.summarized or exchange.steps[step].shown().text != self._text(step):
                del self._latest[key], self._tries[key]
        return self._tries[key]

    def _text(self, step: int) -> str:
        return self._exchange.steps[step].message.text

    def _with_warning(self, call: ToolCall, tool: Tool | None, result: ToolResult) -> str:
        key = _key(call)
        if self._tries[key] >= _MOST_TRIES:
            return result.text
        if key in self._latest and self._latest[key][0] == result.text:
            self._tries[key] += 1
        else:
            has_run = result.verdict.decision == "allow"
            may_have_changed = tool and (
                tool.effect is Effect.EXECUTE
                or (tool.effect is not Effect.READ and not result.failed)
            )
            if has_run and may_have_changed and key not in self._latest:
                self._latest.clear()
                self._tries.clear()
                self._ruled_out = 0
            self._tries[key] = 1
        self._latest[key] = result.text, len(self._exchange.steps)
        return f"{result.text}\n{_SAME_AGAIN}" if self._tries[key] == _MOST_TRIES else result.text

    def _paths(self, call: ToolCall, arguments: Sequence[str]) -> list[str]:
        values, workspace = map(call.arguments.get, arguments), self._turn.workspace
        named = (path for value in values for path in (value if type(value) is list else [value]))
        return [workspace.locate(p) for p in named if type(p) is str and workspace.is_visible(p)]


def _key(call: ToolCall) -> str:
    return json.dumps([call.name, dict(call.arguments)], sort_keys=True, default=str)


def _refusal(reason: str) -> ToolResult:
    return ToolResult(f"Refused: {reason}", Verdict("deny", reason), failed=True)
