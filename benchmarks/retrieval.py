"""Search: its quality against baselines, the code that goes with a question, and how it scales.

A set is a JSON file with `package` and `queries`, each of which has a `query` and the `files` that
answer it. The code is in `folder`, beside the set, or is fetched by `ecosystem` (pypi or npm) and
`version`. hit@5 is the share of queries with a right file among the first five chunks.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import mean, median
from typing import Any

import _retrieval_questions as questions
import _retrieval_sets as sets
from _harness import arguments, peer, report
from _retrieval_baselines import Baselines
from onyx_kernel import Onyx, Terminal
from onyx_rag._embedding.catalog import STARTER
from onyx_rag._embedding.folder import EmbeddingsFolder

Figures = dict[str, float]
SECOND_QUESTIONS = 30
_SECONDS_FOR_STAMPS_TO_SETTLE = 2


class Side:
    """One release of Onyx in one project, with a home of its own."""

    def __init__(self, python: str, root: Path, home: Path) -> None:
        self.python, self.root, self.home = python, root, home

    def run(self, *words: str, stdin: str = "") -> str:
        return self._output(["-m", "onyx_kernel", *words], stdin)

    def seconds(self, *words: str) -> float:
        started = time.perf_counter()
        self.run(*words)
        return time.perf_counter() - started

    def probe(self, job: str, cases: Iterable[object]) -> Any:
        script = str(Path(__file__).resolve().with_name("_retrieval_probe.py"))
        return json.loads(self._output([script, job], json.dumps(list(cases))))

    def top_five(self, queries: list[str]) -> list[list[str]]:
        printed = self.run("search", "-", stdin="\n".join(queries))
        return [[hit["path"] for hit in json.loads(line)] for line in printed.splitlines()]

    def embed(self, model: Path) -> None:
        if not (link := self.home / "models/embeddings").exists():
            link.parent.mkdir(parents=True)
            link.symlink_to(model.parent)
        self.run("config", "set", "onyxcode.index.embeddingModel", model.name)
        self.run("index")

    def _output(self, words: list[str], stdin: str) -> str:
        command, env = [self.python, "-P", *words], {**os.environ, "ONYX_HOME": str(self.home)}
        done = subprocess.run(
            command, cwd=self.root, env=env, input=stdin, text=True, capture_output=True
        )
        return sys.exit(done.stderr) if done.returncode else done.stdout


def hit_rate(chosen: sets.QuerySet, found: list[list[str]]) -> float:
    pairs = zip(chosen.queries, found, strict=False)
    return float(mean(bool(right.intersection(paths)) for (_, right), paths in pairs))


def baselines(chosen: sets.QuerySet, model: Path, kept: Path) -> Figures:
    if not kept.exists():
        built = Baselines(chosen.files, model)
        kept.write_text(json.dumps([built.top_five(query) for query, _ in chosen.queries]))
    tops = json.loads(kept.read_text())
    return {f"{name}_hit5": hit_rate(chosen, [top[name] for top in tops]) for name in tops[0]}


def quality(chosen: sets.QuerySet, side: Side, model: Path) -> Figures:
    queries = [query for query, _ in chosen.queries]
    by_words = Side(side.python, side.root, side.home.with_suffix(".words")).top_five(queries)
    side.embed(model)
    found = side.top_five(queries)
    return {"words_only_hit5": hit_rate(chosen, by_words), "hit5": hit_rate(chosen, found)}


def context(chosen: sets.QuerySet, side: Side, model: Path, half: slice) -> Figures:
    """A token is four characters."""
    queries, files = zip(*((query, min(right)) for query, right in chosen.queries), strict=True)
    attached = zip(questions.ATTACHED[half], files, strict=False)
    kinds = {
        "first": [[query] for query in queries],
        "second": [[queries[-1 - n], query] for n, query in enumerate(queries[:SECOND_QUESTIONS])],
        "general": [[question] for question in questions.GENERAL[half]],
        "follow_up": list(map(list, zip(queries, questions.FOLLOW_UPS[half], strict=False))),
        "attached": [[question.replace("FILE", file)] for question, file in attached],
    }
    side.embed(model)
    results = iter(side.probe("context", (chat for chats in kinds.values() for chat in chats)))
    figures = {}
    for kind, chats in kinds.items():
        found, tokens = zip(*(next(results) for _ in chats), strict=True)
        figures[f"{kind}_tokens"] = float(mean(tokens))
        if kind in ("first", "second"):
            figures[f"{kind}_hit5"] = hit_rate(chosen, list(found))
    return figures


def scale(pythons: dict[str, str], folder: Path, count: int) -> Figures:
    """Each time is a median. The large project is searched after an edit that no index has seen."""
    small = sets.write(sets.sliced_library(500, 150), folder / "small")
    large = sets.write(sets.sliced_library(count, 60), folder / "large")
    time.sleep(_SECONDS_FOR_STAMPS_TO_SETTLE)
    firsts: dict[str, list[float]] = {name: [] for name in pythons}
    for name, python in [*pythons.items()] * 5:
        with tempfile.TemporaryDirectory() as home:
            firsts[name].append(Side(python, small, Path(home)).seconds("search", "parse a header"))
    figures = {f"{name}first_search_s": median(seconds) for name, seconds in firsts.items()}
    for number, (name, python) in enumerate(pythons.items()):
        with tempfile.TemporaryDirectory() as home:
            side, needle = Side(python, large, Path(home)), f"just_added_{number}"
            figures[f"{name}large_index_s"] = side.seconds("search", "parse a header")
            figures[f"{name}large_search_s"] = side.seconds("search", "format a date")
            sets.write({"part999/edited.py": f"{needle} = 1\n"}, large)
            times, answers = zip(*side.probe("search", [needle] * 4), strict=True)
        figures[f"{name}agent_first_search_s"] = times[0]
        figures[f"{name}agent_search_s"] = median(times[1:])
        figures[f"{name}agent_found"] = float(all("edited.py:1" in text for text in answers))
    started = time.perf_counter()
    subprocess.run([peer("grep", "Install it."), "-riF", "just_added", large], capture_output=True)
    figures["grep_s"] = time.perf_counter() - started
    if "other_" in pythons:
        figures["first_search_ratio"] = figures["first_search_s"] / figures["other_first_search_s"]
    return figures


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="sets, or folders that hold them")
    parser.add_argument("--only", choices=["baselines", "quality", "context", "scale"])
    parser.add_argument("--other", metavar="PYTHON", help="one that has another release of Onyx")
    parser.add_argument("--folder", type=Path, help="keep the vectors here, for the next run")
    parser.add_argument("--development", action="store_true", help="use the other half of the chat")
    options = parser.parse_args()
    pythons = {"": sys.executable} | ({"other_": options.other} if options.other else {})
    half, figures = slice(0 if options.development else 1, None, 2), Figures()
    paths = [p for path in options.paths for p in sorted(path.glob("*.json")) or [path]]
    with tempfile.TemporaryDirectory() as temporary:
        if options.only != "scale":
            with Onyx(installed=["onyx-rag", "onyx-models"], host=Terminal()) as onyx:
                model = EmbeddingsFolder(onyx).install(STARTER.name, onyx.new_turn()).folder
            if not paths:
                print(f"No sets given: using one made up from {sets.PACKAGE}.", file=sys.stderr)
            for chosen in map(sets.published_set, paths) if paths else [sets.made_up_set(100)]:
                folder, own = (options.folder or Path(temporary)).resolve() / chosen.name, Figures()
                root = sets.write(chosen.files, folder / "project")
                if options.only in (None, "baselines"):
                    own |= baselines(chosen, model, folder / "baselines.json")
                for name, python in pythons.items():
                    side, found = Side(python, root, folder / f"{name}home"), Figures()
                    if options.only in (None, "quality"):
                        found |= quality(chosen, side, model)
                    if options.only in (None, "context"):
                        found |= context(chosen, side, model, half)
                    own |= {name + key: value for key, value in found.items()}
                figures |= {f"{chosen.name}_{key}": value for key, value in own.items()}
        if options.only in (None, "scale"):
            figures |= scale(pythons, Path(temporary), 5000 if options.quick else 50_000)
    report(figures, options.json)


if __name__ == "__main__":
    main()
