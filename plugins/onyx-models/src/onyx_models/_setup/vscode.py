"""Copies Onyx's own settings, and MCP servers, from a VS Code profile."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import json5

from onyx_kernel import Onyx, OnyxError
from onyx_models import _neighbours

_PRODUCTS = ("Code", "Code - Insiders", "VSCodium", "Code - OSS")
_MOST_BYTES = 256 * 1024
_DEEPEST = 8


def offer_import(onyx: Onyx, chosen: Path | None) -> None:
    offered = False
    for profile in [chosen.absolute()] if chosen else _profiles():
        for path in (profile / "settings.json", profile / "mcp.json"):
            try:
                document = _read(path)
                offered |= _offer_settings(onyx, path, document)
                offered |= _offer_servers(onyx, path, document)
            except OnyxError as error:
                offered = True
                onyx.host.notify(f"\n{error}")
    if chosen and not offered:
        onyx.host.notify(f"{chosen} holds nothing new to import.")


def _profiles() -> list[Path]:
    bases = [
        os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config",
        Path.home() / "Library/Application Support",
        *filter(None, [os.environ.get("APPDATA")]),
    ]
    users = [Path(base, product, "User") for base in bases for product in _PRODUCTS]
    return [folder for user in users for folder in (user, *sorted(user.glob("profiles/*")))]


def _read(path: Path) -> Mapping[str, Any]:
    try:
        if not path.is_file():
            return {}
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is over {_MOST_BYTES >> 10} KB")
        text = path.read_text("utf-8-sig")
        if "onyx" not in text.lower() and "servers" not in text.lower():
            return {}
        # The brackets make a file with nothing but comments valid, as editors have it.
        match json5.loads(f"[{text}\n]"):
            case []:
                return {}
            case [dict() as document]:
                return document
        raise ValueError("it must hold one JSON object")
    except UnicodeDecodeError:
        raise OnyxError(f"Nothing was imported from {path}: it is not UTF-8.") from None
    except (OSError, ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")
        raise OnyxError(f"Nothing was imported from {path}: {cause}.") from None


def _offer_settings(onyx: Onyx, path: Path, document: Mapping[str, Any]) -> bool:
    known = dict(_known(onyx, document))
    wanted = {k: v for k, v in known.items() if _shown(v) != _shown(_neighbours.value(onyx, k))}
    if not wanted:
        return False
    lines = (
        f"  {key} = {_shown(value)}  (now {_shown(_neighbours.value(onyx, key))})"
        for key, value in wanted.items()
    )
    onyx.host.notify("\n".join([f"\n{path} holds settings for Onyx:", *lines]))
    if onyx.host.confirm("Import these settings?"):
        for key, value in wanted.items():
            try:
                onyx.settings.save(key, value)
            except OnyxError as error:
                onyx.host.notify(f"Left out: {error}")
    return True


def _known(onyx: Onyx, values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        key = prefix + name.strip()
        if not key.lower().startswith("onyx") or key.lower().startswith("onyxcode.onboarding."):
            continue
        if _neighbours.value(onyx, key) is not None:
            yield key, value
        elif isinstance(value, dict) and key.count(".") < _DEEPEST:
            yield from _known(onyx, value, f"{key}.")


def _offer_servers(onyx: Onyx, path: Path, document: Mapping[str, Any]) -> bool:
    if not (servers := _servers(document)):
        return False
    lines = (f"  {name}: {_target(entry)}" for name, entry in servers.items())
    onyx.host.notify("\n".join([f"\n{path} defines MCP servers:", *lines]))
    _neighbours.command(onyx, "mcp")
    if onyx.host.confirm("Import these servers? Onyx may then run them."):
        _neighbours.run(onyx, "mcp", "import", "--", str(path))
    return True


def _servers(document: Mapping[str, Any]) -> Mapping[str, Any]:
    """The first such object, since that is the one that `mcp import` takes."""
    for key, value in document.items():
        if isinstance(value, dict):
            if key.lower() in ("servers", "mcpservers", "mcp.servers"):
                return value
            if key.lower() == "mcp" and (inner := _servers(value)):
                return inner
    return {}


def _target(entry: object) -> str:
    """What it runs or calls. Its environment and headers may hold keys, and are not shown."""
    fields = entry if isinstance(entry, dict) else {}
    shown = (v for k, v in fields.items() if k.lower() in ("command", "args", "url"))
    return " ".join(" ".join(map(str, v)) if isinstance(v, list) else str(v) for v in shown)


def _shown(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)
