"""`onyx lsp` with an instant model, against an empty pygls handler, in a 5,000-line file."""

import os
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from _editor_backend import COMPLETION
from _editor_client import Typist
from _harness import arguments, report

HERE = Path(__file__).parent
LINES, EDITS, WARM_UP = 5000, 10_000, 50
STEM = "result = "
# The index would download a model, and a pause in typing is no part of a round trip.
SETTINGS = ("onyxcode.index.enabled=false", "onyxcode.autocomplete.debounceMs=0")


def source() -> str:
    block = "def step_{0}(items):\n    total = sum(items) * {0}\n    return total\n\n\n"
    lines = "".join(map(block.format, range(LINES // 5))).splitlines()
    lines[LINES // 2 - 1] = STEM
    return "\n".join(lines) + "\n"


def environment(folder: Path) -> dict[str, str]:
    """One in which the instant model is an installed plugin, beside all the others."""
    (info := folder / "instant-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: instant\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[onyx]\ninstant = _editor_backend\n")
    (folder / "_editor_backend.py").write_bytes((HERE / "_editor_backend.py").read_bytes())
    return {**os.environ, "PYTHONPATH": str(folder), "ONYX_HOME": str(folder / "home")}


def round_trips(typist: Typist, number: int) -> dict[str, tuple[float, str]]:
    """`keystroke` sends the edit and the request together. The others wait in between."""
    typist.type(f"a{number}", afresh=True)
    trips = {"keystroke": typist.complete()}
    for name, key in (("request", "x"), ("typed_along", COMPLETION[0])):
        typist.type(key)
        typist.settle()
        trips[name] = typist.complete()
    return trips


def latencies(ours: Typist, peer: Typist, rounds: int) -> dict[str, float]:
    seconds: dict[tuple[str, Typist], list[float]] = defaultdict(list)
    for number in range(WARM_UP + rounds):
        for side in (ours, peer):
            for name, (taken, text) in round_trips(side, number).items():
                if side is ours and not (text and COMPLETION.endswith(text)):
                    sys.exit(f"Onyx suggested {text!r}, so its time would mean nothing.")
                seconds[name, side].append(taken)
    figures: dict[str, float] = {}
    for name in ("request", "keystroke", "typed_along"):
        samples = [seconds[name, side][WARM_UP:] for side in (ours, peer)]
        onyx, empty = (quantiles(side, n=20)[-1] for side in samples)
        figures |= {
            f"{name}_p95_ratio": onyx / empty,
            f"{name}_median_ratio": median(samples[0]) / median(samples[1]),
            f"{name}_onyx_p95_ms": onyx * 1e3,
            f"{name}_empty_p95_ms": empty * 1e3,
        }
    return figures


def memory(ours: Typist) -> dict[str, float]:
    """The first thousand edits fill the bounded caches. Every tenth edit is completed."""
    marks = []
    for edits in (1000, EDITS):
        for number in range(edits // 10):
            ours.type(f"b{number}", afresh=True)
            for key in "abcdefghi":
                ours.type(key)
            ours.complete()
        marks.append(ours.megabytes())
    return {"memory_ratio": marks[1] / marks[0], "before_mb": marks[0], "after_mb": marks[1]}


def main() -> None:
    chosen = arguments(__doc__).parse_args()
    options = [word for setting in SETTINGS for word in ("-s", setting)]
    with tempfile.TemporaryDirectory() as name:
        (file := Path(name, "project", "steps.py")).parent.mkdir()
        file.write_text(source())
        place = environment(Path(name)), file, LINES // 2 - 1, len(STEM)
        with (
            closing(Typist([sys.executable, "-m", "onyx_kernel", *options, "lsp"], *place)) as ours,
            closing(Typist([sys.executable, str(HERE / "_editor_peer.py")], *place)) as peer,
        ):
            figures = latencies(ours, peer, 300 if chosen.quick else 2000) | memory(ours)
    report(figures, chosen.json)


if __name__ == "__main__":
    main()
