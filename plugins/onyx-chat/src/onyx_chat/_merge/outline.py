"""Finds functions and classes by their first line and their indentation, in any language."""

import re
from collections.abc import Sequence

from attrs import frozen

from onyx_chat._merge.lines import Line

_LONGEST_HEADER = 300
_MAX_DECORATOR_LINES = 50
_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|abstract"
    r"|final|async|override|unsafe|local|data|sealed|open|suspend) )*"
)
_CLASS = re.compile(
    _MODIFIERS + r"(?:class|struct|interface|enum|trait|impl|module|namespace) (\w+)(?![\w.]| ?=)"
)
_FUNCTION = re.compile(
    _MODIFIERS + r"(?:(?:def|fn|fun|func|function\*?|sub) (?:\([^()]*\) )?([\w.$]+)(?: ?[(<\[{]|$)"
    r"|(?:const|let|var) ([\w$]+)(?:: [^=]+)? = (?:async )?(?:function\b|\(.*=>|\w+ =>))"
)
# Methods and C-like functions have no keyword: `int main(void) {`.
_SIGNATURE = re.compile(r"(?:[\w<>\[\],*&:?]+ )*[*&#]?([\w$:~]+)(?:<[^()]*>)? ?\([^()]*\)[^()=;]*")
_STATEMENT = re.compile(
    r"(if|else|elif|for|foreach|while|switch|catch|with|return|match|using|new|await|try|do"
    r"|(async )?function)\b"
)
_COMMENT = ("#", "//", "/*", "*")
_CONTINUES = re.compile(r"[)\]}{]|end\b|where\b")
_CLOSER = re.compile(r"[)\]};, ]*\}[)\]};, ]*|end")


@frozen
class Definition:
    """Positions among solid lines: comments, then decorators, then the header, up to `end`."""

    name: str
    is_class: bool
    start: int
    decorators: int
    header: int
    end: int


def definitions(lines: Sequence[Line]) -> list[Definition]:
    """Every definition, in order, leaving out those inside a function."""
    ends = _ends(lines)
    found: list[Definition] = []
    free = 0
    for at, line in enumerate(lines):
        if at < free or len(line.key) > _LONGEST_HEADER:
            continue
        is_class = _CLASS.match(line.key)
        if header := is_class or _FUNCTION.match(line.key) or _signature(lines, at):
            decorators = _first_decorator(lines, at, ends)
            start = decorators
            while start > free and _is_comment_above(lines[start - 1], lines[start]):
                start -= 1
            name = header[header.lastindex or 0]
            found.append(Definition(name, bool(is_class), start, decorators, at, ends[at]))
            free = at + 1 if is_class else ends[at]
    return found


def is_closer(line: Line) -> bool:
    return len(line.key) < 10 and bool(_CLOSER.fullmatch(line.key))


def _signature(lines: Sequence[Line], at: int) -> re.Match[str] | None:
    key = lines[at].key
    opens = key.endswith("{") or (at + 1 < len(lines) and lines[at + 1].key == "{")
    return _SIGNATURE.fullmatch(key) if opens and not _STATEMENT.match(key) else None


def _ends(lines: Sequence[Line]) -> list[int]:
    """For each line, where the lines that belong to it stop."""
    ends = [len(lines)] * len(lines)
    unfinished: list[int] = []
    in_string = False
    for at, line in enumerate(lines):
        if not in_string and not _is_stray_comment(lines, at):
            depth = line.depth + bool(_CONTINUES.match(line.key))
            while unfinished and lines[unfinished[-1]].depth >= depth:
                ends[unfinished.pop()] = at
        unfinished.append(at) if not in_string else ends.__setitem__(at, at + 1)
        in_string ^= line.key.count('"""') % 2 == 1 and _has_string_end(lines, at, in_string)
    return ends


def _has_string_end(lines: Sequence[Line], at: int, in_string: bool) -> bool:
    # A snippet may begin inside a docstring, whose closing quotes then open nothing.
    return (
        in_string
        or not lines[at].key.endswith('"""')
        or lines[at - 1].key.endswith((":", "("))
        or lines[at].key.rstrip('"rfb').endswith((" ", "("))
    )


def _is_stray_comment(lines: Sequence[Line], at: int) -> bool:
    """A comment or a preprocessor line at the margin, in the middle of a body."""
    line = lines[at]
    if line.depth or not line.key.startswith(("#", "//")):
        return False
    code = (x for x in lines[at : at + 20] if x.depth or not x.key.startswith(("#", "//")))
    return next(code, line).depth > 0


def _first_decorator(lines: Sequence[Line], header: int, ends: Sequence[int]) -> int:
    first = header
    for at in reversed(range(max(0, header - _MAX_DECORATOR_LINES), header)):
        if lines[at].depth > lines[header].depth or lines[at].key.startswith(")"):
            continue
        if not lines[at].key.startswith(("@", "#[")) or ends[at] != first:
            break
        first = at
    return first


def _is_comment_above(line: Line, below: Line) -> bool:
    touches = line.number + 1 == below.number and abs(line.depth - below.depth) <= 1
    return touches and line.key.startswith(_COMMENT)
