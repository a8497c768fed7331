"""Finds the commands that other commands run."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from attrs import evolve

from onyx_agent._permissions.bash import parse
from onyx_agent._permissions.parts import Command, Doubt, Part, Word

_DEEPEST = 8
# What may stand between each program and the command that it runs. Each word ends in a space.
_OPTIONS = {
    "builtin": "",
    "busybox": "",
    "command": "(-p )?",
    "doas": r"(-n |-u \S+ )*",
    "env": r"(-i? |--ignore-environment |-u \S+ |--unset=\S+ )*",
    "exec": r"(-[cl]+ |-a \S+ )*",
    "nice": r"(-n ?-?\d+ |-\d+ )?",
    "nohup": "",
    "setsid": "(-[cfw]+ )*",
    "stdbuf": r"(-[ioe] ?\w+ )*",
    "sudo": r"(-[EHnS]+ |-[ug] \S+ )*",
    "time": "(-[pv] )*",
    "timeout": r"(-[sk] ?\w+ |--(signal|kill-after)=\w+ |--foreground )*[\d.]+[smhd]? ",
    "xargs": r"(-[0rtx]+ |-[nLPsId] ?\S+ |--null |--no-run-if-empty )*",
}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "fish"}
_ADD_NOTHING = {
    *("builtin", "command", "env", "exec", "nice", "nohup", "stdbuf", "time", "timeout"),
    *("sh", "bash", "eval"),
}
# These keep text to run later, or are syntax that the grammar mistook for a program.
_UNCLEAR = {
    *("alias", "trap", "coproc", "enable", "hash", "let", "mapfile", "readarray", "su", "watch"),
    *("!", "{", "}", "[[", "if", "then", "else", "elif", "fi", "while", "until", "do", "done"),
    *("for", "select", "case", "esac", "function"),
}
# Given the name `a[$(x)]` for a variable, these run x.
_TAKE_NAMES = {"declare", "typeset", "local", "export", "readonly", "read", "unset"}
_TAKE_A_NAME_BY_OPTION = {"printf", "test", "["}
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_SUPPLIED = Word("{}", is_literal=False)


def parts_of(line: str, depth: int = 0) -> Iterator[Part]:
    for part in parse(line):
        yield from _unwrapped(part, depth) if isinstance(part, Command) else [part]


def _unwrapped(command: Command, depth: int) -> Iterator[Part]:
    inner = list(_inside(command, depth + 1)) if depth < _DEEPEST else [Doubt(str(command))]
    adds_nothing = command.program in _ADD_NOTHING and command.is_installed
    yield evolve(command, only_wraps=bool(inner) and adds_nothing and not command.assignments)
    yield from inner


def _inside(command: Command, depth: int) -> Iterator[Part]:
    program, arguments = command.program, command.words[1:]
    if _is_unclear(command):
        yield Doubt(str(command))
    elif program == "eval":
        yield from _script(arguments, depth)
    elif program in _SHELLS:
        yield from _inside_shell(command, depth)
    elif program in _OPTIONS:
        yield from _behind_options(command, depth)
    elif program == "find":
        remaining = iter(arguments)
        for word in remaining:
            if word.text in _FIND_ACTIONS:
                action = takewhile(lambda word: word.text not in (";", "+"), remaining)
                words = tuple(_SUPPLIED if "{}" in word.text else word for word in action)
                yield from _unwrapped(Command(words), depth)


def _is_unclear(command: Command) -> bool:
    texts = [word.text for word in command.words[1:]]
    if command.program in _TAKE_NAMES:
        return any(re.match(r"[^=]*[\[$`]|-\w*[ian]", text) for text in texts)
    if command.program == "printf" and not all(word.is_literal for word in command.words[:2]):
        return True
    if command.program in _TAKE_A_NAME_BY_OPTION:
        return any(text.startswith("-v") for text in texts)
    return command.program in _UNCLEAR or not all(word.is_literal for word in command.words[:1])


def _script(words: Sequence[Word], depth: int) -> Iterator[Part]:
    line = " ".join(word.text for word in words)
    yield from parts_of(line, depth) if all(word.is_literal for word in words) else [Doubt(line)]


def _inside_shell(command: Command, depth: int) -> Iterator[Part]:
    options, rest = _split(command, r"(-[celuvx]+ |-[eux]*o \w+ |--(norc|noprofile|login) )*(-- )?")
    if rest and re.search(r"(^| )-[a-z]*c", options):
        if command.program != "bash" and re.search(r"\$'|&>", rest[0].text):
            yield Doubt(str(command))  # Other shells read these in other ways.
        yield from _script(rest[:1], depth)
    elif not rest or not rest[0].is_literal or re.match(r"[-+]|/dev/|/proc/", rest[0].text):
        yield Doubt(str(command))  # Its commands come from a pipe, or behind an unknown option.


def _behind_options(command: Command, depth: int) -> Iterator[Part]:
    options, rest = _split(command, _OPTIONS[command.program] + "(-- )?")
    assignments = tuple(takewhile(lambda word: re.match(r"\w+\+?=", word.text), rest))
    words = rest[len(assignments) :]
    if not words or (command.program == "command" and words[0].text in ("-v", "-V")):
        return
    if words[0].text.startswith("-") or not all(word.is_literal for word in assignments):
        yield Doubt(str(command))
    if command.program == "xargs":
        marker = re.search(r"-I ?(\S+)", options)
        words = (*(_SUPPLIED if marker and marker[1] in w.text else w for w in words), _SUPPLIED)
    yield from _unwrapped(Command(words, assignments), depth)


def _split(command: Command, pattern: str) -> tuple[str, tuple[Word, ...]]:
    """The leading arguments that `pattern` matches, as text, and the others."""
    arguments = command.words[1:]
    plain = takewhile(lambda word: word.is_literal and re.fullmatch(r"\S+", word.text), arguments)
    found = re.match(pattern, "".join(f"{word.text} " for word in list(plain)[:32]))
    options = found[0] if found else ""
    return options, arguments[options.count(" ") :]
