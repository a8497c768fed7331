"""`search`: lines that hold the query, and then what the project's index finds for its meaning."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress

from attrs import define, evolve, field

from onyx_agent._permissions.judging import readable
from onyx_agent._tools.arguments import text_argument
from onyx_agent._tools.key_rows import without_key_rows
from onyx_agent._tools.pending import pending_view
from onyx_kernel import Cancelled, Onyx, OnyxError, Passage, Retriever, ToolCall, Turn

MOST_LINES = 40
_MOST_PASSAGES = 4
_MOST_PASSAGE_LINES = 30
_MOST_WORDS = 8
_LONGEST_QUERY = 1000
_LONGEST_LINE = 200
_MOST_SECONDS = 20
_QUOTED = re.compile(r"""(["'`])(.+)\1""")


@define
class _Hits:
    exact: list[str] = field(factory=list)
    loose: list[str] = field(factory=list)
    """Lines that hold every word of the query, in any order."""
    unfinished: bool = False


def search(onyx: Onyx, call: ToolCall, turn: Turn) -> str:
    query = text_argument(call, "query").strip()
    if not 0 < len(query) <= _LONGEST_QUERY:
        raise OnyxError(f"The query must have from 1 to {_LONGEST_QUERY:,} characters.")
    turn = evolve(turn, workspace=pending_view(onyx, turn))
    quoted = _QUOTED.fullmatch(query)
    hits = _scan(onyx, turn, (quoted[2] if quoted else query).split("\n")[0].strip().lower())
    is_exact = quoted or (hits.exact and " " not in query)
    passages = [] if is_exact else list(_passages(onyx, turn, query))
    lines = hits.exact or ([] if quoted or passages else hits.loose)
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"[Only the first {MOST_LINES} matches are shown. Be more exact.]"]
    if hits.unfinished:
        lines.append(f"[The search was stopped after {_MOST_SECONDS} s, before the last file.]")
    return "\n\n".join(filter(None, ["\n".join(lines), *passages])) or "No matches."


def _scan(onyx: Onyx, turn: Turn, phrase: str) -> _Hits:
    hits, deadline = _Hits(), time.monotonic() + _MOST_SECONDS
    words, may_read = phrase.split()[:_MOST_WORDS], readable(onyx, turn)
    for path, text in turn.workspace.texts() if words else ():
        turn.cancellation.check()
        hits.unfinished = time.monotonic() > deadline
        if hits.unfinished or len(hits.exact) > MOST_LINES:
            break
        if (phrase in path.lower() or words[0] in text.lower()) and may_read(path):
            hits.exact += [path] if phrase in path.lower() else []
            _add_lines(hits, path, without_key_rows(text), phrase, words)
    return hits


def _add_lines(hits: _Hits, path: str, text: str, phrase: str, words: list[str]) -> None:
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        lower = line.lower()
        if all(word in lower for word in words):
            found, sought = (hits.exact, phrase) if phrase in lower else (hits.loose, words[0])
            if len(found) <= MOST_LINES:
                found.append(f"{path}:{number}: {_shortened(line, lower.find(sought)).strip()}")


def _passages(onyx: Onyx, turn: Turn, query: str) -> Iterator[str]:
    if not (retriever := onyx.find(Retriever)):
        return
    try:
        passages = retriever.search(query, turn, limit=_MOST_PASSAGES)
    except Cancelled:
        raise
    except OnyxError as error:
        turn.host.notify(f"The index could not be searched. {error}")
        return
    may_read = readable(onyx, turn)
    for passage in (p for p in passages if may_read(p.path)):
        lines = _lines_of(passage, turn)[:_MOST_PASSAGE_LINES]
        heading = f"{passage.path}:{passage.start_line}-{passage.start_line + len(lines) - 1}"
        yield "\n".join([heading, *(_shortened(line, 0) for line in lines)])


def _lines_of(passage: Passage, turn: Turn) -> list[str]:
    text = ""
    with suppress(OnyxError):
        text = turn.workspace.read(passage.path)
    if (shown := without_key_rows(text)) == text:
        return passage.text.rstrip().split("\n")
    return shown.split("\n")[passage.start_line - 1 : passage.end_line]


def _shortened(line: str, around: int) -> str:
    """It is cut between words, since half a secret would get past the sanitizer."""
    start = max(around - _LONGEST_LINE // 4, 0) if len(line) > _LONGEST_LINE else 0
    part = line[start : start + _LONGEST_LINE]
    if start + _LONGEST_LINE < len(line):
        part = re.sub(r"[\w+/=.-]*\Z", "…", part, count=1)
    return re.sub(r"\A[\w+/=.-]*", "…", part) if start else part
