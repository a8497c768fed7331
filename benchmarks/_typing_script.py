"""A seeded script of someone typing parts of real source files again."""

import ast
import random
import string
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from attrs import frozen

from onyx_kernel import Buffer

KEY_SECONDS = 0.12
LOOK_SECONDS = 1.0
JUMP_SECONDS = 2.0

_PAUSE_CHANCE = 1 / 20
_LINE_PAUSE_CHANCE = 0.4
_SLIP_CHANCE = 1 / 70
_SAME_FILE_CHANCE = 0.3
_TYPED_CHARACTERS = range(180, 420)
_FILE_LINES = range(60, 3000)


@frozen
class Step:
    """What the user does, and the seconds until the next step. In a pause, once it is answered."""

    kind: Literal["opened", "moved", "edited", "pause"]
    buffer: Buffer
    idle: float
    upcoming: str = ""
    """In a pause, all that will be typed next."""


def sessions(source: Path, seed: int) -> Iterator[list[Step]]:
    """Each is a jump to a function, and the typing of some of its statements."""
    chance = random.Random(seed)
    files = sorted(path for path in source.rglob("*.py") if "onyx" not in path.name)
    chance.shuffle(files)
    for file in files:
        text = file.read_text(errors="replace")
        spans = _spans(text) if text.count("\n") in _FILE_LINES else []
        chance.shuffle(spans)
        name = file.relative_to(source).as_posix()
        for visit, (start, end) in enumerate(spans):
            yield list(_retyped(name, text, start, end, chance, is_open=visit > 0))
            if chance.random() > _SAME_FILE_CHANCE:
                break
    sys.exit(f"{source} has too few Python files with functions in them.")


def _spans(text: str) -> list[tuple[int, int]]:
    """For each function, the first run of its statements that is of a length to type."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    starts = [0, *(index + 1 for index, character in enumerate(text + "\n") if character == "\n")]
    spans = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            body = node.body[1:] if ast.get_docstring(node) else node.body
            runs = (
                (starts[first.lineno - 1] + first.col_offset, starts[last.end_lineno or 0] - 1)
                for index, first in enumerate(body)
                for last in body[index:]
            )
            spans += [(a, b) for a, b in runs if _keys(text[a:b]) in _TYPED_CHARACTERS][:1]
    return spans


def _keys(code: str) -> int:
    return sum(len(line.strip()) + 1 for line in code.split("\n"))


def _retyped(
    name: str, text: str, start: int, end: int, chance: random.Random, *, is_open: bool
) -> Iterator[Step]:
    def typed_to(cursor: int, slip: str = "") -> Buffer:
        return Buffer(name, text[:cursor] + slip + text[end:], cursor + len(slip))

    def key(cursor: int, pause_chance: float, slip: str = "") -> Iterator[Step]:
        upcoming = text[cursor:end]
        pauses = chance.random() < pause_chance and bool(upcoming.partition("\n")[0].strip())
        yield Step("edited", typed_to(cursor, slip), 0 if pauses else KEY_SECONDS)
        if pauses:
            yield Step("pause", typed_to(cursor), LOOK_SECONDS, upcoming)

    yield Step("moved" if is_open else "opened", typed_to(start), JUMP_SECONDS)
    cursor = start
    while cursor < end:
        cursor += 1
        if text[cursor - 1] == "\n":  # The editor indents.
            cursor = end - len(text[cursor:end].lstrip(" \t"))
            yield from key(cursor, _LINE_PAUSE_CHANCE)
        elif chance.random() < _SLIP_CHANCE:
            slip = "".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 4)))
            for length in (*range(len(slip)), *range(len(slip), 0, -1)):
                yield from key(cursor, 0, slip[:length])
            yield from key(cursor, 0.5)
        else:
            yield from key(cursor, _PAUSE_CHANCE)
