"""Replays typing in real source files, and times each pause from the key to the ghost text."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from itertools import chain, islice
from pathlib import Path
from statistics import fmean, median, quantiles
from unittest.mock import patch

import httpx2
import psutil
from attrs import define, field, frozen

from _harness import arguments, model_file, peer, report
from _llama_server import llama_server
from _typing_script import Key, Place, places
from _typing_sides import LlamaVimSide, OnyxSide, PlainSide, Side
from onyx_fim._speed import USUAL_SIZE
from onyx_fim._templates import choose
from onyx_kernel import Model

DEVELOPMENT_SEED, REPORTED_SEED = 1, 4
KEY_SECONDS, LOOK_SECONDS, JUMP_SECONDS = 0.15, 0.5, 3.0
PINNED = {"OMP_PLACES": "cores", "OMP_PROC_BIND": "close", "GOMP_SPINCOUNT": "10000"}
FIRST = Place("first.py", "def add(a, b):\n    ", "\n", (Key("r", "eturn a + b"),))
"""Has each side load its model before the clock starts."""


@frozen
class Pause:
    seconds: float
    shown: str
    upcoming: str

    @property
    def is_right(self) -> bool:
        return self.shown.partition("\n")[0].rstrip() == self.upcoming


@define
class Contender:
    side: Side
    processes: Sequence[psutil.Process]
    pauses: list[list[Pause]] = field(factory=list)
    cpu_seconds: list[float] = field(factory=list)
    """Both by place."""

    async def replay(self, place: Place, *, is_timed: bool) -> None:
        """If not `is_timed`, only the pauses are played."""
        pauses, used = list[Pause](), self._used()
        self.side.jump(place)
        await asyncio.sleep(JUMP_SECONDS * is_timed)
        for key in (key for key in place.keys if is_timed or key.upcoming):
            started, shown = time.perf_counter(), self.side.key(key.typed)
            if key.upcoming:
                text = await asyncio.wait_for(shown, 600)
                pauses.append(Pause(time.perf_counter() - started, text, key.upcoming))
            await asyncio.sleep((LOOK_SECONDS if key.upcoming else KEY_SECONDS) * is_timed)
        await shown
        earlier = used
        while self._used() - earlier > 0.03:  # The next side must have the cores to itself.
            earlier = self._used()
            await asyncio.sleep(0.2)
        self.pauses.append(pauses)
        self.cpu_seconds.append(self._used() - used)

    def figures(self, count: int) -> dict[str, float]:
        """Over the first `count` places."""
        pauses = list(chain(*self.pauses[:count]))
        times = [1000 * pause.seconds for pause in pauses]
        return {
            "mean_ms": fmean(times),
            "median_ms": median(times),
            "p95_ms": quantiles(times, n=20, method="inclusive")[-1],
            "cpu_seconds": sum(self.cpu_seconds[:count]),
            "right_lines": sum(pause.is_right for pause in pauses),
            "shown": sum(bool(pause.shown.strip()) for pause in pauses),
            "pauses": len(pauses),
        }

    def _used(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)


@asynccontextmanager
async def onyx(model: Path, settings: Sequence[str]) -> AsyncIterator[Contender]:
    """With every plugin, in a new home."""
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder, "project").resolve()).mkdir()
        options = [
            word for one in (f"onyxcode.ai.model={model}", *settings) for word in ("-s", one)
        ]
        argv = [sys.executable, "-m", "onyx_kernel", *options]
        env, pipe = {**os.environ, "ONYX_HOME": f"{folder}/home"}, subprocess.PIPE
        server = await asyncio.create_subprocess_exec(
            *argv, "lsp", stdin=pipe, stdout=pipe, cwd=root, env=env
        )
        try:
            await (side := OnyxSide(server, root)).start()
            await Contender(side, ()).replay(FIRST, is_timed=False)
            status = subprocess.check_output(
                [*argv, "engine", "status", "--json"], cwd=root, env=env
            )
            tops = [psutil.Process(pid) for pid in (server.pid, json.loads(status)["pid"]) if pid]
            yield Contender(side, [*{p for top in tops for p in (top, *top.children(True))}])
        finally:
            assert server.stdin
            server.stdin.close()
            await server.wait()


@asynccontextmanager
async def llama(
    model: Path, threads: int | None, client_of: Callable[[httpx2.AsyncClient], Side]
) -> AsyncIterator[Contender]:
    """Its threads are pinned as Onyx's are. Without flash attention it decodes faster."""
    cores = psutil.cpu_count(logical=False)
    options = ("-t", str(threads or cores), "-c", "8192", "-np", "1", "-fa", "off")
    async with AsyncExitStack() as stack:
        with patch.dict(os.environ, PINNED if threads in (None, cores) else {}):
            server = stack.enter_context(llama_server(model, *options, "--cache-reuse", "256"))
        client = httpx2.AsyncClient(base_url=server.client.base_url, timeout=600, trust_env=False)
        side = client_of(await stack.enter_async_context(client))
        await Contender(side, ()).replay(FIRST, is_timed=False)
        yield Contender(side, [psutil.Process(server.pid)])


