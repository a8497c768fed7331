"""From what a model wrote to what may be shown: no leak, no echo, and no more than a block."""

import re
from collections.abc import Iterator

from attrs import frozen

from onyx_fim._languages import Language
from onyx_fim._templates import TEMPLATES

_OPENERS, _CLOSERS = "([{", ")]}"
_SHORTEST_ECHO = 4
_TOKENS = {token for t in TEMPLATES.values() for token in (*t.tokens, *t.ends)} - {"</s>"}
_CONTROL = re.compile(
    "|".join(
        [
            r"<\|[\w-]+\|>|<\uff5c[^\s\uff5c]+\uff5c>|<\[[\w\u2581-]+\]>|(?<!\w)</s>|</?think>",
            r"```|[\0-\x08\x0b-\x1f\x7f\ufeff\ufffd]",
            *map(re.escape, sorted(_TOKENS)),
        ]
    )
)
_CUT_CONTROL = re.compile(r"<(?:[|\uff5c\[/][^\s>]*|[A-Za-z_]*)\Z")
_REASONING = re.compile(r"\A\s*<think>.*?(?:</think>\n*|\Z)|\A.*?</think>\n*", re.DOTALL)
_REDACTION = re.compile(r"<?REDACTED(?::|\Z)|<REDACTED")
_CONTINUATION = re.compile(r"[)\]}]|(?:else|elif|elsif|except|finally|rescue|ensure|when)\b")
_BLOCK_END = re.compile(r"(?:end|fi|done|esac)\b|</")


@frozen
class Site:
    """The text on each side of the cursor, with `\\n` for line ends."""

    before: str
    after: str
    language: Language
    multi_line: bool = True

    @property
    def line_before(self) -> str:
        return self.before[self.before.rfind("\n") + 1 :]

    @property
    def line_after(self) -> str:
        return self.after.partition("\n")[0]

    @property
    def lines_below(self) -> list[str]:
        return [line for line in self.after.split("\n")[1:] if line.strip()]


@frozen
class Ghost:
    text: str
    is_final: bool
    """Nothing that the model may still write would be shown."""


def ghost(reply: str, site: Site, finish: str | None = None) -> Ghost:
    """`finish` is why the reply ended, if it has. Until then, only its whole lines count."""
    reply = _REASONING.sub("", reply.replace("\r\n", "\n").removesuffix("\r"), count=1)
    if leak := _CONTROL.search(reply):
        reply, finish = reply[: leak.start()], "stop"
    reply = _without_echo(reply, site)
    lines = reply.split("\n")
    if finish is None or (finish != "stop" and any(map(str.strip, lines[:-1]))):
        lines.pop()
    elif finish != "stop":
        lines[-1] = _CUT_CONTROL.sub("", lines[-1])
    if not lines:
        return Ghost("", False)
    if site.line_after.strip():
        return Ghost(_within_line(lines[0], site), True)
    kept = list(_block(lines, site))
    is_over = finish is not None or kept[-1:] == [None]
    return Ghost("\n".join(line for line in kept if line is not None).rstrip(), is_over)


def _without_echo(reply: str, site: Site) -> str:
    """A model may begin again at the start of the line, or further up, or of the last word."""
    written = site.line_before.strip()
    for found in re.finditer(r"(?m)^[ \t]*+(?=\S)", site.before):
        echo = site.before[found.end() :]
        is_telling = len(echo.strip()) >= _SHORTEST_ECHO or echo == written + " "
        if written and is_telling and reply.lstrip(" \t").startswith(echo):
            return reply.lstrip(" \t")[len(echo) :]
    word = re.search(r"(?<!\w)[^\W\d]\w{1,80}\Z", site.line_before[-90:])
    return reply.removeprefix(word[0]) if word else reply


