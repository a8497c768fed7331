"""Search against BM25, dense and fused baselines with the same embedder, and how it scales.

A set is a JSON file with `ecosystem` (pypi or npm), `package`, `version` and `queries`. Each of
those has a `query` and the `files` that answer it. hit@5 is the share of queries with a right file
among the first five chunks.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

import _retrieval_sets as sets
from _harness import arguments, report
from _retrieval_baselines import Baselines
from onyx_kernel import Onyx, Terminal
from onyx_rag._embedding.catalog import STARTER
from onyx_rag._embedding.folder import EmbeddingsFolder
from onyx_rag._parts import Parts

Figures = dict[str, float]
BASELINES = ("dense", "bm25", "fused")
SCALE_QUERIES = ["parse the header of a message", "close the socket on error", "format a date"] * 30


class Project:
    """Files on disk, with a home of their own that holds only the embedding model."""

    def __init__(self, files: dict[str, str], folder: Path, model: Path) -> None:
        self.root, self.home = sets.write(files, folder / "project"), folder / "home"
        (self.home / "models").mkdir(parents=True)
        (self.home / "models/embeddings").symlink_to(model.parent)
        chosen = {"onyxcode.index.embeddingModel": model.name}
        (self.home / "settings.json").write_text(json.dumps(chosen))

    def start(self, *words: str) -> subprocess.Popen[str]:
        command = [sys.executable, "-P", "-m", "onyx_kernel", "-C", str(self.root), *words]
        pipe, env = subprocess.PIPE, {**os.environ, "ONYX_HOME": str(self.home)}
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env)

    def cost(self, *words: str) -> tuple[float, float]:
        """The seconds of a whole command, and the peak MB of it and its children together."""
        started, peak = time.perf_counter(), 0
        with self.start(*words) as process:
            root = psutil.Process(process.pid)
            while process.poll() is None:
                with suppress(psutil.Error, subprocess.TimeoutExpired):
                    tree = [root, *root.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in tree))
                    process.wait(0.2)
        if process.returncode:
            sys.exit(f"onyx {words[0]} failed.")
        return time.perf_counter() - started, peak / 2**20

    def answers(self, queries: list[str]) -> tuple[list[list[str]], float]:
        """The files found for each query, and the median time of one in milliseconds."""
        found, seconds = [], []
        with self.start("search", "-") as process:
            assert process.stdin and process.stdout  # noqa: PT018
            for query in queries:
                started = time.perf_counter()
                print(query, file=process.stdin, flush=True)
                found.append([hit["path"] for hit in json.loads(process.stdout.readline())])
                seconds.append(time.perf_counter() - started)
        return found, statistics.median(seconds) * 1e3

    def update_seconds(self, paths: list[str]) -> float:
        """From an edit to its vector on disk, in an Onyx that is running."""
        seconds = []
        with Onyx(self.root, home=self.home, installed=["onyx-rag"]) as onyx:
            for number, path in enumerate(paths):
                with (self.root / path).open("a") as file:
                    file.write(f"\nedited_{number} = {number}\n")
                started = time.perf_counter()
                _, embedded = onyx.get(Parts).searcher.update(onyx.new_turn())
                seconds.append(time.perf_counter() - started)
                assert embedded
        return statistics.median(seconds)


@contextmanager
def project_of(files: dict[str, str], model: Path) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as folder:
        yield Project(files, Path(folder), model)


def quality_and_speed(chosen: sets.QuerySet, model: Path) -> Figures:
    def hit_rate(found: list[list[str]]) -> float:
        pairs = zip(chosen.queries, found, strict=True)
        return statistics.mean(bool(right.intersection(paths)) for (_, right), paths in pairs)

    queries = [query for query, _ in chosen.queries]
    with project_of(chosen.files, model) as project:
        baselines = Baselines(chosen.files, model)
        tops = [baselines.top_five(query) for query in queries]
        first_search, _ = project.cost("search", queries[0])
        by_words, _ = project.answers(queries)
        full_index, _ = project.cost("reindex")
        found, warm_ms = project.answers(queries)
        update = project.update_seconds([p for p in chosen.files if any(p in f for f in found)][:9])
    return {
        "files": len(chosen.files),
        **{f"{name}_hit5": float(hit_rate([top[name] for top in tops])) for name in BASELINES},
        "onyx_words_only_hit5": float(hit_rate(by_words)),
        "onyx_hit5": float(hit_rate(found)),
        "dense_index_s": baselines.dense_seconds,
        "first_search_s": first_search,
        "first_search_to_dense_index": first_search / baselines.dense_seconds,
        "full_index_s": full_index,
        "full_index_to_dense_index": full_index / baselines.dense_seconds,
        "update_s": update,
        "update_to_full_index": update / full_index,
        "warm_query_ms": warm_ms,
    }


def scaling(model: Path, lines_each: int, *building: str) -> Figures:
    figures: Figures = {}
    measured = []
    for count in (500, 5000):
        with project_of(sets.sliced_library(count, lines_each), model) as project:
            measured.append((*project.cost(*building), project.answers(SCALE_QUERIES)[1]))
    for name, small, large in zip(("build_s", "memory_mb", "query_ms"), *measured, strict=True):
        growth = f"{name.rpartition('_')[0]}_growth"
        figures |= {f"{name}_500": small, f"{name}_5000": large, growth: large / small}
    return figures


def averages(results: list[Figures]) -> Figures:
    names = [f"{name}_hit5" for name in (*BASELINES, "onyx_words_only", "onyx")]
    means = {name: statistics.mean(result[name] for result in results) for name in names}
    best = max(means[f"{name}_hit5"] for name in BASELINES)
    return means | {"misses_to_best_baseline": (1 - means["onyx_hit5"]) / max(1 - best, 1e-9)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="sets, or folders that hold them")
    parser.add_argument("--only", choices=["quality", "scale"], help="run one half")
    chosen = parser.parse_args()
    paths = [p for path in chosen.paths for p in sorted(path.rglob("*.json")) or [path]]
    with Onyx(installed=["onyx-rag", "onyx-models"], host=Terminal()) as onyx:
        model = EmbeddingsFolder(onyx).install(STARTER.name, onyx.new_turn()).folder
    groups: dict[str, Figures] = {}
    if chosen.only != "scale":
        if not paths:
            print(f"No sets given: using a small one made up from {sets.PACKAGE}.", file=sys.stderr)
        for found in [sets.published_set(path) for path in paths] or [sets.made_up_set(100)]:
            groups[found.name] = quality_and_speed(found, model)
        groups["mean"] = averages(list(groups.values()))
    if chosen.only != "quality":
        groups["scale_words"] = scaling(model, 40 if chosen.quick else 150, "search", "anything")
        groups["scale_full"] = scaling(model, 6 if chosen.quick else 16, "index")
    report({f"{g}_{k}": v for g, group in groups.items() for k, v in group.items()}, chosen.json)


if __name__ == "__main__":
    main()