@contextmanager
def busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as build:
        try:
            yield
        finally:
            build.kill()


def compared(ours: Contender, theirs: Contender, name: str) -> dict[str, float]:
    a, b = (side.figures(len(theirs.pauses)) for side in (ours, theirs))
    ratios = {"latency": "mean_ms", "p95": "p95_ms", "cpu": "cpu_seconds", "match": "right_lines"}
    prefix = "" if name == "peer" else f"{name}_"
    return {
        **{f"{prefix}{ratio}_ratio": a[key] / (b[key] or 1) for ratio, key in ratios.items()},
        **{f"{prefix}onyx_{key}": value for key, value in a.items()},
        **{f"{name}_{key}": value for key, value in b.items()},
    }


async def measure(chosen: argparse.Namespace, script: Sequence[Place]) -> dict[str, object]:
    model, threads = model_file(chosen.model), chosen.threads
    template = choose("auto", Model(model.stem, 8192))
    given = {"ai.threads": threads, "autocomplete.windowChars": chosen.window}
    settings = [*chosen.set, *(f"onyxcode.{key}={value}" for key, value in given.items() if value)]
    vim_places = 0 if chosen.quick or chosen.untimed else 2

    def plain_client(client: httpx2.AsyncClient) -> Side:
        return PlainSide(client, template, chosen.window or USUAL_SIZE)

    async with AsyncExitStack() as stack:
        ours = await stack.enter_async_context(onyx(model, settings))
        plain = await stack.enter_async_context(llama(model, threads, plain_client))
        if chosen.busy:
            stack.enter_context(busy_core())
        started, machine = time.monotonic(), psutil.cpu_times()
        for number, place in enumerate(script):
            for contender in (ours, plain) if number % 4 in (0, 3) else (plain, ours):
                await contender.replay(place, is_timed=not chosen.untimed)
        seconds, now = time.monotonic() - started, psutil.cpu_times()
        used = now.user + now.system - machine.user - machine.system
        figures = compared(ours, plain, "peer")
        figures["cores_used_by_others"] = (
            used - sum(ours.cpu_seconds + plain.cpu_seconds)
        ) / seconds
        if vim_places:
            vim = await stack.enter_async_context(llama(model, threads, LlamaVimSide))
            for place in script[:vim_places]:
                await vim.replay(place, is_timed=True)
            figures |= compared(ours, vim, "vim")
    for a, b in zip(chain(*ours.pauses), chain(*plain.pauses), strict=True) if chosen.trace else ():
        print(f"{a.upcoming!r}\n{a.seconds:8.3f} {a.shown!r}\n{b.seconds:8.3f} {b.shown!r}")
    if chosen.untimed:
        figures = {
            k: v for k, v in figures.items() if k.endswith(("match_ratio", "lines", "shown"))
        }
        figures["pauses"] = sum(map(len, ours.pauses))
    return {**figures, "places": len(script), "seed": chosen.seed, "model": model.stem}


def main() -> None:
    parser = arguments(__doc__)
    add = parser.add_argument
    add("--model", type=Path, help="a GGUF file of a FIM model; the starter by default")
    add("--seed", type=int, default=REPORTED_SEED, help=f"tune on odd ones, as {DEVELOPMENT_SEED}")
    add("--places", type=int, help="files to type in: 10, or 4 with --quick")
    add("--busy", action="store_true", help="keep one core busy, as a build does")
    add("--untimed", action="store_true", help="play only the pauses, and count right lines")
    add("--trace", action="store_true", help="print each pause")
    add("--threads", type=int, help="for both sides; every core by default")
    add("--window", type=int, help="characters before the cursor, for both sides; set it on a GPU")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for Onyx")
    add("--python", type=Path, default=sysconfig.get_path("purelib"), help="a folder of sources")
    add("--javascript", type=Path, help="a folder of sources; npm's own by default")
    chosen = parser.parse_args()
    scripts = chosen.javascript or Path(peer("npm", "Or give --javascript.")).resolve().parents[1]
    sources = places(chosen.python, ".py", chosen.seed), places(scripts, ".js", chosen.seed)
    count = chosen.places or (4 if chosen.quick else 10)
    script = list(islice(chain.from_iterable(zip(*sources, strict=True)), count))
    report(asyncio.run(measure(chosen, script)), chosen.json)


if __name__ == "__main__":
    main()
