"""The sanitizer's settings. A workspace may add to what is redacted, and never take from it."""

import difflib
from typing import Any

from onyx_airgap._sanitizer.custom import parse_patterns
from onyx_airgap._sanitizer.patterns import IDS
from onyx_kernel import Scope, Setting

_GROUP = "onyxcode.privacy.promptSanitizer"


def _switches(value: Any) -> dict[str, bool]:
    if not isinstance(value, dict) or not all(isinstance(on, bool) for on in value.values()):
        raise ValueError("must be an object that gives true or false for a pattern's id")
    switches = {name.strip().lower(): on for name, on in value.items()}
    if unknown := sorted(switches.keys() - IDS):
        nearest = difflib.get_close_matches(unknown[0], IDS, n=1, cutoff=0)[0]
        raise ValueError(f"names {unknown[0]}, which is not built in. The nearest is {nearest}")
    return switches


ENABLED = Setting(
    f"{_GROUP}.enabled",
    True,
    "Scan everything that is sent to a model for secrets.",
    workspace=Scope.TIGHTEN,
)
PATTERNS = Setting[dict[str, bool]](
    f"{_GROUP}.patterns", {}, "Turns built-in patterns on or off, by id.", parse=_switches
)
CUSTOM_PATTERNS = Setting[tuple[dict[str, str], ...]](
    f"{_GROUP}.customPatterns",
    (),
    "Your own patterns, each with an id, a regex and a description.",
    parse=parse_patterns,
)
# A key of its own, since a workspace's list would take the place of the user's.
PROJECT_PATTERNS = Setting[tuple[dict[str, str], ...]](
    f"{_GROUP}.projectPatterns",
    (),
    "A project's patterns, used beside your own.",
    workspace=Scope.TRUSTED,
    parse=parse_patterns,
)
ENTROPY_THRESHOLD = Setting(
    f"{_GROUP}.entropyThreshold",
    4.7,
    "Bits per character from which base64 counts as random. Scaled for other alphabets.",
    bounds=(0, 8),
)
ALL: tuple[Setting[Any], ...] = (
    ENABLED,
    PATTERNS,
    CUSTOM_PATTERNS,
    PROJECT_PATTERNS,
    ENTROPY_THRESHOLD,
)
