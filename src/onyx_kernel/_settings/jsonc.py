"""Settings files: JSON with comments, edited without losing a comment."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

_TOKEN = re.compile(
    r"""(?P<comment> //[^\r\n]* | /\*.*?\*/ )
      | "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' | [{}\[\],:] | [^\s{}\[\],:"'/]+""",
    re.VERBOSE | re.DOTALL,
)
# A string or comment that is never closed runs to the end, so that no text is scanned twice.
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?\*/|(/\*.*)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:[\\"'/\r\n]|(u[0-9a-fA-F]{4}|[bfnrt])|(.))""")
_LONGEST_JSON5 = 16 * 1024


def parse_jsonc(text: str, *, unique: bool = False) -> dict[str, Any]:
    """Parse a JSON object that may have comments. Raises `ValueError` with the cause.

    With `unique`, a duplicate key is an error.
    """
    try:
        # The brackets make a file with nothing but comments valid, as editors have it.
        values = _loads("[" + text + "\n]", partial(_object, unique=unique))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    match values:
        case []:
            return {}
        case [dict() as settings]:
            return settings
    raise ValueError("it must hold one JSON object")


def parse_value(text: str) -> Any:
    """A setting's value as typed on a command line: JSON, or else a string."""
    try:
        return json.loads(re.sub(_STRING, _as_typed, text))
    except (ValueError, RecursionError):
        return text


def _loads(text: str, as_object: Callable[[Any], Any]) -> Any:
    """json5 takes a second for 20 KB, so it gets only short files that use its rarer syntax."""
    plain = _TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
    try:
        return json.loads(re.sub(_STRING, _as_typed, plain), object_pairs_hook=as_object)
    except json.JSONDecodeError as error:
        if len(text) > _LONGEST_JSON5:
            raise ValueError(f"line {error.lineno}: {error.msg}") from None
    import json5

    try:
        return json5.loads(_TOKEN.sub(_as_typed, text), object_pairs_hook=as_object)
    except ValueError as error:
        raise ValueError(str(error).replace("<string>:", "line ")) from None


def _as_typed(string: re.Match[str]) -> str:
    r"""An escape that JSON lacks, such as `\d`, shows a regex or a Windows path.

    Its backslashes are then meant as they stand, those of `\b` and `\n` too.
    """
    if not any(escape[2] for escape in _ESCAPE.finditer(string[0])):
        return string[0]
    return _ESCAPE.sub(lambda escape: "\\" * bool(escape.lastindex) + escape[0], string[0])


def _blanked(match: re.Match[str]) -> str:
    """What a group captured stays. The rest goes, but for its line breaks."""
    return match[0] if match.lastindex else " " + "\n" * match[0].count("\n")


def _object(pairs: Any, unique: bool) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if unique and key in merged:
            raise ValueError(f"the key {key} is written twice")
        if key.lower().startswith("onyx") and merged.get(key, value) != value:
            raise ValueError(f"{key} is set twice, to different values")
        merged[key] = value
    return merged


def with_value(text: str, key: str, value: object) -> str:
    """`text`, which must parse, with the top-level `key` set and all else as it was."""
    newline = "\r\n" if "\r\n" in text else "\n"
    written = json.dumps(value, ensure_ascii=False)
    tokens = [token for token in _TOKEN.finditer(text) if not token["comment"]]
    if not tokens:
        blank = not text.strip()
        return with_value(text + ("" if blank else newline) + "{}" + newline, key, value)
    spans = [(e[2].start(), e[-1].end()) for name, e in _entries(tokens) if name == key.lower()]
    for start, end in reversed(spans):
        text = text[:start] + written + text[end:]
    if spans:
        return text
    last, closing = tokens[-3:-1] if tokens[-1][0] == "," else tokens[-2:]
    comma = "" if last[0] in "{," else ","
    comments = text[last.end() : closing.start()].rstrip()
    entry = f"{newline}  {json.dumps(key)}: {written}{newline}"
    return text[: last.end()] + comma + comments + entry + text[closing.start() :]


def without(text: str, key: str) -> str:
    """`text`, which must parse, with `key` removed, whether flat or nested. Comments stay."""
    tokens = [token for token in _TOKEN.finditer(text) if not token["comment"]]
    for token in sorted(_to_remove(tokens, key.lower()), key=re.Match.start, reverse=True):
        text = f"{text[: token.start()]}\0{text[token.end() :]}"
    text = re.sub(r"(?m)^[ \t]*+\0[ \t\0]*+\r?\n", "", text)
    return re.sub(r"\0(?:[ \t\0](?!/))*", "", text).replace("\0", "")


def _to_remove(tokens: list[re.Match[str]], key: str) -> set[re.Match[str]]:
    """Of an object's tokens, those of `key`, of a group that it leaves empty, and spare commas."""
    gone: set[re.Match[str]] = set()
    for name, entry in (entries := list(_entries(tokens))):
        inner = entry[3:-1] if entry[2][0] == "{" and key.startswith(f"{name}.") else []
        gone |= _to_remove(entry[2:], key.removeprefix(f"{name}.")) if inner else set()
        if name == key or (inner and gone.issuperset(inner)):
            gone.update(entry, _comma_after(entry, tokens))
    kept = [entry for _, entry in entries if entry[0] not in gone]
    if kept and not _comma_after(entries[-1][1], tokens):
        gone.update(_comma_after(kept[-1], tokens))
    return gone


def _comma_after(entry: list[re.Match[str]], tokens: list[re.Match[str]]) -> list[re.Match[str]]:
    after = tokens[tokens.index(entry[-1]) + 1]
    return [after] if after[0] == "," else []


def _entries(tokens: list[re.Match[str]]) -> Iterator[tuple[str, list[re.Match[str]]]]:
    """Each top-level key in lower case, and its tokens: the key, a colon, and the value's."""
    depth, colon = 0, 0
    for index, token in enumerate(tokens):
        if depth == 1 and token[0] == ":":
            colon = index
        elif depth == 1 and token[0] in ",}" and colon:
            yield tokens[colon - 1][0].strip("\"'").strip().lower(), tokens[colon - 1 : index]
            colon = 0
        depth += (token[0] in "{[") - (token[0] in "}]")
