"""A seeded script of someone typing parts of real source files again."""

import random
import re
import string
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen
from tree_sitter import Node

from onyx_fim._languages import Language, language_of
from onyx_kernel.syntax import parse

_BLOCKS = {"block", "statement_block", "statement_list"}
_PAUSE_CHANCE = 0.45
_SLIP_CHANCE = 1 / 100
_KEYS = range(60, 110)
_FILE_LINES = range(60, 3000)
_LONGEST_LINE = 200
_MOST_QUOTED = 0.2
"""The share of a run that may be strings and comments."""
_BETWEEN_WORDS = re.compile(r"\w\W|\s\S|[(\[.]\w")


@frozen
class Key:
    """`typed` is all that stands in the gap after this key."""

    typed: str
    upcoming: str | None = None
    """In a pause, the rest of the line as it will be typed."""


@frozen
class Place:
    """A file with a gap between `before` and `after`, and the keys that fill it."""

    name: str
    before: str
    after: str
    keys: tuple[Key, ...]


def places(source: Path, suffix: str, seed: int) -> Iterator[Place]:
    """A few whole statements from each file. An odd and an even seed share no file."""
    chance = random.Random(seed)
    files = [
        path
        for path in sorted(source.rglob(f"*{suffix}"))
        if path.is_file() and zlib.crc32(path.name.encode()) % 2 == seed % 2
    ]
    chance.shuffle(files)
    for file in files:
        text = file.read_text(errors="replace")
        lines = text.split("\n")
        if not text.isascii() or len(lines) not in _FILE_LINES:
            continue
        tree = parse(file, text) if max(map(len, lines)) < _LONGEST_LINE else None
        code = language_of(file.name).masked(text)
        if tree and (spans := list(_spans(tree.root_node, code))):
            start, end = chance.choice(spans)
            keys = tuple(_keys(text[start:end], language_of(file.name), chance))
            yield Place(file.name, text[:start], text[end:], keys)
    sys.exit(f"{source} has too few {suffix} files with functions in them.")


def _spans(node: Node, text: str) -> Iterator[tuple[int, int]]:
    """From each statement, the shortest run that is of a length to type. `text` is masked."""
    statements = node.named_children if node.type in _BLOCKS else []
    for index, first in enumerate(statements):
        for last in statements[index:]:
            code = text[first.start_byte : last.end_byte]
            if (keys := sum(len(line.strip()) + 1 for line in code.split("\n"))) >= _KEYS.start:
                if keys in _KEYS and code.count("\0") < keys * _MOST_QUOTED:
                    yield first.start_byte, last.end_byte
                break
    for child in node.named_children:
        yield from _spans(child, text)


def _keys(code: str, language: Language, chance: random.Random) -> Iterator[Key]:
    """No pause is inside a string, where Onyx says at once that it has nothing."""
    cursor = 0
    while cursor < len(code):
        cursor += 1
        if code[cursor - 1] == "\n":  # The editor indents.
            cursor = len(code) - len(code[cursor:].lstrip(" \t"))
        elif chance.random() < _SLIP_CHANCE:
            yield Key(code[: cursor - 1] + chance.choice(string.ascii_lowercase))
            yield Key(code[: cursor - 1])
        upcoming = code[cursor:].partition("\n")[0].rstrip()
        is_between = upcoming and _BETWEEN_WORDS.match(code, cursor - 1)
        is_code = not language.is_in_literal(code, cursor)
        pauses = is_between and is_code and chance.random() < _PAUSE_CHANCE
        yield Key(code[:cursor], upcoming if pauses else None)
