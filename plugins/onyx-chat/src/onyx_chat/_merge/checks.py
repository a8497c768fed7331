"""Second thoughts: refuses a merge that could lose code, or that breaks the file."""

import ast
import re
import warnings
from collections.abc import Sequence
from itertools import pairwise, takewhile

from onyx_chat._merge.anchors import Anchor, File
from onyx_chat._merge.blocks import Block
from onyx_chat._merge.diff import pairs
from onyx_chat._merge.imports import imports
from onyx_chat._merge.lines import Line, keys, solid, split
from onyx_chat._merge.outline import definitions, inside_strings, is_closer, is_comment
from onyx_chat._merge.refusal import MergeRefused, quoted

_MAX_SHRINK_BY_WEAK_ANCHORS = 5
_MAX_SHRINK_WITHOUT_MARKERS = 20
_MAX_REPLACED_BY_A_COMMENT = 2
_MAX_REMARKS = 20
_MOST_OF_A_BODY = 0.6
_PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc", ".org", ".csv")
# Stricter than `is_comment`, which takes `#include`, `#id` and `*p = 1` too.
_REMARK = re.compile(
    r'//|\{? ?/\*|\*/|<!--|(?:--|;+|%+|\*) |""".+"""$'
    r"|#(?![!\[]|(?:include|import|define|undef|pragma|(?:end)?region|(?:el|end)?if\w*|else)\b)"
    r"(?!\w.*[{,;]$)"
)
_EMPTIED_LINES = re.compile(r"(?m)^([ \t]*+)(.{1,200}\{) ?(/\*.{1,200}\*/) ?(\}[);,]*)(?=\r?$)")
_FILLERS = ("pass", "...", "{")
_STUB = re.compile(r"(?:raise|throw|panic|todo|unimplemented)\b(?! *=)|(?:pass|\.\.\.)$")


def check_losses(file: File, block: Block, span: range, head: Anchor, tail: Anchor) -> None:
    """Refuse where lines would go that the model may only have skipped."""
    firm = all(
        anchor.firm and not all(map(is_closer, file.lines[anchor.start : anchor.end]))
        for anchor in (head, tail)
    )
    had = [found for found in file.definitions if found.header in span]
    named = had + ([] if head.unique and tail.unique else file.assignments)
    has = {found.name for found in block.definitions + block.assignments}
    lost = [found.name for found in named if found.header in span and found.name not in has]
    only_deletes = head.size + tail.size >= len(block.lines)
    renames = len(had) <= len(block.definitions) and head.unique and tail.unique
    if lost and not renames and not (firm and (block.is_marked or only_deletes)):
        raise MergeRefused(f"it is unclear whether {lost[0]} stays or goes")
    if firm and block.is_marked:
        return
    replaced = [found for found in had + file.assignments if found.header in span]
    loose = set(span).difference(
        *(range(d.start, d.end) for d in replaced if d.end <= span.stop and not d.is_class)
    )
    shown = set(keys(block.lines))
    gone = [at for at in sorted(loose) if file.lines[at].key not in shown]
    limit = _MAX_SHRINK_WITHOUT_MARKERS if firm else _MAX_SHRINK_BY_WEAK_ANCHORS
    if min(len(gone), len(span) - len(block.lines)) > limit:
        first = quoted(file.lines[gone[0]].text)
        raise MergeRefused(f"it is unclear whether {len(gone)} lines from {first} on stay or go")


def check_stand_ins(file: File, block: Block, span: range) -> None:
    """Refuse a lone comment or `...` in place of real code: a marker in unforeseen words."""
    old, new = file.lines[span.start : span.stop], block.lines
    matched = [(-1, -1), *pairs(keys(old), keys(new)), (len(old), len(new))]
    had_dots = any("..." in line.key for line in old)
    for (x, y), (next_x, next_y) in pairwise(matched):
        dropped = sum(not is_comment(line) for line in old[x + 1 : next_x])
        added = new[y + 1 : next_y]
        dots = [line for line in added if line.key == "..." or line.key.endswith(": ...")]
        if dots and dropped >= len(added) and not had_dots:
            raise MergeRefused(f"{quoted(dots[0].text)} may stand for code that is left out")
        if len(added) == 1 and is_comment(added[0]) and dropped > _MAX_REPLACED_BY_A_COMMENT:
            raise MergeRefused(f"{quoted(added[0].text)} may stand for code that is left out")


