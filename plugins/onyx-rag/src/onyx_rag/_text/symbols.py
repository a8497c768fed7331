"""The names that a file defines, in any language. A pattern is ten times as quick as a parser."""

import re

_KEYWORDS = (
    "def|defp|defmodule|class|function|func|fn|fun|sub|proc|struct|enum|trait|interface|type"
    "|module|object|record|protocol"
)
_AFTER_A_KEYWORD = rf"(?:[a-z()]++ ){{0,3}}?(?:{_KEYWORDS})\*? ++(?:\([^()\n]*+\) *+)?([\w$]++)"
_WITH_A_BODY = (
    r"(?!(?:if|for|while|switch|return|else|catch|with)\b)(?:[\w:<>*&,\[\]]++ ++(?!\()){0,5}+"
    r"[*&]*+([\w$:~]++) ?\([^;\n]*+(?:(?<=\{)|\n[ \t]*+\{)"
)
_BOUND = r"(?:\w++[ .]){0,3}?([\w$]++) ?[=:] (?:async )?(?:function\b|\([^()\n]*+\) =>)"
_AT_THE_MARGIN = r"(?:[\w*&:<>]++ ++(?!\()){0,5}+[*&]*+([\w:]++) ?\([^;\n]*+\n"
_INDENTED = re.compile(r"\n[ \t]*+(?:async )?(?:def|class|module) (?:self\.)?(\w+)")
_ANY = re.compile(
    rf"\n(?=[ \t]*+(?:{_AFTER_A_KEYWORD}|{_WITH_A_BODY}|{_BOUND})|{_AT_THE_MARGIN})", re.ASCII
)
_INDENTED_SUFFIXES = (".py", ".pyi", ".ipynb", ".rb")
_NOT_CODE = (".md", ".rst", ".txt", ".adoc", ".json", ".csv", ".tsv", ".log", ".po", ".xml")


def defined_names(path: str, text: str) -> list[str]:
    """A guess: it may miss a definition, or take a call for one."""
    if path.lower().endswith(_NOT_CODE):
        return []
    if path.lower().endswith(_INDENTED_SUFFIXES):
        return _INDENTED.findall(f"\n{text}")
    return ["".join(groups).rpartition(":")[2] for groups in _ANY.findall(f"\n{text}")]
