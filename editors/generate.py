"""Writes what the VS Code extension takes from Onyx: protocol types, settings and a schema."""

import inspect
import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs
from lsprotocol.types import Diagnostic, PublishDiagnosticsParams

from onyx_chat import events
from onyx_editor._lsp import protocol
from onyx_kernel import Onyx, Scope, Setting

ROOT = Path(__file__).parent.parent
EXTENSION = ROOT / "editors" / "vscode"

_SCALARS = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}
_OPAQUE = (Any, Diagnostic)
_ASKING = (events.Question, events.Approval)

_SECTIONS = {
    "Privacy": ("onyx.privacy.", "onyxcode.privacy."),
    "AI": ("onyxcode.ai.",),
    "Chat": ("onyxcode.chat.",),
    "Agent": ("onyxcode.agent.",),
    "Autocomplete": ("onyxcode.autocomplete.", "onyxcode.nextEdit.", "onyxcode.ai.fim"),
    "Codebase Index": ("onyxcode.index.", "onyxcode.ai.rag."),
    "Git Helpers": ("onyxcode.git.",),
    "Other": ("",),
}
"""A key goes to the section of its longest prefix."""
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", dict: "object"}
_PATTERN = {
    "type": "object",
    "required": ["id", "regex"],
    "properties": {name: {"type": "string"} for name in ("id", "regex", "description")},
}
_PARSED: Mapping[str, Mapping[str, object]] = {
    "customPatterns": {"items": _PATTERN},
    "projectPatterns": {"items": _PATTERN},
    "gpuLayers": {"type": ["string", "integer"]},
}
"""The shapes that a default does not tell, by the last word of the key."""
_WORKSPACE_NOTES = {
    Scope.TRUSTED: " A workspace can set it once you trust the folder.",
    Scope.TIGHTEN: " A workspace can turn it on, but not off.",
}


class TypeScript:
    """Declares each class when it is first named."""

    def __init__(self) -> None:
        self._declared: dict[str, tuple[type, str]] = {}

    def module(self) -> str:
        drawn = [getattr(events, name) for name in events.__all__]
        union = [f"  | {self._object(kind)}" for kind in drawn if _is_drawn(kind)]
        self._named(protocol.ServerFeatures, "camel")
        tables = [
            self._table("Requests", protocol.REQUESTS, "optional", "camel"),
            self._table("Notifications", protocol.NOTIFICATIONS, "optional"),
            self._table("ServerRequests", protocol.SERVER_REQUESTS, "camel", "camel"),
            self._table("ServerNotifications", protocol.SERVER_NOTIFICATIONS, "camel"),
        ]
        parts = [
            "// The methods that `onyx lsp` adds to the Language Server Protocol.\n"
            "// Written from onyx_editor/_lsp/protocol.py by `./run python editors/generate.py`.",
            f"export const PROTOCOL_VERSION = {protocol.VERSION};",
            "export type ChatEvent =\n" + "\n".join(union) + ";",
            *(text for _, (_, text) in sorted(self._declared.items())),
            *tables,
        ]
        return "\n\n".join(parts) + "\n"

    def _table(self, name: str, methods: Mapping[str, Any], *styles: str) -> str:
        rows = []
        for method, given in methods.items():
            params, *result = given if isinstance(given, tuple) else [given]
            types = [self._type(params, styles[0]) if params else "undefined"]
            types += [self._type(kind, styles[-1]) for kind in result]
            rows.append(f"  '{method}': {f'[{types[0]}, {types[1]}]' if result else types[0]};")
        return "\n".join([f"export interface {name} {{", *rows, "}"])

    def _type(self, kind: Any, style: str) -> str:
        """`style` is `data` inside an event. In `optional`, a client may leave out defaults."""
        origin, arguments = get_origin(kind), get_args(kind)
        inner = [self._type(each, style) for each in arguments if origin is not Literal]
        if kind is None or kind in _SCALARS:
            return _SCALARS[kind or NoneType]
        if kind in _OPAQUE or kind is ...:
            return "unknown"
        if kind is events.Event:
            return "ChatEvent"
        if origin is Literal:
            return " | ".join(f"'{value}'" for value in arguments)
        if origin in (Union, UnionType):
            return " | ".join(inner)
        if origin is tuple and ... not in arguments:
            return f"[{', '.join(inner)}]"
        if origin in (tuple, list, Sequence):
            return f"({inner[0]})[]" if "|" in inner[0] else f"{inner[0]}[]"
        if origin is Mapping:
            return f"Record<{', '.join(inner)}>"
        return self._named(kind, "data" if kind in _ASKING else style)

    def _named(self, kind: type, style: str) -> str:
        name = "Diagnostics" if kind is PublishDiagnosticsParams else kind.__name__
        if name not in self._declared:
            about = kind.__doc__ if kind.__module__.startswith("onyx") else None
            comment = f"/** {' '.join(inspect.cleandoc(about).split())} */\n" if about else ""
            members = "".join(f"  {member};\n" for member in self._members(kind, style))
            self._declared[name] = kind, f"{comment}export interface {name} {{\n{members}}}"
        if self._declared[name][0] is not kind:
            raise TypeError(f"Two classes are named {name}.")
        return name

    def _object(self, kind: type) -> str:
        return f"{{ {'; '.join(self._members(kind, 'data'))} }}"

    def _members(self, kind: type, style: str) -> Iterator[str]:
        if issubclass(kind, events.Event):
            yield f"type: '{re.sub(r'(?<!^)(?=[A-Z])', '_', kind.__name__).lower()}'"
        for field in attrs.fields(attrs.resolve_types(kind)):
            if style == "data" and not (field.eq and field.metadata.get("data", True)):
                continue
            name = field.name if style == "data" else protocol.camel_case(field.name)
            text = self._type(field.type, style)
            if style == "optional" and field.default is not attrs.NOTHING:
                name, text = f"{name}?", text.removesuffix(" | null")
            yield f"{name}: {text}"


