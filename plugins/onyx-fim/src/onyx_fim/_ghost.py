"""From what a model wrote to what may be shown: no leak, no echo, and no more than a block."""

import re
from collections.abc import Iterator
from itertools import takewhile

from attrs import frozen

from onyx_fim._brackets import Opener, left_open
from onyx_fim._languages import Language, language_of
from onyx_fim._templates import TEMPLATES
from onyx_kernel import Buffer, plain

_OPENERS, _CLOSERS = "([{", ")]}"
_SHORTEST_ECHO = 4
_ECHOED_LINES = 4
_SITE = 4000
_TOKENS = {token for t in TEMPLATES.values() for token in (*t.tokens, *t.ends)} - {"</s>"}
_CONTROL = re.compile(
    "|".join(
        [
            r"<\|[\w-]+\|>|<\uff5c[^\s\uff5c]+\uff5c>|<\[[\w\u2581-]+\]>|(?<!\w)</s>|</?think>",
            r"```|[\0-\x08\x0b-\x1f\x7f\ufffd]",
            *map(re.escape, sorted(_TOKENS)),
        ]
    )
)
_CUT_CONTROL = re.compile(r"<(?:[|\uff5c\[/][^\s>]*|[A-Za-z_]*)\Z")
_REASONING = re.compile(r"\A\s*<think>.*?(?:</think>\n*|\Z)|\A.*?</think>\n*", re.DOTALL)
_REDACTION = re.compile(r"<?REDACTED(?::|\Z)|<REDACTED")
_CONTINUATION = re.compile(
    r"[)\]}]|</|(?:else|elif|elsif|except|finally|rescue|ensure|when|end|fi|done|esac)\b"
)
_ONLY_CLOSERS = re.compile(r"\s*([)\]}]|</[\w.:-]+>)[)\]};,]*\s*")
_OPENS_BODY = re.compile(r"(?:[:(\[{>=\\]|\b(?:do|then|else))\s*\Z")


@frozen
class Site:
    """The text on each side of the cursor, with `\\n` for line ends."""

    before: str
    after: str
    language: Language
    multi_line: bool = True

    @classmethod
    def of(cls, buffer: Buffer, multi_line: bool = True) -> "Site":
        text, cursor, language = buffer.text, buffer.cursor, language_of(buffer.path)
        start = language.outside_strings(text, max(0, cursor - _SITE))
        before, after = text[start:cursor], text[cursor : cursor + _SITE]
        return cls(plain(before), plain(after), language, multi_line)

    @property
    def line_before(self) -> str:
        return self.before[self.before.rfind("\n") + 1 :]

    @property
    def line_after(self) -> str:
        return self.after.partition("\n")[0]

    @property
    def lines_below(self) -> list[str]:
        return [line for line in self.after.split("\n")[1:] if line.strip()]

    def closes_below(self, closer: str, indent: int) -> bool:
        """Whether the lines below go on with, or close, what was opened at this indent."""
        line = next(iter(self.lines_below), "")
        if _indent(line) != indent:
            return _indent(line) > indent
        return closer in line and line.lstrip().startswith((*_CLOSERS, "</"))


@frozen
class Ghost:
    text: str
    is_final: bool
    """Nothing that the model may still write would be shown."""
    is_unsure: bool = False
    """It ends inside its first line, where the model began to guess."""


def ghost(reply: str, site: Site, finish: str | None = None) -> Ghost:
    """`finish` is why the reply ended, if it has. Until then, only its whole lines count."""
    reply = _REASONING.sub("", reply.replace("\r\n", "\n").removesuffix("\r"), count=1)
    if leak := _CONTROL.search(reply):
        reply, finish = reply[: leak.start()], "stop"
    reply = _without_echo(reply, site)
    lines = reply.split("\n")
    if doubled := _doubled_space(lines[0], site):
        lines[0] = lines[0][doubled:]
        if finish or len(lines) > 2:
            lines, finish = _unless_shifted(lines, finish, site)
    is_unsure = False
    if finish is None or (finish != "stop" and any(map(str.strip, lines[:-1]))):
        lines.pop()
    elif is_unsure := finish == "unsure":
        lines[-1] = _before_guess(_CUT_CONTROL.sub("", lines[-1]), site)
    elif finish != "stop":
        lines[-1] = _before_open(_CUT_CONTROL.sub("", lines[-1]), site)
    if not lines:
        return Ghost("", False)
    if site.line_after.strip():
        text = _within_line(lines[0], site)
        is_echo = _repeats(site.line_before + text + site.line_after, site.lines_below, 0)
        return Ghost("" if is_echo else text, True, is_unsure)
    kept = list(_block(lines, site))
    is_over = finish is not None or kept[-1:] == [None]
    return Ghost("\n".join(line for line in kept if line is not None).rstrip(), is_over, is_unsure)


