"""Reads a server's JSON, where any field may be missing or of another type. Pure."""

import json
from typing import Any

Json = dict[str, Any]


def parsed(data: str | bytes) -> Json | None:
    """`None` unless it is a JSON object."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def at(value: object, *path: str) -> object:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text(value: object, *path: str) -> str:
    found = at(value, *path)
    return found if isinstance(found, str) else ""


def count(value: object, *path: str) -> int | None:
    found = at(value, *path)
    return found if type(found) is int and found >= 0 else None


def objects(value: object, *path: str) -> list[Json]:
    found = at(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []
