"""Turns a `/command` line into the words that a shell would pass. Pure."""

import re
import shlex
from collections.abc import Mapping

import click

from onyx_kernel import OnyxError

_SLASH = re.compile(r"/([\w?-]+)(?:\s+(.*))?", re.DOTALL)
_WORD = re.compile(r"""((?:"[^"]*"|'[^']*'|\S)+)\s*""")


def slash_words(line: str, commands: Mapping[str, click.Command]) -> list[str]:
    """No words if it is a question, which may well start with a path such as /etc/hosts."""
    if not (match := _SLASH.fullmatch(line.strip())):
        return []
    name, rest = match[1].lower(), match[2] or ""
    if name not in commands:
        return [name, *rest.split()]
    parameters = commands[name].params
    takes_prose = any(parameter.name == "text" for parameter in parameters)
    try:
        return [name, *(_with_prose(rest, parameters) if takes_prose else shlex.split(rest))]
    except ValueError as error:
        raise OnyxError(f"{error} in the command's arguments.") from None


def _with_prose(rest: str, parameters: list[click.Parameter]) -> list[str]:
    """Options come first. In what follows them, quotes and line ends are content."""
    options = (parameter for parameter in parameters if isinstance(parameter, click.Option))
    has_value = {name: not (o.is_flag or o.count) for o in options for name in o.opts}
    words: list[str] = []
    position, is_value = 0, False
    while word := _WORD.match(rest, position):
        if not (is_value or word[1] in has_value or re.match(r"--\w", word[1])):
            return [*words, "--", rest[position:]]
        words += shlex.split(word[1])
        position, is_value = word.end(), not is_value and has_value.get(word[1], False)
    return words
