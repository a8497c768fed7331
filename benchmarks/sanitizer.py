"""The prompt sanitizer against detect-secrets, on generated secrets planted in real source.

Onyx finds a secret if it redacts all of it; detect-secrets, if it flags any of its lines. A false
alarm is any other flagged line. The patterns were tuned on both default sources, with the default
seed. For a check on unseen code, pass --source and --seed.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path
from random import Random
from typing import NamedTuple

from _harness import arguments, peer, report
from _sanitizer_secrets import kinds
from onyx_airgap._sanitizer.finding import Finding
from onyx_airgap._sanitizer.scanner import Scanner
from onyx_airgap._sanitizer.settings import ENTROPY_THRESHOLD

SECRETS_IN_A_FILE = 3
FILE_SIZES = range(1000, 100_000)


class Planted(NamedTuple):
    kind: str
    start: int
    end: int
    lines: range


class Sample(NamedTuple):
    text: str
    secrets: list[Planted]


def samples(root: Path, count: int, random: Random) -> dict[str, Sample]:
    paths = sorted(
        p for p in root.rglob("*.py") if "site-packages" not in p.relative_to(root).parts
    )
    paths = [path for path in paths if path.stat().st_size in FILE_SIZES]
    in_turn, made = cycle(kinds(random).items()), {}
    for number, path in enumerate(random.sample(paths, min(count, len(paths)))):
        lines = path.read_text("utf-8", "replace").split("\n")
        text, secrets, last = "", [], 0
        for place in sorted(random.choices(range(len(lines)), k=SECRETS_IN_A_FILE)):
            kind, (make, forms) = next(in_turn)
            line = random.choice(forms).format(secret := make())
            text += "".join(f"{kept}\n" for kept in lines[last:place])
            start, first = len(text) + line.index(secret), text.count("\n") + 1
            span = range(first, first + line.count("\n") + 1)
            secrets.append(Planted(kind, start, start + len(secret), span))
            text, last = f"{text}{line}\n", place
        made[f"{number:04}.py"] = Sample(text + "\n".join(lines[last:]), secrets)
    return made


def scan_with_onyx(folder: Path) -> tuple[float, dict[str, list[Finding]]]:
    scanner = Scanner(ENTROPY_THRESHOLD.default)
    scanner.scan("Compiles the patterns.")
    started = time.process_time()
    found = {file.name: scanner.scan(file.read_text("utf-8")) for file in folder.iterdir()}
    return time.process_time() - started, found


def scan_with_peer(folder: Path) -> tuple[float, dict[str, list[int]]]:
    command = Path(peer("detect-secrets", "Run `uv tool install detect-secrets`.")).resolve()
    beside = command.with_name("python")
    script = Path(__file__).with_name("_sanitizer_peer.py")
    python = beside if beside.exists() else sys.executable
    result = json.loads(subprocess.check_output([python, "-I", "-X", "utf8", script, folder]))
    return result["seconds"], result["lines"]


def compare(planted: dict[str, Sample], rounds: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, sample in planted.items():
            (folder / file).write_bytes(sample.text.encode())
        runs = [(scan_with_onyx(folder), scan_with_peer(folder)) for _ in range(rounds)]
    (_, findings), (_, flagged) = runs[0]
    missed = {"onyx": Counter[str](), "peer": Counter[str]()}
    alarms = {"onyx": list[int](), "peer": list[int]()}
    for file, (text, secrets) in planted.items():
        ours = {text.count("\n", 0, finding.start) + 1 for finding in findings[file]}
        theirs, true = set(flagged[file]), {line for secret in secrets for line in secret.lines}
        alarms["onyx"].append(len(ours - true))
        alarms["peer"].append(len(theirs - true))
        for kind, start, end, lines in secrets:
            if not any(f.start <= start and end <= f.end for f in findings[file]):
                missed["onyx"][kind] += 1
            if theirs.isdisjoint(lines):
                missed["peer"][kind] += 1
    total = len(planted) * SECRETS_IN_A_FILE
    megabytes = sum(len(sample.text) for sample in planted.values()) / 1e6
    seconds = {"onyx": min(run[0][0] for run in runs), "peer": min(run[1][0] for run in runs)}
    figures: dict[str, object] = {"secrets": total, "megabytes": megabytes}
    for tool in seconds:
        figures[f"{tool}_recall"] = 1 - missed[tool].total() / total
        figures[f"{tool}_missed"] = ", ".join(f"{k} {n}" for k, n in missed[tool].most_common())
        figures[f"{tool}_false_alarms"] = sum(alarms[tool])
        figures[f"{tool}_files_with_false_alarms"] = sum(map(bool, alarms[tool]))
        figures[f"{tool}_megabytes_per_second"] = megabytes / seconds[tool]
    return figures | {"speed_ratio": seconds["peer"] / seconds["onyx"]}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--seed", type=int, default=1, help="of the first source; then one more each"
    )
    parser.add_argument("--source", type=Path, help="plant in this folder's Python files instead")
    options = parser.parse_args()
    count, rounds = (200, 1) if options.quick else (1000, 2)
    figures: dict[str, object] = {}
    paths = sysconfig.get_paths()
    usual = {"stdlib": Path(paths["stdlib"]), "packages": Path(paths["purelib"])}
    sources = {"source": options.source} if options.source else usual
    for seed, (name, path) in enumerate(sources.items(), options.seed):
        planted = samples(path, count, Random(seed))
        figures |= {f"{name}_{key}": value for key, value in compare(planted, rounds).items()}
    report(figures, options.json)


if __name__ == "__main__":
    main()
