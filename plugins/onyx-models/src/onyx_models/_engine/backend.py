"""A model in the engine, as a `Backend`."""

import os
import time
from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from onyx_kernel import (
    Cancellation,
    Finish,
    Model,
    Onyx,
    OnyxError,
    RawPrompt,
    Reasoning,
    Request,
    ToolCall,
    Turn,
)
from onyx_models._catalog import SAMPLED
from onyx_models._engine.cache_folder import owner_of
from onyx_models._engine.calling.dialect import Dialect
from onyx_models._engine.connection import Connection
from onyx_models._engine.messages import AUTO_LAYERS, RANKS, WARMING, Messages, Options


class LocalBackend:
    def __init__(self, onyx: Onyx, options: Options, turn: Turn, role: str) -> None:
        self._options = options
        self._lease, loaded = onyx.get(Connection).load(options, role, turn)
        name, controls = Path(options["path"]).stem, frozenset(loaded.pop("controls"))
        if fault := loaded.pop("draft_fault"):
            turn.host.notify(
                f"The draft model {options['draft_path']} is not used for {name}: {fault}"
            )
        if shortfall := _shortfall(options, *loaded.pop("placement")):
            turn.host.notify(f"{name} does not fit in the GPU's free memory: {shortfall}.")
        self._dialect = Dialect(onyx, loaded.pop("sample_call"))
        self.model = Model(name, controls=controls, **loaded)
        self._used_at = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._lease.busy else time.monotonic() - self._used_at

    def claim(self) -> bool:
        """Whether it is running. If so, it no longer counts as idle."""
        self._used_at = time.monotonic()
        return self._lease.alive

    def serves(self, options: Options) -> bool:
        """One file may go by several paths."""
        ours, theirs = (
            {**o, "path": os.path.realpath(o["path"])} for o in (self._options, options)
        )
        return ours == theirs and self.claim()

    def close(self) -> None:
        self._lease.close()

    def forget(self) -> None:
        """Have it drop what it holds of a session that the cache folder has just forgotten."""
        self._lease.tell("forget")

    def count_tokens(self, text: str) -> int:
        return int(self._lease.call("count", {"text": text}, Cancellation()))

    def stream(
        self, request: Request
    ) -> Generator[str | Reasoning | ToolCall | Finish, None, None]:
        prompt = request.prompt
        if request.question.images:
            raise OnyxError("The local engine takes no images. Use a server whose model does.")
        arguments = {
            **self._dialect.job(request),
            "max_tokens": prompt.sampling.max_tokens,
            "sampling": {k: v for k in SAMPLED if (v := getattr(prompt.sampling, k)) is not None},
            "reasoning": prompt.sampling.reasoning,
            "owner": owner_of(prompt.turn.session),
            "choices": prompt.sampling.choices,
            "schema": prompt.sampling.schema,
        }
        rank = RANKS["chat"] + (WARMING if prompt.sampling.max_tokens == 0 else 0)
        messages = self._ask("chat", rank, arguments, prompt.turn)
        with closing(messages), ExitStack() as reading:
            report = reading.enter_context(prompt.turn.host.progress("Reading the prompt"))
            for message in messages:
                if "read" in message:
                    report(*message["read"])
                    continue
                reading.close()
                yield Dialect.piece(message)

    def complete(self, prompt: RawPrompt) -> Generator[str | Finish, None, None]:
        arguments = {
            "parts": [
                (part, False) if isinstance(part, str) else (part.spelling, True)
                for part in prompt.parts
            ],
            "max_tokens": prompt.max_tokens,
            "sampling": {"temperature": prompt.temperature},
            "stop": prompt.stop,
            "markers": prompt.markers,
            "expected": prompt.expected,
            "min_confidence": prompt.min_confidence,
            "is_draft": prompt.is_draft,
        }
        rank = RANKS[prompt.role] + (0 if prompt.max_tokens else WARMING)
        with closing(self._ask(prompt.role, rank, arguments, prompt.turn)) as messages:
            for message in messages:
                yield message["text"] if "text" in message else Finish(**message["done"])

    def _ask(self, role: str, rank: int, arguments: Mapping[str, object], turn: Turn) -> Messages:
        job = {**arguments, "role": role, "rank": rank}
        try:
            yield from self._lease.ask("answer", job, turn.cancellation)
        finally:
            self._used_at = time.monotonic()


def _shortfall(options: Options, layers: int, cpu_experts: int, has_gpu: bool) -> str:
    count = len(options["footprint"]["layers"])
    if not has_gpu or options["gpu_layers"] != AUTO_LAYERS:
        return ""
    if layers <= count:
        return f"{count - max(layers - 1, 0)} of its {count} layers run on the processor"
    return f"the experts of {cpu_experts} layers run on the processor" if cpu_experts else ""
