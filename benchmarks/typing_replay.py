"""Replays typing in real source files: Onyx against llama-server, driven as llama.vim drives it."""

import sysconfig
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from statistics import fmean, median, quantiles

import psutil
from attrs import frozen

from _harness import arguments, model_file, report
from _llama_server import llama_server
from _typing_script import Step, sessions
from _typing_sides import LlamaVimSide, OnyxSide, Rereading, Side
from onyx_kernel import Onyx

NGRAMS = (
    *("--spec-type", "ngram-simple"),
    *("--spec-ngram-simple-size-n", "4", "--spec-ngram-simple-size-m", "8"),
)
WARM_UP, WINDOW = "onyxcode.autocomplete.warmUp", "onyxcode.autocomplete.windowChars"
WRITE_AHEAD = "onyxcode.autocomplete.writeAhead"
SPECULATION = "onyxcode.ai.speculativeDecoding.enabled"
Session = Sequence[Step]


@frozen
class Pause:
    seconds: float
    matched: bool
    follows_jump: bool


@frozen
class Bench:
    model: Path
    threads: int

    @contextmanager
    def onyx(
        self, changed: Mapping[str, object] = {}, kind: type[Onyx] = Onyx, forgets: bool = False
    ) -> Iterator[Side]:
        """With every plugin's guards. The smart trigger is off, so that each pause is answered."""
        settings = {
            "onyxcode.ai.model": str(self.model),
            "onyxcode.ai.threads": self.threads,
            "onyxcode.autocomplete.smartTrigger": False,
            "onyxcode.autocomplete.temperature": 0,
            **changed,
        }
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "project").mkdir()
            with kind(f"{folder}/project", home=f"{folder}/home", settings=settings) as onyx:
                yield OnyxSide(onyx, forgets=forgets)

    @contextmanager
    def peer(self, options: Sequence[str]) -> Iterator[Side]:
        usual = ["-t", str(self.threads), "-c", "8192", "-np", "1", "--cache-reuse", "256"]
        given = [option for option in options if option != "eager"]
        with llama_server(self.model, *usual, *given) as server:
            yield LlamaVimSide(server, eager="eager" in options)


def replay(side: Side, session: Session) -> list[Pause]:
    """The clock starts at the last key, so work left over from earlier counts too."""
    pauses: list[Pause] = []
    handling = 0.0
    for step in session:
        started = time.perf_counter()
        side.act(step)
        if step.kind == "pause":
            started = time.perf_counter()
            text = side.answer(step)
            seconds = handling + time.perf_counter() - started
            pauses.append(Pause(seconds, first_line(text) == first_line(step.upcoming), not pauses))
        else:
            handling = time.perf_counter() - started
        side.idle(step.idle)
    side.idle(60)  # The other side is next, and must have the processor to itself.
    return pauses


def first_line(text: str) -> str:
    return text.partition("\n")[0].rstrip()


def mean(pauses: Sequence[Pause]) -> float:
    return fmean(pause.seconds for pause in pauses)


def p95(pauses: Sequence[Pause]) -> float:
    return quantiles((pause.seconds for pause in pauses), n=20, method="inclusive")[-1]


def matches(pauses: Sequence[Pause]) -> int:
    return sum(pause.matched for pause in pauses)


def best_peer_options(bench: Bench, trial: Sequence[Session], quick: bool) -> tuple[str, ...]:
    """Flash attention first; then speculation, and asking at every key, each if it helps."""
    times: dict[tuple[str, ...], float] = {}

    def timed(options: tuple[str, ...]) -> float:
        if options not in times:
            with bench.peer(options) as side:
                times[options] = mean([p for session in trial for p in replay(side, session)])
        return times[options]

    best: tuple[str, ...] = min(("-fa", "on"), ("-fa", "off"), key=timed)
    for more in (NGRAMS,) if quick else (NGRAMS, ("eager",)):
        best = min(best, best + more, key=timed)
    return best


