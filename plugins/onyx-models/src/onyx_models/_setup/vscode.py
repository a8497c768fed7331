"""Copies Onyx's own settings, and MCP servers, from a VS Code profile."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from onyx_kernel import McpServers, MissingPlugin, Onyx, OnyxError, parse_jsonc, read_config

_PRODUCTS = ("Code", "Code - Insiders", "VSCodium", "Code - OSS")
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
        text = read_config(path)
        is_of_interest = "onyx" in text.lower() or "servers" in text.lower()
        return parse_jsonc(text) if is_of_interest else {}
    except (OnyxError, ValueError) as error:
        raise OnyxError(f"Nothing was imported from {path}: {str(error).rstrip('.')}.") from None


def _offer_settings(onyx: Onyx, path: Path, document: Mapping[str, Any]) -> bool:
    known = dict(_known(onyx, document))
    wanted = {k: v for k, v in known.items() if _shown(v) != _shown(onyx.settings.get(k))}
    if not wanted:
        return False
    lines = (
        f"  {key} = {_shown(value)}  (now {_shown(onyx.settings.get(key))})"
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
        if key.lower() in onyx.settings.declared:
            yield key, value
        elif isinstance(value, dict) and key.count(".") < _DEEPEST:
            yield from _known(onyx, value, f"{key}.")


def _offer_servers(onyx: Onyx, path: Path, document: Mapping[str, Any]) -> bool:
    if not (mcp := onyx.find(McpServers)):
        if any(key.lower().startswith(("mcp", "servers")) for key in document):
            raise MissingPlugin(f"Importing the MCP servers in {path}", "onyx-agent")
        return False
    if not (servers := mcp.preview_file(path) if document else {}):
        return False
    lines = (f"  {name}: {target}" for name, target in servers.items())
    onyx.host.notify("\n".join([f"\n{path} defines MCP servers:", *lines]))
    if onyx.host.confirm("Import these servers? Onyx may then run them."):
        mcp.import_file(path)
    return True


def _shown(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)
