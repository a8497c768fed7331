"""What the model is shown of other files: open files' outlines, and a passage from the index."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePath

from onyx_fim._templates import Excerpt
from onyx_kernel import Buffer, Onyx, OnyxError, Retriever, Turn
from onyx_kernel.syntax import definitions

_MOST_FILES = 3
_MOST_IMPORTS = 4
_NEARBY = 1500
_QUERY = 400
_LONGEST_OUTLINED = 300_000
_IMPORT = re.compile(
    r"^\ufeff?((?:import|from \S+ import|use|using|#include|require)\b[^\r\n]{1,100})\r?$", re.M
)
_WORD = re.compile(r"[^\W\d]\w{2,}")


def outlines(buffer: Buffer, others: Iterable[Buffer], budget: int) -> list[Excerpt]:
    """`others` come newest first. Those of the buffer's own language are preferred."""
    suffix = PurePath(buffer.path).suffix
    ranked = sorted(others, key=lambda other: PurePath(other.path).suffix != suffix)
    nearby = buffer.text[max(0, buffer.cursor - _NEARBY) : buffer.cursor + _NEARBY]
    wanted = set(_WORD.findall(buffer.text[:_NEARBY] + " " + nearby))
    listed = ((other.path, _outline(other, wanted)) for other in ranked[: 2 * _MOST_FILES])
    found = list(islice(((path, lines) for path, lines in listed if lines), _MOST_FILES))
    excerpts = (Excerpt(path, _within(lines, budget // len(found))) for path, lines in found)
    return [excerpt for excerpt in excerpts if excerpt.text]


def retrieved(onyx: Onyx, buffer: Buffer, turn: Turn, budget: int) -> list[Excerpt]:
    """The passage of another file that is most like the code before the cursor."""
    query = " ".join(_WORD.findall(buffer.text[max(0, buffer.cursor - _QUERY) : buffer.cursor]))
    with suppress(OnyxError):  # A completion is still of use without it.
        if query and (retriever := onyx.find(Retriever)):
            own = turn.workspace.locate(buffer.path)
            for passage in retriever.search(query, turn, limit=4, wait=False):
                text = _within(enumerate(_redacted(onyx, passage.text, turn)), budget)
                if passage.path != own and text:
                    return [Excerpt(passage.path, text)]
    return []


def _redacted(onyx: Onyx, text: str, turn: Turn) -> list[str]:
    """Before it is cut or made a comment, either of which might disguise a secret."""
    return onyx.redact([text], turn)[0].lstrip("\ufeff").splitlines()


def _outline(other: Buffer, wanted: set[str]) -> list[tuple[int, str]]:
    """Lines with their places, the most useful first: what is named near the cursor."""
    text = other.text[:_LONGEST_OUTLINED]
    found = definitions(other.path, text)
    found.sort(key=lambda d: (d.name not in wanted, d.name.startswith("_"), len(d.enclosing)))
    signatures = [(d.start_line, "    " * len(d.enclosing) + d.signature) for d in found]
    imports = [(0, line[1]) for line in islice(_IMPORT.finditer(text), _MOST_IMPORTS)]
    named = sum(definition.name in wanted for definition in found)
    return [*signatures[:named], *imports, *signatures[named:]]


def _within(lines: Iterable[tuple[int, str]], budget: int) -> str:
    def affordable() -> Iterator[tuple[int, str]]:
        spent = 0
        for place, line in lines:
            if (spent := spent + len(line) + 1) > budget:
                return
            yield place, line

    return "\n".join(line for _, line in sorted(affordable(), key=lambda pair: pair[0])).strip("\n")
