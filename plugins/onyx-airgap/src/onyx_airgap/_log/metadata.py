"""What the log keeps of an event: fixed fields, holding labels and counts."""

import re

from onyx_kernel import Event

WITHHELD = "<withheld>"
LABELS = ("model", "name", "outcome")
COUNTS = ("tokens_in", "tokens_out", "latency_ms", "count")
LARGEST_COUNT = 2**53

_LONGEST = 120
_MOST_WORDS = 4
_KIND = re.compile(r"[A-Za-z][A-Za-z0-9_.:-]{0,47}")
_PROSE_OR_CODE = re.compile(r'[?!;=<>{}"`\u3001\u3002\uff01\uff0c\uff1f]')


def metadata(event: Event, workspace: str) -> dict[str, object]:
    """Trusts none of the event's types, since any plugin can make one."""
    is_kind = isinstance(event.kind, str) and _KIND.fullmatch(event.kind)
    fields = {
        "kind": event.kind if is_kind else WITHHELD,
        "workspace": workspace[:_LONGEST],
        **{name: _label(getattr(event, name)) for name in LABELS},
        **{name: _count(getattr(event, name)) for name in COUNTS},
        "net": bool(event.net),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _label(value: object) -> str | None:
    if value is None or value == "":
        return None
    # Withheld whole and not cut short, because the start of a prompt is still a prompt.
    if (
        isinstance(value, str)
        and len(value) <= _LONGEST
        and value.isprintable()
        and len(value.split()) <= _MOST_WORDS
        and not _PROSE_OR_CODE.search(value)
    ):
        return value
    return WITHHELD


def _count(value: object) -> int | None:
    if isinstance(value, int | float) and 0 <= value <= LARGEST_COUNT:
        return round(value)
    return None