def _within_line(line: str, site: Site) -> str:
    """Text for the middle of a line. What follows the cursor is not written a second time."""
    if _REDACTION.search(line):
        return ""
    rest, line = site.line_after.rstrip(), line.rstrip()
    code = site.language.masked(site.line_before + line)[len(site.line_before) :]
    depths = list(_depths(code))
    closer = re.search(r"[)\]}]", site.language.masked(site.line_before + rest)[-len(rest) :])
    for index in range(len(line)):
        tail = line[index:]
        repeats = tail.startswith(rest) or (rest.startswith(tail) and not tail[-1].isalnum())
        # A quote that opens a string is new, however it looks.
        is_quoted = code[index] == "\0" and not _is_open(site, "")
        if repeats and depths[index] <= 0 and not is_quoted and _fits(site, line[:index], tail):
            return line[:index]
        if closer and depths[index] == 0 and code[index] in _CLOSERS:
            return line[:index]
    return line


def _is_open(site: Site, written: str) -> bool:
    line = site.line_before + written
    return site.language.is_in_literal(line, len(line))


def _fits(site: Site, kept: str, dropped: str) -> bool:
    """Not if the cut would fall inside a word that only happens to end as the line goes on."""
    return not (kept[-1:].isalnum() and dropped[0].isalnum()) or site.before[-1:].isalnum()


def _depths(code: str) -> Iterator[int]:
    """How many brackets are open before each character."""
    depth = 0
    for character in code:
        yield depth
        depth += (character in _OPENERS) - (character in _CLOSERS)


def _block(lines: list[str], site: Site) -> Iterator[str | None]:
    """The lines that belong to the cursor's block, and then `None` if it is known to have ended."""
    whole = [site.line_before + lines[0], *lines[1:]]
    codes = site.language.masked("\n".join(whole)).split("\n")
    below = site.lines_below
    first = next((number for number, line in enumerate(whole) if line.strip()), 0)
    margin, depth, has_body = _indent(whole[first]), 0, False
    if first and (first > 2 or margin < _indent(site.line_before) or not site.multi_line):
        yield None
        return
    for number, (line, code) in enumerate(zip(whole, codes, strict=True)):
        text, indent = line.strip(), _indent(line)
        is_closing = bool(_CONTINUATION.match(text) or _BLOCK_END.match(text))
        if _REDACTION.search(lines[number]) or _repeats(line, below, depth):
            break
        if number > first and text:
            if indent < margin or (indent == margin and has_body and not is_closing and depth <= 0):
                break
            if whole[first:number].count(line) > 1 and not is_closing:
                break  # A small model, once it repeats itself, goes on doing so.
            has_body = has_body or (indent > margin and depth <= _opened_blocks(codes[:number]))
        elif number > first and not has_body and depth <= 0 and "\0" not in codes[number - 1][-1:]:
            break
        yield lines[number] if number else _without_spare_closers(lines[0], code, below)
        depth = max(0, depth + sum(map(code.count, _OPENERS)) - sum(map(code.count, _CLOSERS)))
        body_exists = number == first and below and _indent(below[0]) > margin and text
        if not site.multi_line or body_exists:
            break
    else:
        return
    yield None


def _opened_blocks(codes: list[str]) -> int:
    return sum(code.count("{") - code.count("}") for code in codes)


def _repeats(line: str, below: list[str], depth: int) -> bool:
    """Whether the model has reached the text that is already there."""
    if not below or line.strip() != below[0].strip():
        return False
    closes_its_own = depth > 0 and line.strip()[0] in _CLOSERS
    return line.rstrip() == below[0].rstrip() or not closes_its_own


def _without_spare_closers(written: str, code: str, below: list[str]) -> str:
    """A bracket opened on an earlier line may have its closer on the next."""
    offset = len(code) - len(written)
    for index, depth in enumerate(_depths(code)):
        is_spare = index >= offset and depth == 0 and code[index] in _CLOSERS
        if is_spare and below and below[0].lstrip().startswith(code[index]):
            return written[: index - offset]
    return written


def _indent(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())
