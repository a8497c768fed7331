"""How often `merge_edit` is exact, wrong or refuses.

A case is a JSON line with `path`, `original`, `snippet` and `expected`.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path

from _harness import arguments, report
from _merge_cases import PACKAGE, Case, made_up_cases
from onyx_chat import MergeRefused, merge_edit


def outcome(case: Case) -> str:
    try:
        merged = merge_edit(case["original"], case["snippet"], case["path"])
    except MergeRefused:
        return "refused"
    return "exact" if merged == case["expected"] else "wrong"


def read_cases(path: Path) -> list[Case]:
    try:
        cases = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        fields = ("path", "original", "snippet", "expected")
        return [{field: case[field] for field in fields} for case in cases]
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"{path} is not a file of merge cases: {error!r}")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("path", nargs="?", type=Path, help="a file of cases")
    parser.add_argument("--cases", type=Path, help="the same, as an option")
    chosen = parser.parse_args()
    if path := chosen.cases or chosen.path:
        cases = read_cases(path) or sys.exit(f"{path} holds no cases.")
    else:
        print(f"No cases given: using a small set made up from {PACKAGE}.", file=sys.stderr)
        cases = made_up_cases(100 if chosen.quick else 300)
    started = time.perf_counter()
    counts = Counter(map(outcome, cases))
    seconds = time.perf_counter() - started
    outcomes = ("exact", "wrong", "refused")
    figures = {
        "source": path.name if path else f"made up from {PACKAGE}",
        "cases": len(cases),
        **{name: counts[name] / len(cases) for name in outcomes},
        **{f"{name}_count": counts[name] for name in outcomes},
        "ms_per_case": seconds * 1e3 / len(cases),
    }
    report(figures, chosen.json)


if __name__ == "__main__":
    main()
