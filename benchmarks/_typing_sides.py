"""The two sides of the typing replay: Onyx as an editor drives it, and llama.vim's requests."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count
from typing import Protocol

from attrs import evolve

from _llama_server import Server
from _typing_script import Step
from onyx_fim._completer import Completer
from onyx_kernel import Activity, Buffer, Onyx, RawPrompt, RawReply

_LINES_BEFORE, _LINES_AFTER = 256, 64
_FIRST_MS, _PREFETCH_MS = 250, 1000
_CACHED_ANSWERS, _MOST_TYPED_ALONG = 250, 128


class Side(Protocol):
    def act(self, step: Step) -> None: ...

    def answer(self, step: Step) -> str:
        """Returns as soon as there is a suggestion to show, or it is known that there is none."""

    def idle(self, seconds: float) -> None:
        """Work in the background for at most this long. Time with nothing to do is skipped."""


class Rereading(Onyx):
    """Begins each prompt with a new number, so that none of the engine's caches can serve it."""

    _numbers = count()

    def complete(self, prompt: RawPrompt) -> RawReply:
        parts = (f"# {next(self._numbers)}\n", *prompt.parts)
        return super().complete(evolve(prompt, parts=parts))


class OnyxSide:
    """`forgets` drops earlier suggestions before each pause."""

    def __init__(self, onyx: Onyx, *, forgets: bool = False) -> None:
        self._onyx, self._forgets = onyx, forgets
        self._completer = onyx.get(Completer)
        self._pool = ThreadPoolExecutor(2)
        self._writing: list[Future[None]] = []
        onyx.model(onyx.new_turn(), "completion")

    def act(self, step: Step) -> None:
        if step.kind != "pause":
            for suggester in self._onyx.suggesters():
                suggester.observe(Activity(step.kind, step.buffer))
        if self._forgets:
            self._completer.observe(Activity("dismissed", step.buffer))

    def answer(self, step: Step) -> str:
        texts: list[str] = []
        shown = threading.Event()

        def write() -> None:
            try:
                for suggestion in self._completer.suggest(step.buffer, self._onyx.new_turn()):
                    texts.append(suggestion.text)
                    shown.set()
            finally:
                shown.set()

        self._writing = [self._pool.submit(self._onyx.scoped(write))]
        shown.wait()
        return texts[0] if texts else self._writing[0].result() or ""

    def idle(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        wait(self._writing, seconds)
        self._completer.warmer.background.wait(deadline - time.monotonic())


class LlamaVimSide:
    """One request at a time, none cancelled, and each shown whole.

    llama.vim asks at every key when the server is free: that is `eager`. Otherwise it asks only
    after a jump and in a pause, and so never waits for a stale answer. It also fetches what would
    follow a suggestion. That is done here only when the user will indeed type the suggestion.
    """

    def __init__(self, server: Server, *, eager: bool = False) -> None:
        self._client, self._is_eager = server.client, eager
        self._pool = ThreadPoolExecutor(1)
        self._job: Future[object] = self._pool.submit(lambda: None)
        self._answers: deque[tuple[Buffer, str]] = deque(maxlen=_CACHED_ANSWERS)
        probe = {"input_prefix": "a", "input_suffix": "", "n_predict": 1}
        self._fills_middle = self._client.post("/infill", json=probe).is_success

    def act(self, step: Step) -> None:
        is_jump = step.kind in ("opened", "moved")
        if is_jump or (
            self._is_eager and step.kind == "edited" and self._cached(step.buffer) is None
        ):
            self._in_background(lambda: self._ask(step.buffer, _FIRST_MS))

    def answer(self, step: Step) -> str:
        buffer = step.buffer
        if self._cached(buffer) is None:
            self._job.result()
        if (text := self._cached(buffer)) is None:
            text = self._ask(buffer, _FIRST_MS)
        if text and step.upcoming.startswith(text):
            taken = buffer.text[: buffer.cursor] + text
            after = Buffer(buffer.path, taken + buffer.text[buffer.cursor :], len(taken))
            self._in_background(lambda: self._ask(after, _PREFETCH_MS))
        return text

    def idle(self, seconds: float) -> None:
        wait([self._job], seconds)

    def _in_background(self, job: Callable[[], object]) -> None:
        if self._job.done():
            self._job = self._pool.submit(job)

    def _cached(self, buffer: Buffer) -> str | None:
        for asked, text in list(self._answers):
            typed = buffer.text[asked.cursor : buffer.cursor]
            fits = text.startswith(typed) and len(typed) <= min(len(text) - 1, _MOST_TYPED_ALONG)
            before, after = asked.text[: asked.cursor], asked.text[asked.cursor :]
            if asked == buffer or (fits and buffer.text == before + typed + after):
                return text[len(typed) :]
        return None

    def _ask(self, buffer: Buffer, milliseconds: int) -> str:
        *above, line = buffer.text[: buffer.cursor].split("\n")
        prefix = "".join(f"{text}\n" for text in above[-_LINES_BEFORE:])
        suffix = "\n".join(buffer.text[buffer.cursor :].split("\n")[: _LINES_AFTER + 1]) + "\n"
        middle = line if line.strip() else ""
        # `--cache-reuse` finds a window that has slid only if its first token is in the cache, and
        # a tokenizer may join an indent to the line ends before it. So those are sent too.
        dropped = "".join(f"{text}\n" for text in above[:-_LINES_BEFORE])
        request: dict[str, object] = {
            "prompt": dropped[len(dropped.rstrip()) :] + prefix + middle,
            "n_predict": 128,
            "n_indent": len(middle) - len(middle.lstrip()),
            "t_max_predict_ms": milliseconds,
            "cache_prompt": True,
            "temperature": 0,
            "samplers": ["top_k", "temperature"],
            "response_fields": ["content"],
        }
        if self._fills_middle:
            request |= {"input_prefix": prefix, "input_suffix": suffix, "prompt": middle}
        response = self._client.post(
            "/infill" if self._fills_middle else "/completion", json=request
        )
        text = str(response.raise_for_status().json()["content"]).rstrip()
        if not middle:
            text = re.sub(rf"\A[ \t]{{0,{len(line)}}}", "", text)
        self._answers.appendleft((buffer, text))
        return text
