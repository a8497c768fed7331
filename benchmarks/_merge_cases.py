"""Made-up merge cases: one statement of a real function is added, replaced or removed."""

import ast
import random
import textwrap
from importlib.resources import files
from itertools import islice
from pathlib import Path

PACKAGE = "click"
Case = dict[str, str]
_MARKERS = ("# ... existing code ...\n", "# ...\n", "# rest of the file unchanged\n")
_CONTEXT = 3


def made_up_cases(count: int) -> list[Case]:
    chance = random.Random(0)
    functions = []
    for path in sorted(Path(str(files(PACKAGE))).glob("*.py")):
        text = path.read_text(encoding="utf-8")
        functions += [
            (path.name, text, node)
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.FunctionDef)
            and len(node.body) > 2
            and text.count(f"def {node.name}(") == 1
        ]
    drawn = (_case(*chance.choice(functions), chance) for _ in range(10 * count))
    return list(islice(filter(None, drawn), count))


def _case(path: str, text: str, function: ast.FunctionDef, chance: random.Random) -> Case | None:
    old = text.splitlines(keepends=True)
    statement = chance.choice(function.body[1:-1])
    start, end = statement.lineno - 1, statement.end_lineno or 0
    added = [" " * statement.col_offset + "audit_trail.record(locals())\n"]
    new = chance.choice([added, added + old[start:end], []])
    if chance.random() < 0.5:
        first, last = function.lineno - 1, function.end_lineno
        marker = chance.choice(["", *_MARKERS])
    else:
        first, last = max(0, start - _CONTEXT), end + _CONTEXT
        marker = chance.choice(_MARKERS)
        if not (_is_anchor(old[first:start], old) and _is_anchor(old[end:last], old)):
            return None
    shown = "".join(old[first:start] + new + old[end:last])
    if chance.random() < 0.3:
        shown = textwrap.dedent(shown)
    newline = "\r\n" if chance.random() < 0.1 else "\n"
    return {
        "path": path,
        "original": text.replace("\n", newline),
        "snippet": marker + shown + marker,
        "expected": "".join(old[:start] + new + old[end:]).replace("\n", newline),
    }


def _is_anchor(context: list[str], file: list[str]) -> bool:
    """Whether the context is two lines or more, and occurs once."""
    run, whole = ("".join(f"{x.strip()}\n" for x in side if x.strip()) for side in (context, file))
    return run.count("\n") > 1 and whole.count(run) == 1
