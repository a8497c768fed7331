"""`search`: the lines that match, or for a question in words, what the project's index finds."""

import math
import re
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from unicodedata import normalize

from attrs import define, evolve, field, frozen

from onyx_agent._tools.arguments import Parameter, flag_argument, schema, text_argument
from onyx_agent._tools.pending import pending_view
from onyx_agent._tools.read import count_within, part_of, shortened, space_for
from onyx_chat import without_key_rows
from onyx_kernel import (
    Cancelled,
    Effect,
    Excerpt,
    Onyx,
    OnyxError,
    Retriever,
    TextIndex,
    Tool,
    ToolCall,
    ToolOutput,
    Turn,
    folded,
    glob_matcher,
)

MOST_LINES = 40
_MOST_COUNTED = 1000
_MOST_FILES_NAMED = 15
_MOST_PASSAGES = 4
_MOST_PASSAGE_LINES = 30
_MOST_WORDS = 8
_LONGEST_QUERY = 1000
_LONGEST_LINE = 200
_MOST_SECONDS = 20
_MOST_SECONDS_A_FILE = 1
_MOST_REPEATS = 20_000
_QUOTED = re.compile(r"""(["'`])(.+)\1""")
_CODE = re.compile(
    r"[(){}\[\]=<>;\\|]|^(async|class|const|def|enum|fn|from|func|function|import|interface|let"
    r"|new|struct|type|var) \S+$| import "
)
_NOT_LITERAL = re.compile(
    r"""\\[AbBdDnrsStwWZ] | \\\w+ | \\.   # an escape
      | .? (?: [(\[{].*[)\]}] | [?*] )    # groups, classes, counts, and what they may make optional
      | [^\w -]""",
    re.DOTALL | re.VERBOSE,
)
_NAME = re.compile(r"\b\w+_\w+|\b\w*[a-z][A-Z]\w*")

Finder = Callable[[str], Iterator[tuple[int, int]]]
"""Gives the number of each line of a text that matches, and the column."""


@frozen
class _Hit:
    shown: str
    excerpt: Excerpt


@define
class _Hits:
    first: list[_Hit] = field(factory=list)
    counts: Counter[str] = field(factory=Counter)
    is_unfinished: bool = False


def search_tool(onyx: Onyx) -> Tool:
    parameters = schema(
        Parameter("query", "Exact text, or a question in words."),
        Parameter("regex", "True if query is a regular expression.", "boolean", required=False),
        Parameter("glob", "Only these files, such as src/**/*.py.", required=False),
    )
    about = "Find text or code in the project."
    return Tool("search", about, partial(_search, onyx), effect=Effect.READ, parameters=parameters)


def _search(onyx: Onyx, call: ToolCall, turn: Turn) -> ToolOutput:
    (query, is_regex), glob = _query(call), text_argument(call, "glob", "").strip()
    if len(query) > _LONGEST_QUERY or not (query.strip() or glob):
        raise OnyxError(f"The query must have from 1 to {_LONGEST_QUERY:,} characters.")
    turn = evolve(turn, workspace=pending_view(onyx, turn))
    # Commas outside braces part several globs.
    is_wanted = glob_matcher(re.split(r",(?![^{]*\})", glob)) if glob not in ("", ".") else None
    scan = partial(_scan, onyx, turn, is_wanted)
    if is_regex and query:
        return _report(onyx, turn, scan(_regex_finder(query), literals(query)))
    quoted = _QUOTED.fullmatch(query := query.strip())
    phrase = folded((quoted[2] if quoted else query).split("\n")[0]).strip()
    hits = scan(partial(_find_words, [phrase] if phrase else []), [phrase], in_names=phrase)
    if quoted or " " not in phrase or _CODE.search(query):
        return _report(onyx, turn, hits)
    passages = [
        p for p in _passages(onyx, turn, query) if not is_wanted or is_wanted(p.excerpt.path)
    ]
    if not (hits.first or passages):
        words = phrase.split()[:_MOST_WORDS]
        hits = scan(partial(_find_words, words), words)
    return _report(onyx, turn, hits, passages)


