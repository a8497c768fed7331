"""Recognises the comments that a model writes in place of code that it leaves out."""

import re
from collections.abc import Sequence
from itertools import pairwise

from onyx_chat._merge.lines import Line, keys, solid, split

_LONGEST = 200
_COMMENT = re.compile(r"""(?:\{ ?/\*|/\*|//|<!--|<%#|\{#|\{\{!|\{-|\(\*|--|[#;%']|REM |\"\"\")""")
_TRAILING_COMMENT = re.compile(r"(?<=[\s{(\[>])(?:/\*|// |# |<!--)")
_PUNCTUATION = " \t/*#;%!<>{}()[]-=\"'"
_DOTS = re.compile(r"\.\.\.|…")
_WORD = re.compile(r"[^\W\d]+")
_LEFT_OUT = re.compile(
    r"\b(existing|unchanged|unmodified|omitted|elided|rest|remaining|remainder|remains?|other"
    r"|previous|original|same|more|code|snip|truncated|brevity|etc|before|above|below)\b"
)
_EXPLAINS = re.compile(r"\b(if|when|unless|while|since|because|so|that|must|should|ensure)\b")
_CODE = (
    r"(code|file|function|method|class|module|implementation|logic|content|body|import|line|test"
    r"|component|field|propertie|member|style|rule|route|setting|config|configuration|script)e?s?"
)
# Without dots, the whole comment must be about the omission.
_PHRASE = re.compile(
    r"(keep |leave |all |the |your )*("
    rf"(rest|remainder) of (the |your )?(\w+ )?{_CODE}"
    rf"|(existing|remaining|previous|original|unchanged) (\w+ )?{_CODE}"
    r"|other (code|methods|functions|imports|tests)"
    r")( goes| continues| follows)?( here| above| below| as is| as before)?"
    rf"|((\w+ ){{0,5}}({_CODE}|rest|else|\w+_\w+) )?(is |are |remains? |stays? |left )?"
    r"(unchanged|unmodified|omitted|elided|(the )?same as before|(remains?|stays?|is) the same)"
    r"( here| above| below)?"
    r"|(\w+ ){0,6}for brevity|no changes?( needed)?( here| above| below)?|snip"
)


def placeholders(original: str, text: str) -> list[str]:
    """The lines of `text` that stand for code left out, and that `original` does not hold."""
    old, new = solid(split(original)), solid(split(text))
    held = set(keys(old))
    found = [*markers(old, new), *inline_markers(old, new)]
    return [line.text for line in sorted(found, key=lambda x: x.number) if line.key not in held]


def markers(old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
    """The marker lines of `new`. A look-alike is code beside a neighbour that it has in `old`."""
    held, neighbours = set(keys(old)), set(pairwise(keys(old)))
    found = []
    for before, line, after in zip([None, *new], new, [*new[1:], None], strict=False):
        if (before and (before.key, line.key) in neighbours) or (
            after and (line.key, after.key) in neighbours
        ):
            continue
        if line.key == "...":
            if not _is_python_ellipsis(before, line, after, held):
                found.append(line)
        elif _is_marker(line.key):
            found.append(line)
    return found


def inline_markers(old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
    """Lines that have a marker after some code, like `function a() { /* ... */ }`."""
    held = set(keys(old))
    return [
        line
        for line in new
        if line.key not in held
        and not (_COMMENT.match(line.key) or line.key.startswith("*") or _is_marker(line.key))
        and (comment := _TRAILING_COMMENT.search(line.key))
        and not any(line.key.count(quote, 0, comment.start()) % 2 for quote in "\"'`")
        and _is_marker(re.split(r"\*/|-->", line.key[comment.start() :])[0])
    ]


def _is_marker(key: str) -> bool:
    if len(key) > _LONGEST:
        return False
    text = key.strip(_PUNCTUATION).lower()
    words = " ".join(_WORD.findall(text))
    opens, closes = text.startswith(("...", "…")), text.endswith(("...", "…"))
    if not _COMMENT.match(key) or (key.startswith("'") and key[1:2] != " "):
        # Not a spread such as `...rest`, nor a line of a doctest.
        prose = opens and key[0] not in "\"'" and not re.search(r"[=,:]|\w[(.]\w", key)
        spaced = key == "…" or (" " in text and closes and bool(_LEFT_OUT.search(words)))
        return prose and (spaced or (" " in text and bool(_PHRASE.fullmatch(words))))
    if opens and closes:
        return True
    if _DOTS.search(text) and (opens or closes) and len(words.split()) <= 10:
        lead = words if opens else " ".join(words.split()[:2])
        if _LEFT_OUT.search(lead) or (opens and len(words.split()) <= 3):
            return True
    return bool(_PHRASE.fullmatch(words)) and not _EXPLAINS.search(words)


def _is_python_ellipsis(
    before: Line | None, line: Line, after: Line | None, held: set[str]
) -> bool:
    """Whether `...` is the whole body of something new, or part of a doctest."""
    if before is None:
        return False
    if before.key.startswith((">>>", "...", "Traceback")):
        return True
    opened = before.key.endswith((":", '"""')) and before.key not in held
    return opened and (after is None or after.depth < line.depth)
