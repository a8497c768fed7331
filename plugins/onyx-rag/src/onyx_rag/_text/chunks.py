"""Cuts a file into chunks, between definitions where it has any."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from hashlib import sha256
from itertools import accumulate

from attrs import frozen

from onyx_kernel import syntax

MOST_CHARACTERS = 2000
_FEWEST_CHARACTERS = 600
_MOST_LINES = 60


@frozen
class Chunk:
    """Lines count from 1, and include the last. A line that is too long spans several chunks."""

    start_line: int
    end_line: int
    text: str
    symbol: str
    """The innermost definition that holds all of it, or else the one that fills most of it."""
    defines: tuple[str, ...]
    """The names of the definitions that begin in it."""

    @property
    def key(self) -> int:
        """Names its vector. The path and the lines have no part in it, so it outlives a move."""
        return fingerprint(f"{self.symbol}\n{self.text}")


def fingerprint(text: str) -> int:
    """63 bits, which SQLite and hnswlib can both hold."""
    return int.from_bytes(sha256(text.encode(errors="surrogatepass")).digest()[:8]) >> 1


def keys_of(path: str, text: str) -> bytes:
    return array("Q", (chunk.key for chunk in chunks_of(path, text))).tobytes()


def is_notebook(path: str) -> bool:
    """The workspace reads one as its cells, without their outputs."""
    return path.lower().endswith(".ipynb")


def chunks_of(path: str, text: str) -> list[Chunk]:
    """`text` is `plain`. Every line that is not blank is in a chunk."""
    lines = text.split("\n")
    is_minified = len(text) > len(lines) * MOST_CHARACTERS
    as_code = f"{path}.py" if is_notebook(path) else path
    defined = [] if is_minified else syntax.definitions(as_code, text)
    around: list[tuple[syntax.Definition, ...]] = [()] * len(lines)
    for item in defined:
        for row in range(item.start_line - 1, min(item.end_line, len(lines))):
            around[row] = (*around[row][: len(item.enclosing)], item)
    found = []
    for start, stop in _spans(lines, around):
        inside = dict.fromkeys(item for row in range(start, stop) for item in around[row])
        defines = tuple(item.name for item in inside if item.start_line > start)
        symbol, whole = _symbol(list(inside), start, stop), "\n".join(lines[start:stop])
        for at in range(0, len(whole), MOST_CHARACTERS):
            found.append(Chunk(start + 1, stop, whole[at : at + MOST_CHARACTERS], symbol, defines))
    return found


def _spans(
    lines: list[str], around: list[tuple[syntax.Definition, ...]]
) -> Iterator[tuple[int, int]]:
    """Rows, from the first of a chunk to the one after its last."""
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]

    def harm(row: int) -> tuple[int, bool, int, int]:
        """Of a cut above `row`: definitions split, a paragraph split, depth, room left unused."""
        line = lines[row]
        split = sum(item.start_line <= row for item in around[row])
        depth = len(line) - len(line.lstrip()) if line.strip() else MOST_CHARACTERS
        return split, bool(lines[row - 1].strip()), depth, -row

    start = 0
    while start < len(lines):
        if not lines[start].strip():
            start += 1
            continue
        fitting = bisect_right(offsets, offsets[start] + MOST_CHARACTERS) - 1
        stop = max(min(fitting, start + _MOST_LINES), start + 1)
        if stop < len(lines):
            least = bisect_right(offsets, offsets[start] + _FEWEST_CHARACTERS)
            stop = min(range(min(least, (start + stop + 1) // 2), stop + 1), key=harm)
        while not lines[stop - 1].strip():
            stop -= 1
        yield start, stop
        start = stop


def _symbol(inside: list[syntax.Definition], start: int, stop: int) -> str:
    def share(item: syntax.Definition) -> tuple[int, int]:
        return min(item.end_line, stop) - max(item.start_line - 1, start), len(item.enclosing)

    best = max(inside, key=share, default=None)
    return ".".join([*best.enclosing, best.name]) if best else ""
