"""Which brackets and tags a piece of code leaves open."""

import re
from typing import NamedTuple

from onyx_fim._languages import Language

PAIRS = {"(": ")", "[": "]", "{": "}"}
_BRACKET = r"[()\[\]{}]"
_NAME = r"[A-Za-z][\w.:-]*+"
_TAG = rf"</(?P<ended>{_NAME})\s*>|<(?P<name>{_NAME})(?:\s(?:=>|[^<>])*+)?(?P<end>/?>|\Z)"
_TOKENS = {
    "": re.compile(_BRACKET),
    "markup": re.compile(f"{_TAG}|{_BRACKET}"),
    # Straight after a name, `<` starts a type's arguments or compares.
    "jsx": re.compile(rf"(?:(?<![\w)\]])|(?=</))(?:{_TAG})|{_BRACKET}"),
}
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")


class Opener(NamedTuple):
    at: int
    closer: str


def left_open(text: str, language: Language) -> list[Opener]:
    """The outermost first. A closer that matches nothing is passed over."""
    code, stack = language.masked(text), list[Opener]()
    for token in _TOKENS[language.tags].finditer(text) if language.is_code else ():
        # An apostrophe in a tag's text looks like a string, which must not hide the end tag.
        if code[token.start()] == "\0" and not token[0].startswith("</"):
            continue
        if closer := _closer_of(token):
            stack.append(Opener(token.start(), closer))
        elif matching := [n for n, opener in enumerate(stack) if opener.closer == token[0]]:
            del stack[matching[-1] :]
    return stack


def _closer_of(token: re.Match[str]) -> str:
    if len(token[0]) == 1 or not (name := token["name"]):
        return PAIRS.get(token[0], "")
    end_tag = "" if _VOID.fullmatch(name) or token[0].endswith("/>") else f"</{name}>"
    return end_tag if token["end"] else f">{end_tag}"