def compared(ours: Sequence[Pause], theirs: Sequence[Pause]) -> dict[str, object]:
    steady = [[pause for pause in side if not pause.follows_jump] for side in (ours, theirs)]
    figures: dict[str, object] = {
        "latency_ratio": mean(ours) / mean(theirs),
        "p95_ratio": p95(ours) / p95(theirs),
        "match_ratio": matches(ours) / max(1, matches(theirs)),
        "latency_ratio_without_jumps": mean(steady[0]) / mean(steady[1]),
        "p95_ratio_without_jumps": p95(steady[0]) / p95(steady[1]),
        "pauses": len(ours),
    }
    for name, side in (("onyx", ours), ("peer", theirs)):
        figures |= {
            f"{name}_mean_ms": 1000 * mean(side),
            f"{name}_median_ms": 1000 * median(pause.seconds for pause in side),
            f"{name}_p95_ms": 1000 * p95(side),
            f"{name}_matches": matches(side),
        }
    return figures


def contributions(
    bench: Bench, script: Sequence[Session], whole: Sequence[Pause], quick: bool
) -> dict[str, object]:
    """Each `_speedup` is the mean latency without that part, over the mean latency with it."""
    variants = {
        "caches": bench.onyx({WARM_UP: False}, Rereading, forgets=True),
        "window": bench.onyx({WINDOW: 10_000}),  # About the peer's 256 lines.
        "drafts": bench.onyx({WRITE_AHEAD: False}),
        "speculation": bench.onyx({SPECULATION: False}),
    }
    if not quick:
        variants |= {"warming": bench.onyx({WARM_UP: False}), "memory": bench.onyx(forgets=True)}
    results = {}
    for name, variant in variants.items():
        with variant as side:
            results[name] = [pause for session in script for pause in replay(side, session)]
    whole = whole[: len(results["window"])]
    figures: dict[str, object] = {f"{n}_speedup": mean(r) / mean(whole) for n, r in results.items()}
    return figures | {
        "sample_pauses": len(whole),
        "sample_matches": matches(whole),
        "sample_matches_wide_window": matches(results["window"]),
    }


def seconds_of_other_programs() -> float:
    """An engine's threads wait for one another, so even a little other load slows it manyfold."""
    machine, own = psutil.cpu_times(), psutil.Process()
    ours = sum(sum(process.cpu_times()[:4]) for process in (own, *own.children(recursive=True)))
    return machine.user + getattr(machine, "nice", 0.0) + machine.system - ours


def until_pause(session: Session, count: int) -> Session:
    ends = [index + 1 for index, step in enumerate(session) if step.kind == "pause"]
    return session[: ends[:count][-1]] if ends else session


def measure(bench: Bench, source: Path, seed: int, count: int, quick: bool) -> dict[str, object]:
    drawn: list[Session] = list(islice(sessions(source, seed), count + 2))
    script, trial, sample = drawn[:count], drawn[count:], drawn[: min(count, 4)]
    if quick:
        script = [until_pause(session, 10) for session in script]
        trial, sample = [until_pause(trial[0], 4)], [until_pause(script[0], 6)]
    options = best_peer_options(bench, trial, quick)
    with ExitStack() as stack:
        sides = [stack.enter_context(bench.onyx()), stack.enter_context(bench.peer(options))]
        pauses: list[list[Pause]] = [[], []]
        started, others = time.monotonic(), seconds_of_other_programs()
        for number, session in enumerate(script):
            for which in (number % 2, 1 - number % 2):
                pauses[which] += replay(sides[which], session)
        disturbance = (seconds_of_other_programs() - others) / (time.monotonic() - started)
    return {
        **compared(*pauses),
        **contributions(bench, sample, pauses[0], quick),
        "cores_used_by_others": disturbance,
        "peer_options": " ".join(options),
        "jumps": count,
        "seed": seed,
        "model": bench.model.stem,
        "threads": bench.threads,
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file; the starter model by default")
    parser.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False))
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--jumps", type=int, help="places to type in: 12, or 3 with --quick")
    packages = sysconfig.get_path("purelib")
    parser.add_argument("--source", type=Path, default=packages, help="a folder of Python files")
    chosen = parser.parse_args()
    bench = Bench(model_file(chosen.model), chosen.threads)
    count = chosen.jumps or (3 if chosen.quick else 12)
    report(measure(bench, chosen.source, chosen.seed, count, chosen.quick), chosen.json)


if __name__ == "__main__":
    main()
