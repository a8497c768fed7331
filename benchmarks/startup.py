"""`onyx --help`, with every installed plugin, against `llm --help`."""

import subprocess
import time
from statistics import median

from _harness import arguments, peer, report


def seconds(program: str) -> float:
    started = time.perf_counter()
    subprocess.run([program, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main() -> None:
    chosen = arguments(__doc__).parse_args()
    onyx = peer("onyx", "Start this with ./run.")
    llm = peer("llm", "Install it with `uv tool install llm`.")
    rounds = [(seconds(onyx), seconds(llm)) for _ in range(8 if chosen.quick else 31)]
    ours, theirs = (median(side) for side in zip(*rounds[1:], strict=True))
    report(
        {"help_ratio": ours / theirs, "onyx_ms": ours * 1e3, "llm_ms": theirs * 1e3}, chosen.json
    )


if __name__ == "__main__":
    main()
