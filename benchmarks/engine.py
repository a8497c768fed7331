"""The local engine against llama-server: prefill, decoding, memory, and both beside a build."""

import argparse
import inspect
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import httpx2
import psutil
from attrs import frozen

from _harness import arguments, model_file, report
from _llama_server import Server, llama_server, our_instruction_sets
from onyx_kernel import Onyx, Prompt, Sampling

WINDOW = 8192
PROMPT_CHARACTERS = 4000
REPLY_TOKENS = 96
SHORT_CHARACTERS, SHORT_TOKENS = 1200, 32


@frozen
class Speed:
    """Tokens a second, as the caller sees them."""

    prefill: float
    decode: float


def question(round_number: int, characters: int = PROMPT_CHARACTERS) -> str:
    """Real code, and different from its first token in each round, so that no cache helps."""
    start = round_number * PROMPT_CHARACTERS
    code = (inspect.getsource(argparse) * 2)[start : start + characters]
    return f"{round_number}\n{code}\n\nExplain the code above line by line, at great length."


def timed(pieces: Iterator[str], counts: Callable[[], tuple[int, int]]) -> Speed:
    started = time.perf_counter()
    arrivals = [time.perf_counter() for _ in pieces]
    read, written = counts()
    if len(arrivals) < 2:
        sys.exit("The model's reply was too short to time.")
    return Speed(read / (arrivals[0] - started), (written - 1) / (arrivals[-1] - arrivals[0]))


def ask_onyx(onyx: Onyx, text: str, tokens: int = REPLY_TOKENS) -> Speed:
    counts: list[int] = []

    def pieces() -> Iterator[str]:
        sampling = Sampling(max_tokens=tokens, temperature=0)
        reply = onyx.generate(Prompt(text, onyx.new_turn(), sampling=sampling))
        yield from reply
        done = reply.read()
        counts.extend((done.tokens_in - done.tokens_cached, done.tokens_out))

    return timed(pieces(), lambda: (counts[0], counts[1]))


def ask_peer(server: Server, text: str, tokens: int = REPLY_TOKENS) -> Speed:
    timings: dict[str, int] = {}
    body = {
        "messages": [{"role": "user", "content": text}],
        "max_tokens": tokens,
        "temperature": 0,
        "repeat_penalty": 1.1,
        "stream": True,
    }

    def pieces() -> Iterator[str]:
        with server.client.stream("POST", "/v1/chat/completions", json=body) as response:
            for event in httpx2.EventSource(response):
                chunk = event.json() if event.data != "[DONE]" else {}
                assert isinstance(chunk, dict)
                timings.update(chunk.get("timings", {}))
                yield from filter(
                    None, (c["delta"].get("content") for c in chunk.get("choices", ()))
                )

    return timed(pieces(), lambda: (timings["prompt_n"], timings["predicted_n"]))


def resident_mb(pid: int) -> float:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]) / 1e6
    return 0


def peak_mb_of_ask(settings: dict[str, object], folder: str) -> float:
    """A whole `onyx ask`, with every installed plugin, and its engine."""
    # A private engine is the same program as a shared one, but a child, and so it is counted.
    chosen = {**settings, "onyxcode.chat.maxTokens": REPLY_TOKENS, "onyxcode.ai.engine": "private"}
    options = [f"-s{key}={value}" for key, value in chosen.items()]
    # An empty project, or search would add to the prompt that the peer was measured with.
    (project := Path(folder, "project")).mkdir()
    argv = [sys.executable, "-m", "onyx_kernel", "-C", str(project), *options, "ask", question(0)]
    quiet = subprocess.DEVNULL
    env = {"ONYX_HOME": folder, "PATH": "/usr/bin:/bin"}
    peak = 0.0
    with subprocess.Popen(
        argv, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, env=env
    ) as child:
        while child.poll() is None:
            peak = max(peak, resident_mb(child.pid))
            time.sleep(0.05)
        said = child.communicate()[0]  # A reply that is cut off exits 1.
    return peak if said.strip() else sys.exit("onyx ask failed.")


