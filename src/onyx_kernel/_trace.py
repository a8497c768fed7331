"""Says which plugin did what, and how long it took. It gives names and counts, and never text."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from attrs import evolve

from onyx_kernel._egress import Confinement, Connection, Launch
from onyx_kernel._prompt import Prompt
from onyx_kernel._reports import Event
from onyx_kernel._tool import Tool
from onyx_kernel._verdict import Verdict
from onyx_kernel.contracts import BackendOffer

_STEPS_OF_A_TURN = ("on_prompt", "guard_prompt", "on_tool_call", "on_completion", "run", "open")
_SLOW_MS = 10
_PARTS = ("question", "system", "history", "steps", "tools", "sampling")

_nested = ContextVar("nested", default=False)


class Trace:
    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write

    def timed(
        self, plugin: str, step: str, call: Callable[..., Any], name: str = ""
    ) -> Callable[..., Any]:
        """`call`, with a line for each use that is part of a turn, does something or is slow."""

        def traced(*positional: Any, **named: Any) -> Any:
            prompt = named.get("prompt")
            before = prompt.copy() if isinstance(prompt, Prompt) else None
            is_step = step in _STEPS_OF_A_TURN and not _nested.get()
            started, effects, token = time.perf_counter(), [], _nested.set(True)
            try:
                answer = call(*positional, **named)
                effects = [*_edits(before, prompt), *_decision(answer)]
                if step in ("register_tools", "register_backends") and answer is not None:
                    return [self._followed(plugin, item) for item in answer]
                return answer
            except BaseException as error:
                effects = [f"raised {type(error).__name__}"]
                raise
            finally:
                _nested.reset(token)
                ms = (time.perf_counter() - started) * 1000
                if effects or is_step or ms >= _SLOW_MS:
                    self._line(ms, plugin, f"{step} {name or _subject(named)}".strip(), effects)

        return traced

    def event(self, event: Event) -> None:
        if event.latency_ms is not None and event.tokens_in is not None:
            counts = f"{event.tokens_in:,} tokens in, {event.tokens_out or 0:,} out"
            self._line(event.latency_ms, "model", str(event.model), [counts, str(event.outcome)])

    def _followed(self, plugin: str, item: object) -> object:
        """Tools and backends do their work after the hook that supplied them has returned."""
        if isinstance(item, Tool):
            return evolve(item, run=self.timed(plugin, "run", item.run, item.name))
        if isinstance(item, BackendOffer):
            open_raw = item.open_raw and self.timed(plugin, "open", item.open_raw, item.name)
            open_ = self.timed(plugin, "open", item.open, item.name)
            return evolve(item, open=open_, open_raw=open_raw)
        return item

    def _line(self, ms: float, who: str, what: str, effects: list[str]) -> None:
        outcome = f": {', '.join(effects)}" if effects else ""
        self._write(f"trace {ms:8.1f} ms  {who:<14} {what}{outcome}")


def _subject(arguments: dict[str, Any]) -> str:
    match arguments:
        case {"tool": Tool(name=name)} | {"feature": str(name)} | {"egress": Connection(host=name)}:
            return name
        case {"egress": Launch(argv=argv)}:
            return Path(argv[0]).name
    return ""


def _edits(before: Prompt | None, after: Any) -> list[str]:
    if before is None:
        return []
    edits = [f"changed {part}" for part in _PARTS if getattr(before, part) != getattr(after, part)]
    if before.context != after.context:
        items = len(after.context) - len(before.context)
        edits.append(f"context {items:+} ({_size(after) - _size(before):+,} characters)")
    return edits


def _size(prompt: Prompt) -> int:
    return sum(len(context.text) for context in prompt.context)


def _decision(answer: object) -> list[str]:
    """Without its reason, which may quote a command or a file."""
    if isinstance(answer, Verdict):
        return [answer.decision]
    return ["confined"] if isinstance(answer, Confinement) else []
