"""Where a language's strings and comments are.

Half-typed code has no good syntax tree, and parsing a large file at each pause would be slow, so
this only tells code from what is not.
"""

import re
from functools import cache
from pathlib import PurePath

from attrs import frozen


def _quoted(quote: str, *, lines: bool = False, opening: str = "") -> str:
    """Each pattern ends with a group, which is empty if the text ran out before the close."""
    barred = quote[0] + ("" if lines else r"\n")
    lone = f"|(?!{quote}){quote[0]}" if len(quote) > 1 else ""
    return rf"{opening}{quote}(?:[^\\{barred}]++|\\.?{lone})*+({quote}|)"


def _block(opening: str, closing: str) -> str:
    return rf"{re.escape(opening)}.*?({re.escape(closing)}|\Z)"


_DOUBLE, _SINGLE = _quoted('"'), _quoted("'")
_TRIPLE = (_quoted('"""', lines=True), _quoted("'''", lines=True))
_CHARACTER = r"'(?:\\[^'\n]{1,9}|\\'|[^\\'\n])(')"  # A lone quote may be a lifetime, or a prime.
_SLASHED = _block("/*", "*/")
_REGEX = r"/(?<=[(=,:] /|.[(=,:]/)(?:[^/\\\n\[]|\\.|\[[^\]\n]{0,80}\]){1,200}+(/)"
_LANGUAGES = {
    ".py .pyi .pyw .toml .bzl .ex .exs .jl": ("#", *_TRIPLE, _DOUBLE, _SINGLE),
    ".rb .rake .r .pl .sh .bash .zsh .ps1 .tf": ("#", _DOUBLE, _SINGLE),
    ".yaml .yml .cmake .mk .nix": ("#", _DOUBLE),
    ".js .jsx .cjs .mjs .ts .tsx .cts .mts .vue .svelte": (
        *("//", _SLASHED, _REGEX, _DOUBLE, _SINGLE),
        _quoted("`", lines=True),
    ),
    ".go": ("//", _SLASHED, _DOUBLE, _CHARACTER, _block("`", "`")),
    ".c .h .cc .cpp .cxx .hh .hpp .hxx .m .rs .zig .json .jsonc .proto": (
        *("//", _SLASHED, _DOUBLE, _CHARACTER),
    ),
    ".java .cs .kt .kts .scala .swift": ("//", _SLASHED, _TRIPLE[0], _DOUBLE, _CHARACTER),
    ".php .dart .groovy .scss .less": ("//", _SLASHED, _DOUBLE, _SINGLE),
    ".css": ("", _SLASHED, _DOUBLE, _SINGLE),
    ".sql .lua": ("--", _SLASHED, _DOUBLE, _SINGLE),
    ".hs .elm": ("--", _block("{-", "-}"), _DOUBLE, _CHARACTER),
    ".html .htm .xml .svg": ("", _block("<!--", "-->")),
}
_TAGS = {".html .htm .xml .svg": "markup", ".js .jsx .tsx .vue .svelte": "jsx"}


@frozen
class Language:
    comment: str
    """What starts a comment that runs to the end of its line, if anything does."""
    tags: str
    """`markup` or `jsx`, if it has any."""
    is_code: bool
    """False for prose, and for a language that is not known."""
    _literals: re.Pattern[str]

    def is_in_literal(self, text: str, cursor: int) -> bool:
        """Whether the cursor is inside a string or a comment."""
        last = None
        for last in self._literals.finditer(text, 0, cursor):  # noqa: B007
            pass
        return last is not None and last.end() == cursor and not last[last.lastindex or 0]

    def outside_strings(self, text: str, at: int) -> int:
        """`at`, or the start of a string of several lines that it seems to be in."""
        for quote in ('"""', "'''", "`"):
            if quote in self._literals.pattern:
                # Not between the characters of one quote.
                at = len(text[:at].rstrip(quote[0])) if text.startswith(quote[0], at) else at
                at = text.rfind(quote, 0, at) if text.count(quote, 0, at) % 2 else at
        return at

    def masked(self, text: str) -> str:
        """`text`, with a NUL for each character of its strings and comments."""
        return self._literals.sub(lambda found: "\0" * len(found[0]), text)


def language_of(path: str) -> Language:
    suffix = PurePath(path).suffix.lower()
    suffixes = next((key for key in _LANGUAGES if suffix in key.split()), "")
    return _language(suffixes, next((_TAGS[key] for key in _TAGS if suffix in key.split()), ""))


@cache
def _language(suffixes: str, tags: str) -> Language:
    comment, *patterns = _LANGUAGES.get(suffixes, ("",))
    # In a shell, `$#` and `${#name}` start no comment.
    line = [rf"{comment}(?<![$\\{{]#)[^\n]*+()"] if comment else []
    literals = re.compile("|".join([*line, *patterns]) or "(?!)", re.DOTALL)
    return Language(comment, tags, bool(suffixes), literals)