@contextmanager
def one_busy_core() -> Iterator[None]:
    argv = [sys.executable, "-S", "-c", "while True: pass"]
    with subprocess.Popen(argv, start_new_session=True) as build:
        try:
            time.sleep(0.5)
            yield
        finally:
            build.kill()


def beside_a_build(ask: Callable[[str, int], Speed], rounds: int) -> dict[str, float]:
    """The share of its speed that a side keeps. The job is short, since a side may collapse."""
    pairs = []
    for number in range(20, 20 + 2 * rounds, 2):
        idle = ask(question(number, SHORT_CHARACTERS), SHORT_TOKENS)
        with one_busy_core():
            pairs.append((ask(question(number + 1, SHORT_CHARACTERS), SHORT_TOKENS), idle))
    return {
        "prefill": median(busy.prefill / idle.prefill for busy, idle in pairs),
        "decode": median(busy.decode / idle.decode for busy, idle in pairs),
    }


def measure(model: Path, threads: int, rounds: int, stack: ExitStack) -> dict[str, object]:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    settings: dict[str, object] = {
        "onyxcode.ai.model": str(model),
        "onyxcode.ai.threads": threads,
        "onyxcode.ai.contextSize": WINDOW,
    }
    # One slot and no prompt cache in memory: the peer's leanest form.
    options = ["-t", str(threads), "-c", str(WINDOW), "-np", "1", "--cache-ram", "0"]
    servers = {
        mode: stack.enter_context(llama_server(model, *options, "-fa", mode))
        for mode in ("on", "off")
    }
    onyx = stack.enter_context(
        Onyx(folder, home=folder, installed=["onyx-models"], settings=settings)
    )
    sides = {"onyx": partial(ask_onyx, onyx)}
    sides |= {mode: partial(ask_peer, server) for mode, server in servers.items()}
    speeds: dict[str, list[Speed]] = {side: [] for side in sides}
    for number in range(rounds + 1):
        for side in sorted(sides, reverse=number % 2 == 1):
            speed = sides[side](question(number))
            if number:  # The first round only warms up.
                speeds[side].append(speed)

    figures: dict[str, object] = {}
    for phase in ("prefill", "decode"):
        rates = {side: [getattr(speed, phase) for speed in speeds[side]] for side in sides}
        best = max(servers, key=lambda mode: median(rates[mode]))
        pairs = zip(rates["onyx"], rates[best], strict=True)
        figures[f"{phase}_ratio"] = median(ours / theirs for ours, theirs in pairs)
        figures[f"onyx_{phase}"] = median(rates["onyx"])
        figures |= {f"peer_{phase}_flash_{mode}": median(rates[mode]) for mode in servers}
    for name, side, times in (("onyx", "onyx", rounds // 2 + 1), ("peer", "on", rounds // 3)):
        kept = beside_a_build(sides[side], times)
        figures |= {f"{name}_busy_{phase}_share": share for phase, share in kept.items()}
    ours = peak_mb_of_ask(settings, folder)
    theirs = min(resident_mb(server.pid) for server in servers.values())
    return figures | {
        "extra_memory_mb": ours - theirs,
        "onyx_memory_mb": ours,
        "peer_memory_mb": theirs,
        "onyx_instruction_sets": " ".join(sorted(our_instruction_sets())),
        "peer_instruction_sets": " ".join(sorted(servers["on"].instruction_sets)),
        "model": model.stem,
        "threads": threads,
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file; the starter model by default")
    parser.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False))
    chosen = parser.parse_args()
    with ExitStack() as stack:
        rounds = 3 if chosen.quick else 9
        report(measure(model_file(chosen.model), chosen.threads, rounds, stack), chosen.json)


if __name__ == "__main__":
    main()
