"""One engine for several clients: its memory, the second `onyx ask`, and what sharing costs."""

import argparse
import inspect
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import median

import psutil

from _harness import arguments, model_file, report
from onyx_kernel import Onyx, Prompt, RawPrompt, Sampling

CODE = inspect.getsource(argparse)
STORY = "Tell a very long story about a lighthouse."
PLUGINS = ["onyx-models", "onyx-sandbox"]
"""Clients share an engine only if they confine it alike, and the command has the sandbox."""
_places = count()


class Home:
    """A scratch home, with an empty project."""

    def __init__(self, folder: Path, model: Path, stack: ExitStack) -> None:
        self._home, self._project = folder / "home", folder / "project"
        self._project.mkdir()
        self._model, self._stack = model, stack

    def client(self, engine: str = "shared") -> Onyx:
        settings = {"onyxcode.ai.model": str(self._model), "onyxcode.ai.engine": engine}
        onyx = Onyx(self._project, home=self._home, installed=PLUGINS, settings=settings)
        return self._stack.enter_context(onyx)

    def run(self, *words: str) -> bytes:
        argv = [sys.executable, "-m", "onyx_kernel", f"-sonyxcode.ai.model={self._model}", *words]
        env = os.environ | {"ONYX_HOME": str(self._home)}
        return subprocess.run(
            argv, cwd=self._project, env=env, input=b"", capture_output=True, check=True
        ).stdout

    def engine(self) -> psutil.Process:
        return psutil.Process(int(json.loads(self.run("engine", "status", "--json"))["pid"]))


@contextmanager
def scratch(model: Path) -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        home = Home(Path(folder), model, stack)
        stack.callback(home.run, "engine", "stop")
        yield home


def new_code(characters: int) -> str:
    start = next(_places) * 1999 % (len(CODE) - characters)
    return CODE[start : start + characters]


def chat(onyx: Onyx, text: str, tokens: int) -> Generator[str, None, None]:
    sampling = Sampling(max_tokens=tokens, temperature=0)
    with onyx.generate(Prompt(text, onyx.new_turn(), sampling=sampling)) as reply:
        yield from reply


def complete(onyx: Onyx, text: str, tokens: int = 8) -> None:
    onyx.complete(RawPrompt((text,), onyx.new_turn(), max_tokens=tokens)).read()


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def alternated(sides: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each side's median, in milliseconds, after a round that only warms up."""
    times: dict[str, list[float]] = {side: [] for side in sides}
    for number in range(rounds + 1):
        for side in sorted(sides, reverse=number % 2 == 1):
            times[side].append(sides[side]())
    return {side: median(taken[1:]) * 1000 for side, taken in times.items()}


def memory_mb(model: Path, clients: int) -> tuple[float, float]:
    """The engine's peak while all clients work at once, and what it holds afterwards."""

    def work(onyx: Onyx) -> None:
        list(chat(onyx, f"{new_code(4000)}\n\nExplain this code.", 16))
        for _ in range(3):
            complete(onyx, new_code(1000))

    with scratch(model) as home, ThreadPoolExecutor() as pool:
        home.run("engine", "start")
        engine, peak = home.engine(), 0
        working = [pool.submit(work, home.client()) for _ in range(clients)]
        while not all(job.done() for job in working):
            peak = max(peak, engine.memory_info().rss)
            time.sleep(0.01)
        for job in working:
            job.result()
        return peak / 1e6, engine.memory_info().rss / 1e6


def memory(model: Path) -> dict[str, float]:
    (one_peak, one), (three_peak, three) = memory_mb(model, 1), memory_mb(model, 3)
    return {
        "memory_ratio": three / one,
        "one_client_mb": one,
        "three_clients_mb": three,
        "peak_memory_ratio": three_peak / one_peak,
        "one_client_peak_mb": one_peak,
        "three_clients_peak_mb": three_peak,
    }


def second_ask(model: Path, rounds: int) -> dict[str, float]:
    """Both sides find their prompt in the cache on disk, so they differ only in the load."""

    def load(engine: str) -> float:
        with home.client(engine) as onyx:
            return seconds(lambda: onyx.model(onyx.new_turn()))

    def ask(engine: str) -> float:
        return seconds(lambda: home.run(f"-sonyxcode.ai.engine={engine}", "ask", "Hello"))

    figures = {}
    with scratch(model) as home:
        home.run("engine", "start")
        for name, timed in (("load", load), ("ask", ask)):
            ms = alternated({side: partial(timed, side) for side in ("shared", "private")}, rounds)
            figures[f"second_{name}_ratio"] = ms["shared"] / ms["private"]
            figures |= {f"second_{name}_ms": ms["shared"], f"cold_{name}_ms": ms["private"]}
    return figures


def transport(model: Path, rounds: int) -> dict[str, float]:
    """The socket against a private engine's pipes."""

    def token(onyx: Onyx) -> float:
        arrivals = [time.perf_counter() for _ in chat(onyx, STORY, 32)]
        return (arrivals[-1] - arrivals[0]) / (len(arrivals) - 1)

    def cancel(onyx: Onyx) -> float:
        """Until the engine has answered the next request, which waits for the same slot."""
        pieces = chat(onyx, STORY, 256)
        list(islice(pieces, 4))
        started = time.perf_counter()
        pieces.close()
        list(chat(onyx, STORY, 1))
        return time.perf_counter() - started

    figures = {}
    with scratch(model) as home:
        clients = {side: home.client(side) for side in ("shared", "private")}
        for name, timed in (("token", token), ("cancel", cancel)):
            ms = alternated({side: partial(timed, c) for side, c in clients.items()}, rounds)
            figures[f"socket_{name}_ratio"] = ms["shared"] / ms["private"]
            figures |= {f"socket_{name}_ms": ms["shared"], f"pipe_{name}_ms": ms["private"]}
    return figures


def contention(model: Path, rounds: int) -> dict[str, float]:
    """One client's completions, and another's chat reply, each alone and beside the other."""

    def beside(background: Callable[[], object], work: Callable[[], object]) -> float:
        def repeat() -> None:
            while not finished.is_set():
                background()

        finished = threading.Event()
        with ThreadPoolExecutor() as pool:
            repeating = pool.submit(repeat)
            time.sleep(0.2)
            taken = seconds(work)
            finished.set()
            repeating.result()
        return taken

    with scratch(model) as home:
        suggest = partial(complete, home.client(), new_code(1000))
        terminal = home.client()

        def reply() -> None:
            list(chat(terminal, STORY, 96))

        sides = {
            "completion_alone": partial(seconds, suggest),
            "completion_beside_chat": partial(beside, reply, suggest),
            "chat_alone": partial(seconds, reply),
            "chat_beside_completions": partial(beside, suggest, reply),
        }
        return {f"{side}_ms": ms for side, ms in alternated(sides, rounds).items()}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file; the starter model by default")
    chosen = parser.parse_args()
    model, rounds = model_file(chosen.model), 1 if chosen.quick else 5
    figures = memory(model) | second_ask(model, rounds) | transport(model, 3 * rounds)
    report(figures | contention(model, rounds), chosen.json)


if __name__ == "__main__":
    main()
