"""What every benchmark shares: its flags, its report, and finding a peer."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from onyx_kernel import Host, Onyx, Terminal

STARTER = "granite-4.0-350m"


class Stopwatch(Host):
    def __init__(self) -> None:
        self.first_tokens: list[float] = []
        """For each reply. One that is only a tool call shows when it ends."""

    def stream(self, pieces: Iterable[str]) -> None:
        arrivals = [time.perf_counter() for _ in pieces]
        self.first_tokens.append(arrivals[0] if arrivals else time.perf_counter())


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="fewer rounds; under five minutes")
    parser.add_argument("--json", action="store_true", help="print one flat JSON object")
    return parser


def peer(name: str, advice: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is not on PATH. {advice}")


def model_file(chosen: Path | None) -> Path:
    """The given file, or else the starter model, downloaded if need be."""
    if chosen:
        return chosen.resolve()
    settings = {"onyxcode.ai.model": STARTER, "onyxcode.ai.contextSize": 256}
    with Onyx(installed=["onyx-models"], host=Terminal(), settings=settings) as onyx:
        name = onyx.model(onyx.new_turn()).name
        from onyx_models._store.folder import ModelsFolder

        return ModelsFolder.of(onyx).path / f"{name}.gguf"


def seconds_to_first_byte(
    project: Path, home: Path, words: list[str], python: str = sys.executable
) -> float:
    """From starting `onyx WORDS` to its first byte of output."""
    argv, env = [python, "-m", "onyx_kernel", *words], {**os.environ, "ONYX_HOME": str(home)}
    quiet, started = subprocess.DEVNULL, time.perf_counter()
    with subprocess.Popen(
        argv, cwd=project, env=env, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet
    ) as child:
        assert child.stdout
        if not child.stdout.read(1):
            sys.exit("onyx printed nothing.")
        waited = time.perf_counter() - started
        child.communicate()
    return waited


def report(figures: Mapping[str, object], as_json: bool) -> None:
    rounded = {k: round(v, 3) if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps(rounded) if as_json else "\n".join(f"{k}: {v}" for k, v in rounded.items()))