def _is_drawn(kind: object) -> bool:
    is_event = isinstance(kind, type) and issubclass(kind, events.Event)
    return is_event and kind not in (events.Event, *_ASKING)


def configuration(settings: Sequence[Setting[Any]]) -> list[dict[str, Any]]:
    """The sections of the Settings editor."""
    sections: dict[str, dict[str, Any]] = {title: {} for title in _SECTIONS}
    prefixes = sorted((p, title) for title, all_ in _SECTIONS.items() for p in all_)
    for setting in sorted(settings, key=lambda setting: setting.key):
        *_, title = (title for prefix, title in prefixes if setting.key.startswith(prefix))
        sections[title][setting.key] = _property(setting)
    return [
        {"title": title, "order": order, "properties": properties}
        for order, (title, properties) in enumerate(sections.items(), 1)
    ]


def _property(setting: Setting[Any]) -> dict[str, Any]:
    default = setting.default
    schema: dict[str, Any] = {"type": _JSON_TYPES.get(type(default), ["number", "null"])}
    if isinstance(default, tuple):
        schema = {"type": "array", "items": {"type": "string"}}
    elif isinstance(default, dict):
        schema["additionalProperties"] = {"type": "boolean"}
    schema |= _PARSED.get(setting.key.rpartition(".")[2], {})
    if setting.choices:
        schema["enum"] = setting.choices
    if setting.bounds:
        schema["minimum"], schema["maximum"] = setting.bounds
    # Of a "machine" setting, VS Code reads only the user's value, and Settings Sync skips it.
    scope = "machine" if setting.workspace is Scope.NEVER else "resource"
    description = setting.description + _WORKSPACE_NOTES.get(setting.workspace, "")
    return {**schema, "default": default, "scope": scope, "description": description}


def _first_party_settings() -> list[Setting[Any]]:
    names = {path.parent.name for path in ROOT.glob("plugins/*/pyproject.toml")}
    with tempfile.TemporaryDirectory() as empty, Onyx(empty, home=empty, installed=names) as onyx:
        if missing := names - {plugin.name for plugin in onyx.plugins if not plugin.error}:
            raise RuntimeError(f"Not loaded: {', '.join(sorted(missing))}. See `onyx doctor`.")
        return list(onyx.settings.declared.values())


def _manifest() -> str:
    """Only the sections of settings after the first, which holds the extension's own, are ours."""
    text = (EXTENSION / "package.json").read_text(encoding="utf-8")
    manifest = json.loads(text)
    manifest["contributes"]["configuration"][1:] = configuration(_first_party_settings())
    fresh = json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
    return text if json.loads(fresh) == json.loads(text) else fresh


def generated() -> dict[Path, str]:
    schema = files("onyx_agent") / "_permissions" / "permissions.schema.json"
    return {
        EXTENSION / "src" / "protocol.ts": TypeScript().module(),
        EXTENSION / "package.json": _manifest(),
        EXTENSION / "generated" / "permissions.schema.json": schema.read_text(encoding="utf-8"),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