def closed(found: Ghost, site: Site) -> str:
    """Its text, with a closer for each bracket and tag that it opens and nothing else closes."""
    text, whole = found.text, site.before + found.text
    is_mid_line = bool(site.line_after.strip())
    last_line = whole.rfind("\n") + 1
    ends_in_code = not site.language.is_in_literal(whole, len(whole))
    is_ended = found.is_final and not text.endswith((*_OPENERS, ","))
    may_join = ends_in_code and (is_ended or found.is_unsure)
    own = [opener for opener in left_open(whole, site.language) if opener.at >= len(site.before)]
    for at, closer in reversed(own):
        start = whole.rfind("\n", 0, at) + 1
        line = whole[start:at]
        margin = line.removesuffix(line.lstrip())
        if site.closes_below(closer, _indent(margin)):
            break
        if is_mid_line or not site.multi_line or (may_join and start == last_line):
            text += closer
        else:
            text += f"\n{margin}{closer}"
            may_join, last_line = True, start
    return text


def _doubled_space(line: str, site: Site) -> int:
    """How much of the white space that `line` starts with is already before the cursor."""
    before, language = site.line_before, site.language
    lead = line.removesuffix(line.lstrip(" \t"))
    if not before.endswith((" ", "\t")) or language.is_in_literal(site.before, len(site.before)):
        return 0
    if before.strip():
        return 0 if language.comment and line.lstrip().startswith(language.comment) else len(lead)
    above = site.before.rstrip().rpartition("\n")[2]
    wanted = _indent(above)
    if _indent(before) <= wanted and _OPENS_BODY.search(language.masked(above).rstrip("\0")):
        return len(before) if _indent(lead) > max(wanted, _indent(before)) and wanted else 0
    if _indent(before + lead) <= wanted:
        return 0
    return min(len(before), len(lead)) if _indent(lead) <= wanted else len(lead)


def _unless_shifted(
    lines: list[str], finish: str | None, site: Site
) -> tuple[list[str], str | None]:
    """A model that doubled an indent may keep it doubled, and then only its first line fits."""
    first = site.line_before + lines[0]
    second = next(filter(str.strip, lines[1:]), "")
    deepest = _indent(first) * (2 if _OPENS_BODY.search(first) else 1)
    is_shifted = not site.line_before.strip() and _indent(second) > deepest
    return (lines[:1], "stop") if is_shifted else (lines, finish)


def _before_open(line: str, site: Site) -> str:
    """A line that was cut off, as far as the first bracket, tag or string that it left open."""
    whole, start = site.before + line, len(site.before)
    starts = [opener.at for opener in left_open(whole, site.language)]
    if site.language.is_in_literal(whole, len(whole)):
        starts.append(len(site.language.masked(whole).rstrip("\0")))
    return whole[start : min((at for at in starts if at >= start), default=None)]


def _before_guess(line: str, site: Site) -> str:
    """A line that stops early, less a string that it has begun, or a sign that needs more."""
    whole, start = site.before + line, len(site.before)
    if site.language.is_in_literal(whole, len(whole)):
        opened = len(site.language.masked(whole).rstrip("\0"))
        line = re.sub(r"\b[bfr]{1,2}\Z", "", whole[start:opened]) if opened >= start else line
    is_inside = any(opener.at >= start for opener in left_open(site.before + line, site.language))
    return line.rstrip(" \t,.=:+-*/%&|" if is_inside else " \t,.")


def _without_echo(reply: str, site: Site) -> str:
    """A model may begin again at the start of the line, or further up, or of the last word."""
    start = reply.lstrip(" \t")
    is_begun = bool(site.line_before.strip())
    for line in re.finditer(r"(?m)^[ \t]*+(?=\S)", site.before if is_begun else ""):
        echo = site.before[line.end() :]
        if len(echo) >= _SHORTEST_ECHO and start.startswith(echo):
            return start[len(echo) :]
        if start.find("\n") >= _SHORTEST_ECHO and echo.startswith(start):
            return ""  # So far it is all echo.
    word = re.search(r"(?<!\w)[^\W\d]\w{1,80}\Z", site.line_before[-90:])
    return reply.removeprefix(word[0]) if word else reply