def _query(call: ToolCall) -> tuple[str, bool]:
    try:
        is_regex = flag_argument(call, "regex")
    except OnyxError:  # Models also put the expression itself there.
        return text_argument(call, "regex"), True
    return text_argument(call, "query", "" if call.arguments.get("glob") else None), is_regex


def _find_words(words: list[str], text: str) -> Iterator[tuple[int, int]]:
    """`words` are `folded`."""
    if words and words[0] in (lower := folded(text)):
        lines = zip(lower.split("\n"), text.split("\n"), strict=True)
        for number, (line, written) in enumerate(lines, 1):
            if all(word in line for word in words):
                yield number, _column(written, line.find(words[0]))


def _column(line: str, in_folded: int) -> int:
    """Folding changes lengths, and of a long line only the part around the match is shown."""
    if line.isascii() or len(line) <= _LONGEST_LINE:
        return in_folded
    return bisect_left(range(len(line)), in_folded, key=lambda end: len(folded(line[:end])))


def _regex_finder(query: str) -> Finder:
    import regex  # type: ignore[import-untyped]  # Unlike `re`, it takes a time limit.

    # It unrolls counted repeats as it compiles, and no time limit covers that.
    if math.prod(int(n) or 1 for n in re.findall(r"\{\s*(\d+)", query)) > _MOST_REPEATS:
        raise OnyxError("The counts in that regular expression are too large. Use + or *.")
    try:
        pattern = regex.compile(query, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise OnyxError(
            f"That is not a valid regular expression: {error}. For exact text, leave regex out."
        ) from None

    def find(text: str) -> Iterator[tuple[int, int]]:
        deadline, number, position = time.monotonic() + _MOST_SECONDS_A_FILE, 1, 0
        while position < len(text):
            try:
                left = max(deadline - time.monotonic(), 0.01)
                match = pattern.search(text, position, timeout=left, concurrent=True)
            except (TimeoutError, MemoryError):
                raise OnyxError("That regular expression is too slow. Make it simpler.") from None
            if not match or (match.start() == len(text) and text.endswith("\n")):
                return
            number += text.count("\n", position, match.start())
            yield number, match.start() - text.rfind("\n", 0, match.start()) - 1
            number, position = number + 1, text.find("\n", match.start()) + 1 or len(text)

    return find


def literals(expression: str) -> list[str]:
    """Texts that every match of the expression holds. In doubt, fewer."""
    if "|" in expression or "(?" in expression:
        return []
    return [text for text in _NOT_LITERAL.split(expression) if text and text.isascii()]


def _scan(
    onyx: Onyx,
    turn: Turn,
    is_wanted: Callable[[str], bool] | None,
    find: Finder,
    needed: Sequence[str],
    in_names: str | None = None,
) -> _Hits:
    hits, deadline = _Hits(), time.monotonic() + _MOST_SECONDS
    counted = 0
    for path, text in _texts(onyx, turn, is_wanted, needed):
        turn.cancellation.check()
        hits.is_unfinished = time.monotonic() > deadline or counted >= _MOST_COUNTED
        if hits.is_unfinished:
            break
        if in_names is not None and in_names in folded(path):
            hits.first += [_Hit(path, Excerpt(path))] * (counted < MOST_LINES)
            hits.counts[path] += 1
            counted += 1
        if not text:
            continue
        safe, lines, seen = without_key_rows(text).replace("\r\n", "\n"), list[str](), None
        for number, column in find(safe):
            if counted < MOST_LINES:
                lines, seen = lines or safe.split("\n"), seen or Excerpt.of(path, text)
                shown = f"{path}:{number}: {_around(lines[number - 1], column).strip()}"
                is_whole = len(lines[number - 1]) <= _LONGEST_LINE
                hits.first.append(
                    _Hit(shown, part_of(seen, (number, number) if is_whole else None))
                )
            hits.counts[path] += 1
            if (counted := counted + 1) >= _MOST_COUNTED:
                hits.is_unfinished = True
                break
    return hits


def _texts(
    onyx: Onyx, turn: Turn, is_wanted: Callable[[str], bool] | None, needed: Sequence[str]
) -> Iterator[tuple[str, str]]:
    def ruled_out() -> Mapping[str, str]:
        return index.without(needed) if (index := onyx.find(TextIndex)) else {}

    is_empty = True
    for found in turn.workspace.texts(is_wanted, ruled_out):
        is_empty = False
        yield found
    if is_wanted and is_empty:
        raise OnyxError("No matches: no file fits that glob.")


def _passages(onyx: Onyx, turn: Turn, query: str) -> Iterator[_Hit]:
    """An index always has a nearest passage, so one must hold the names that were asked for."""
    if not (retriever := onyx.find(Retriever)):
        return
    try:
        passages = retriever.search(query, turn, limit=_MOST_PASSAGES)
    except Cancelled:
        raise
    except OnyxError as error:
        turn.host.notify(f"The index could not be searched. {error}")
        return
    names = _NAME.findall(normalize("NFKC", query))
    for passage in (p for p in passages if all(folded(n) in folded(p.text) for n in names)):
        with suppress(OnyxError):
            text, first = turn.workspace.read(passage.path), passage.start_line
            last = min(passage.end_line, first + _MOST_PASSAGE_LINES - 1)
            lines = without_key_rows(text).replace("\r\n", "\n").split("\n")[first - 1 : last]
            shown = [f"\n{passage.path}:{first}-{last}", *(_around(line, 0) for line in lines)]
            is_whole = all(len(line) <= _LONGEST_LINE for line in lines)
            excerpt = part_of(Excerpt.of(passage.path, text), (first, last) if is_whole else None)
            yield _Hit("\n".join(shown), excerpt)


def _report(onyx: Onyx, turn: Turn, hits: _Hits, passages: list[_Hit] | None = None) -> ToolOutput:
    found = [*hits.first, *(passages or ())]
    longest_note = _rest(hits, hits.counts)
    lines = [longest_note, *(hit.shown for hit in found)]
    shown = found[: max(count_within(lines, space_for(onyx, turn, lines)) - 1, 1)]
    left = hits.counts - Counter(hit.excerpt.path for hit in shown[: len(hits.first)])
    lead = "" if hits.first else "No line has that text. By meaning:" if shown else "No matches."
    text = "\n".join(filter(None, [lead, *(hit.shown for hit in shown), _rest(hits, left)]))
    named = (Excerpt(path) for path, _ in left.most_common(_MOST_FILES_NAMED))
    return ToolOutput(text, (*(hit.excerpt for hit in shown), *named))


def _rest(hits: _Hits, left: Counter[str]) -> str:
    """Says where the other matches are, so that a rename misses no file."""
    stopped = " The search stopped before the last file." * hits.is_unfinished
    if not left:
        return f"[{stopped.strip()}]" if stopped else ""
    named = ", ".join(f"{path} ({count})" for path, count in left.most_common(_MOST_FILES_NAMED))
    others = f" and {more:,} more files" if (more := len(left) - _MOST_FILES_NAMED) > 0 else ""
    total = hits.counts.total()
    return (
        f"[Only the first {total - left.total()} of {total:,} matches are shown."
        f" The rest are in {named}{others}.{stopped} Narrow it with glob.]"
    )


def _around(line: str, column: int) -> str:
    start = max(column - _LONGEST_LINE // 4, 0) if len(line) > _LONGEST_LINE else 0
    part = shortened(line[start : start + _LONGEST_LINE + 1], _LONGEST_LINE)
    return re.sub(r"\A[\w+/=.-]*", "…", part) if start else part
