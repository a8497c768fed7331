"""One line of the log. Every later format must keep `seq`, `prev`, and `hash` in last place."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from attrs import frozen

from onyx_airgap._log.metadata import COUNTS, LABELS, LARGEST_COUNT

VERSION = 1
NO_HASH = "0" * 64

_START = b'{"kind":"'
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", re.ASCII)
_REQUIRED = {"kind": str, "ts": str, "net": bool, "v": int, "seq": int, "prev": str, "hash": str}
_TYPES = {
    **_REQUIRED,
    **dict.fromkeys(("workspace", *LABELS), str),
    **dict.fromkeys((*COUNTS, "torn", "lost", "pruned"), int),
}

Entry = Mapping[str, Any]


@frozen
class Line:
    file: str
    number: int
    text: bytes
    entry: Entry | None


def timestamp(moment: datetime) -> str:
    """Of one width, so that timestamps compare as strings."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def route(entry: Entry) -> str:
    """`local`, `network` or `blocked`. A refusal has `net` set, though nothing was sent."""
    if entry["kind"] == "blocked" or (entry["net"] and entry.get("outcome") == "deny"):
        return "blocked"
    return "network" if entry["net"] else "local"


def sealed(fields: Mapping[str, object], moment: datetime, previous: Entry | None) -> bytes:
    """The line that follows `previous`, without its line end."""
    entry = {
        "kind": fields["kind"],
        "ts": timestamp(moment),
        **fields,
        "v": VERSION,
        "seq": previous["seq"] + 1 if previous else 1,
        "prev": previous["hash"] if previous else NO_HASH,
    }
    body = json.dumps(entry, separators=(",", ":")).encode().removesuffix(b"}")
    return body + _seal(body)


def is_intact(text: bytes) -> bool:
    body = text.rpartition(b',"hash":"')[0]
    return text == body + _seal(body)


def _seal(body: bytes) -> bytes:
    return b',"hash":"%s"}' % hashlib.sha256(body).hexdigest().encode()


def is_torn(text: bytes) -> bool:
    """Whether it looks like a write that was cut off. A power cut can leave zeros."""
    text = text.rstrip(b"\0")
    return _START.startswith(text[: len(_START)]) and not text.endswith(b'"}')


def parse(text: bytes) -> Entry | None:
    """The entry, edited or not, or `None` if the line is not one. Unknown fields are kept."""
    try:
        entry = json.loads(text)
        if not (_REQUIRED.keys() <= entry.keys() and _TIMESTAMP.fullmatch(entry["ts"])):
            return None
        datetime.fromisoformat(entry["ts"])
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    for name, value in entry.items():
        if (wanted := _TYPES.get(name)) and type(value) is not wanted:
            return None
        if wanted is int and not 0 <= value <= LARGEST_COUNT:
            return None
    return dict(entry)