def check_bodies(original: str, text: str, path: str, *, is_quoted: bool) -> None:
    """Refuse a body that shrinks to a new comment: a placeholder, in whatever language.

    Unless the edit quoted what it removes, a comment that stands alone, or ends a body, may not
    replace several lines either.
    """
    if path.lower().endswith(_PROSE):
        return
    old, new = (solid(split(_EMPTIED_LINES.sub(_spread, each))) for each in (original, text))
    held, strings = set(keys(old)), inside_strings(new)
    matched = [(-1, -1), *pairs(keys(old), keys(new)), (len(old), len(new))]
    for (x, y), (next_x, next_y) in pairwise(matched):
        code = [line for line in old[x + 1 : next_x] if _is_code(line)]
        added = new[y + 1 : next_y]
        remarks = [n for n, line in enumerate(added, y + 1) if _REMARK.match(line.key)]
        remarks = [n for n in remarks if new[n].key not in held]
        lost = len(code) - sum(map(_is_code, added))
        if lost <= 0 or not remarks or any(code[0].key in new[n].key for n in remarks):
            continue  # Code that is commented out is still there.
        is_much = lost > _MAX_REPLACED_BY_A_COMMENT and not is_quoted
        for at in remarks[:_MAX_REMARKS]:
            ends_a_body = at + 1 == len(new) or new[at + 1].depth < new[at].depth
            if (is_much and (len(added) == 1 or ends_a_body)) or _is_whole_body(new, at, strings):
                raise MergeRefused(f"{quoted(new[at].text)} may stand for code that is left out")


def gutted(original: str, text: str) -> str | None:
    """A function whose code has given way to a stub, or to a few lines that are no function.

    One that is only deleted or shortened, or whose code has moved, was meant to be.
    """
    old, new = solid(split(original)), solid(split(text))
    held, strings = set(keys(new)), inside_strings(old)
    functions = [found for found in definitions(old) if not found.is_class]
    matched = [(-1, -1), *pairs(keys(old), keys(new)), (len(old), len(new))]
    for (x, y), (next_x, next_y) in pairwise(matched):
        if not (added := [*filter(_is_statement, new[y + 1 : next_y])]):
            continue
        for found in (d for d in functions if d.start <= x + 1 < next_x <= d.end):
            inside = range(found.header + 1, found.end)
            body = [at for at in inside if at not in strings and _is_statement(old[at])]
            lost = sum(x < at < next_x and old[at].key not in held for at in body)
            is_stub = _STUB.match(added[-1].key) and next_x > max(body, default=0)
            is_named = re.search(rf"\b{re.escape(found.name)}\b", " ".join(keys(added)))
            is_gone = x < found.header and not (is_named or definitions(new[y + 1 : next_y]))
            is_less = len(added) < len(body) + (x < found.header)
            if lost > max(1, _MOST_OF_A_BODY * len(body)) and is_less and (is_stub or is_gone):
                return found.name
    return None


def _is_statement(line: Line) -> bool:
    return _is_code(line) or line.key in ("pass", "...")


def _spread(match: re.Match[str]) -> str:
    """`f() { /* text */ }` as three lines."""
    margin, header, remark, closer = match.groups()
    return f"{margin}{header}\n{margin}  {remark}\n{margin}{closer}"


def _is_code(line: Line) -> bool:
    return not (_REMARK.match(line.key) or is_closer(line) or line.key in _FILLERS)


def _is_whole_body(lines: Sequence[Line], at: int, strings: set[int]) -> bool:
    """Whether no code stands beside this comment under the line that it is indented from."""
    depth = lines[at].depth
    docstring = takewhile(lambda n: n in strings or n + 1 in strings, reversed(range(at)))
    start = min(docstring, default=at)
    start = start if lines[start].key.startswith(('"""', "'''")) else at
    above = filter(_is_code, reversed(lines[max(start - _MAX_REMARKS, 0) : start]))
    below = (x for x in lines[at + 1 : at + _MAX_REMARKS] if _is_code(x) or is_closer(x))
    header, following = next(above, None), next(below, None)
    if header is None or (following and following.depth > header.depth):
        return False
    return header.depth < depth or header.key.endswith(("{", ":"))


def check_imports(file: File, merged: str) -> None:
    """An import that drops a name which is still in use was more likely meant as an addition."""
    if not file.replaced_imports:
        return
    lines = solid(split(merged))
    left = imports(lines)
    bound = {name for each in left for name in each.names}
    code = "\n".join(keys(set(lines).difference(each.line for each in left)))
    for name in sorted({name for each in file.replaced_imports for name in each.names} - bound):
        if name == "*" or re.search(rf"(?<![\w.]){re.escape(name)}\b", code):
            raise MergeRefused(f"it is unclear whether the import of {name} stays or goes")


def check_strays(file: File, block: Block, span: range) -> None:
    """Refuse a method that follows a function without its class, and so looks nested in it."""
    old = {found.name for found in definitions(file.lines[span.start + 1 : span.stop])}
    for outer in [] if block.is_marked else block.definitions:
        body = [] if outer.is_class else block.lines[outer.header + 1 : outer.end]
        for name in sorted({found.name for found in definitions(body)} - old):
            if any(file.lines[twin.header].depth for twin in file.namesakes(name)):
                raise MergeRefused(f"it is unclear whether {name} is a method or is nested")


def check_syntax(original: str, merged: str, path: str) -> None:
    if path.lower().endswith((".py", ".pyi")):
        if not _is_python(merged) and _is_python(original):
            raise MergeRefused("the result would not be valid Python")
    elif _is_balanced(original) and not _is_balanced(merged):
        raise MergeRefused("the result would have unbalanced braces")


def _is_balanced(text: str) -> bool:
    return text.count("{") == text.count("}")


def _is_python(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
