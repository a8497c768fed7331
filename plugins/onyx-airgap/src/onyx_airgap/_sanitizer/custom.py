"""Patterns that users write. They run under a time limit, which only `regex` offers."""

import math
import re
import time
from typing import Any

from attrs import frozen

from onyx_airgap._sanitizer.finding import Finding
from onyx_kernel import Refused

_MOST_PATTERNS = 100
_LONGEST_REGEX = 2000
_MOST_REPEATS = 100_000
_SECONDS, _SECONDS_PER_CHARACTER = 1.0, 0.5e-6


@frozen
class CustomPattern:
    id: str
    regex: str

    def find(self, text: str) -> list[Finding]:
        limit = _SECONDS + _SECONDS_PER_CHARACTER * len(text)
        deadline, found = time.process_time() + limit, list[Finding]()
        try:
            for match in _compiled(self.regex).finditer(text, timeout=limit):
                if time.process_time() > deadline:
                    raise TimeoutError
                if match.end() > match.start():
                    found.append(Finding(match.start(), match.end(), self.id))
        except (TimeoutError, MemoryError):
            raise Refused(
                f"The custom pattern {self.id} did not finish in {limit:.0f} s, so nothing was"
                " sent. Simplify its regex: a repeat inside a repeat is the usual cause."
            ) from None
        return found


def parse_patterns(value: Any) -> tuple[dict[str, str], ...]:
    """Raises `ValueError` with the end of a sentence that starts with the setting's name."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError('must be a list of objects such as {"id": "...", "regex": "..."}')
    if len(value) > _MOST_PATTERNS:
        raise ValueError(f"has over {_MOST_PATTERNS} patterns")
    return tuple(_parsed(item, number) for number, item in enumerate(value, 1))


def _parsed(item: dict[str, Any], number: int) -> dict[str, str]:
    given = {key.strip().lower(): value for key, value in item.items()}
    name, source = given.get("id"), given.get("regex")
    if not isinstance(name, str) or not re.fullmatch(r"[\w.-]{1,64}", name := name.strip()):
        raise ValueError(f"needs an id of letters, digits and dashes for pattern {number}")
    if problem := _problem(source):
        raise ValueError(f"has the pattern {name}, whose regex {problem}")
    return {**given, "id": name}


def _problem(source: object) -> str | None:
    if not isinstance(source, str) or not source:
        return "is missing"
    if len(source) > _LONGEST_REGEX:
        return f"is over {_LONGEST_REGEX} characters"
    if "\b" in source:
        return r"holds a backspace: in JSON, write \b as \\b"
    # Compiling unrolls counted repeats, and has no time limit.
    of_groups = math.prod(int(n) or 1 for n in re.findall(r"\)\s*\{(\d+)", source))
    largest = max((int(n) or 1 for n in re.findall(r"[^)]\{(\d+)", source)), default=1)
    if of_groups * largest > _MOST_REPEATS:
        return f"repeats over {_MOST_REPEATS:,} times"
    try:
        _compiled(source)
    except Exception as error:  # `regex` raises several kinds, RecursionError among them.
        return f"is not valid: {error}"
    return None


def _compiled(source: str) -> Any:
    import regex  # type: ignore[import-untyped]

    return regex.compile(source, regex.MULTILINE)
