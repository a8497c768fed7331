"""A project's definitions: those that the rest of it uses most, and those of a given name."""

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile

from attrs import frozen

from onyx_kernel import Onyx, OnyxError, TextIndex, Turn, syntax

_NOT_MAIN = re.compile(
    r"(^|/)(\.[^/]*|node_modules|vendor|third_party|site-packages|dist|build|tests?|__tests__)/"
    r"|(^|/)(test_|conftest\.)|[._](test|spec|min)\.",
    re.IGNORECASE,
)
# A name where code uses it, and not where it is an everyday word in a comment.
_USE = re.compile(r"\b[^\W\d]\w*+(?=[(<.:])|\b[A-Z]\w*+|\b[a-z]++[A-Z_]\w*+")
_KEYWORD = r"\b(?:class|const|def|enum|fn|func|function|interface|struct|trait|type)"
_LARGEST_SOURCE = 200_000
_MOST_SECONDS = 1.5
_READING_SHARE = 0.8  # Of a search's time. The rest is for the files that it has put off.
_MOST_SYMBOLS = 120
_WORD_WEIGHT = 0.1  # A name such as `key` is mostly some other thing's.
_MEMBER_WEIGHT = 0.5


@frozen
class Symbol:
    path: str
    line: int
    name: str
    signature: str


def source_files(files: list[str]) -> list[str]:
    return [path for path in files if syntax.is_supported(path) and not _NOT_MAIN.search(path)]


def main_symbols(turn: Turn, sources: list[str]) -> list[Symbol]:
    """Best first, from as many of `sources` as can be read in a moment."""
    defined: dict[str, list[syntax.Definition]] = {}
    used: dict[str, set[str]] = {}
    deadline = time.monotonic() + _MOST_SECONDS
    for path in sources:
        turn.cancellation.check()
        with suppress(OnyxError):
            if len(text := turn.workspace.read(path)) <= _LARGEST_SOURCE:
                defined[path], used[path] = syntax.definitions(path, text), set(_USE.findall(text))
        if time.monotonic() > deadline:
            break
    return ranked(defined, used)[:_MOST_SYMBOLS]


def definitions_of(
    onyx: Onyx, turn: Turn, names: Sequence[str], seconds: float
) -> tuple[dict[str, list[tuple[str, str, syntax.Definition]]], bool]:
    """For each name, such as `Cart.total`, the paths and texts that define it. Tests come last.

    Also whether there was time to read every file.
    """
    deadline = time.monotonic() + _READING_SHARE * seconds
    steps = {name: tuple(re.split(r"\.|::|#", name)) for name in names}
    found: dict[str, list[tuple[str, str, syntax.Definition]]] = {}
    words = [last for *_, last in steps.values()]

    def ruled_out() -> Mapping[str, str]:
        if not (index := onyx.find(TextIndex)):
            return {}
        first, *others = (index.without([word]).items() for word in words)
        return dict(set(first).intersection(*others))

    for path, text, item in _definitions(turn, words, seconds, ruled_out):
        for name, wanted in steps.items():
            if (*item.enclosing, item.name)[-len(wanted) :] == wanted:
                found.setdefault(name, []).append((path, text, item))
    for places in found.values():
        places.sort(key=lambda place: bool(_NOT_MAIN.search(place[0])))
    return found, time.monotonic() < deadline


def names_from(turn: Turn, start: str, seconds: float) -> list[str]:
    found = _definitions(turn, [start.partition(".")[0]], seconds)
    names = (".".join([*item.enclosing[-1:] * ("." in start), item.name]) for _, _, item in found)
    return sorted({name for name in names if name.startswith(start)})


def _definitions(
    turn: Turn,
    words: Sequence[str],
    seconds: float,
    ruled_out: Callable[[], Mapping[str, str]] = dict,
) -> Iterator[tuple[str, str, syntax.Definition]]:
    """Those of the files that hold one of `words`. Time is short, so the likeliest go first."""
    started = time.monotonic()
    declared = re.compile(rf"{_KEYWORD} +(?:{'|'.join(map(re.escape, words))})")

    def candidates() -> Iterator[tuple[str, str]]:
        later = []
        texts = turn.workspace.texts(syntax.is_supported, ruled_out)
        for path, text in takewhile(partial(in_time, _READING_SHARE), texts):
            if any(word in text for word in words):
                if declared.search(text):
                    yield path, text
                else:
                    later.append((path, text))
        yield from takewhile(partial(in_time, 1), later)

    def in_time(share: float, _: object) -> bool:
        turn.cancellation.check()
        return time.monotonic() < started + share * seconds

    for path, text in candidates():
        yield from ((path, text, item) for item in syntax.definitions(path, text))


def ranked(defined: dict[str, list[syntax.Definition]], used: dict[str, set[str]]) -> list[Symbol]:
    """By how many other files use a name, shared among all the files that define it."""
    users = Counter(name for names in used.values() for name in names)
    definers = Counter(name for items in defined.values() for name in {d.name for d in items})
    scored: list[tuple[float, Symbol]] = []
    for path, items in defined.items():
        merit: dict[tuple[str, ...], float] = {}
        for item in items:
            key = (*item.enclosing, item.name)
            if key in merit or item.name.startswith("_"):
                continue
            others = users[item.name] - (item.name in used[path])
            is_word = item.name.isalpha() and item.name.islower()
            merit[key] = (
                math.sqrt(1 + others * (_WORD_WEIGHT if is_word else 1)) / definers[item.name]
            )
            if item.enclosing:  # Never above its class, under which it is shown.
                merit[key] = _MEMBER_WEIGHT * min(merit[key], merit.get(item.enclosing, 0))
            signature = "  " * len(item.enclosing) + item.signature
            scored.append((merit[key], Symbol(path, item.start_line, item.name, signature)))
    return [symbol for score, symbol in sorted(scored, key=lambda pair: -pair[0]) if score]
