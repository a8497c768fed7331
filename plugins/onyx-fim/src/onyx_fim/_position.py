"""`FILE:LINE:COL`, as compilers and editors write it."""

import re

import click

_POSITION = re.compile(r"(.+):([0-9]{1,12}):([0-9]{1,12}):?", re.DOTALL)


def parse_position(position: str) -> tuple[str, int, int]:
    if not (found := _POSITION.fullmatch(position)):
        raise click.UsageError(f"{position!r} is not FILE:LINE:COL, as in src/app.py:12:5.")
    line, column = int(found[2]), int(found[3])
    if not (line and column):
        raise click.UsageError("Lines and columns count from 1.")
    return found[1], line, column


def offset_of(text: str, line: int, column: int, name: str) -> int:
    """A column counts characters, a tab or an emoji as one. A byte-order mark is not counted."""
    lines = text.split("\n")
    if line > len(lines):
        hint = " A bare carriage return ends no line." if re.search(r"\r(?!\n)", text) else ""
        raise click.UsageError(f"{name} has no line {line}: the last is {len(lines)}.{hint}")
    start = sum(map(len, lines[: line - 1])) + line - 1
    content = lines[line - 1].removesuffix("\r")
    if line == 1 and content.startswith("\ufeff"):
        start, content = 1, content[1:]
    if column > len(content) + 1:
        raise click.UsageError(
            f"Line {line} of {name} has no column {column}: its end is column {len(content) + 1}."
        )
    return start + column - 1