def _within_line(line: str, site: Site) -> str:
    """Text for the middle of a line. What follows the cursor is not written a second time."""
    if _REDACTION.search(line):
        return ""
    before, rest, line = site.line_before, site.line_after.rstrip(), line.rstrip()
    code = site.language.masked(before + line)[len(before) :]
    has_closer = set(site.language.masked(before + rest)[len(before) :]) & set(_CLOSERS)
    is_quoted = site.language.is_in_literal(before, len(before))
    for index, depth in enumerate(_depths(code)):
        if depth > 0 or (code[index] == "\0" and not is_quoted):
            continue  # Inside a bracket or a string of the model's own.
        tail = line[index:]
        repeats = tail.startswith(rest) or (rest.startswith(tail) and not tail[-1].isalnum())
        splits_word = index > 0 and line[index - 1 : index + 1].isalnum()
        if (repeats and (before[-1:].isalnum() or not splits_word)) or code[index] in has_closer:
            return line[:index]
    return line


def _depths(code: str) -> Iterator[int]:
    """How many brackets are open before each character."""
    depth = 0
    for character in code:
        yield depth
        depth += (character in _OPENERS) - (character in _CLOSERS)


def _block(lines: list[str], site: Site) -> Iterator[str | None]:
    """The lines that belong to the cursor's block, and then `None` if it is known to have ended."""
    whole = [site.line_before + lines[0], *lines[1:]]
    masked, below = site.language.masked("\n".join(whole)), site.lines_below
    above = site.before.split("\n")[-2:-1]
    first = next((number for number, line in enumerate(whole) if line.strip()), 0)
    margin, offset, depth, has_body = _indent(whole[first]), 0, 0, False
    is_outdented = margin < _indent(site.line_before) and not _is_missing(lines[: first + 1], site)
    if first and (first > 2 or is_outdented or not site.multi_line):
        yield None
        return
    # Where the cursor's line already has a body below it, only that line is wanted.
    is_alone = not site.multi_line or (whole[0].strip() and below and _indent(below[0]) > margin)
    for number, line in enumerate(whole):
        code = masked[offset : offset + len(line)]
        is_code = number > first and masked[offset - 1] == "\n"
        if not (depth or is_alone) and _is_missing(lines[: number + 1], site):
            yield lines[number]
            yield None
            return
        if (
            _REDACTION.search(lines[number])
            or _repeats(line, below, depth)
            or (is_code and _ends_block(line, margin, depth, has_body))
            or _loops(line, [*above, *whole[:number]])
        ):
            yield None
            return
        yield lines[number] if number else _without_spare_closers(lines[0], code, below)
        if is_alone:
            yield None
            return
        has_body = has_body or (is_code and bool(line.strip()) and _indent(line) > margin)
        depth = max(0, depth + sum(map(code.count, _OPENERS)) - sum(map(code.count, _CLOSERS)))
        offset += len(line) + 1


def _is_missing(lines: list[str], site: Site) -> bool:
    """Whether the last line only closes what was opened above the cursor, and is closed nowhere."""
    above, _, line = (site.before + "\n".join(lines)).rpartition("\n")
    if not (found := _ONLY_CLOSERS.fullmatch(line)):
        return False
    at, closer = (left_open(above, site.language) or [Opener(0, "")])[-1]
    opening = above[above.rfind("\n", 0, at) + 1 : at + 1]
    is_closed = site.closes_below(closer, min(_indent(line), _indent(opening)))
    return closer == found[1] and not is_closed


def _ends_block(line: str, margin: int, depth: int, has_body: bool) -> bool:
    """A statement with a body ends with that body. Plain statements run to a blank line."""
    if not (text := line.strip()):
        return not (has_body or depth)
    if _indent(line) != margin:
        return _indent(line) < margin
    return has_body and not depth and not _CONTINUATION.match(text)


def _loops(line: str, earlier: list[str]) -> bool:
    """A small model, once it repeats itself, goes on doing so."""
    return len(line.strip()) > 2 and (earlier[-1:] == [line] or earlier.count(line) > 1)


def _repeats(line: str, below: list[str], depth: int) -> bool:
    """Whether the model has reached, or skipped to, a line that its block already has."""
    if not below or not (text := line.strip()):
        return False
    if text != below[0].strip():
        margin = max(_indent(line), _indent(below[0]))
        block = takewhile(lambda other: _indent(other) >= margin, below[:_ECHOED_LINES])
        is_statement = not depth and not _CONTINUATION.match(text)
        return is_statement and any(o.strip() == text and _indent(o) == margin for o in block)
    closes_its_own = depth > 0 and text[0] in _CLOSERS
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
