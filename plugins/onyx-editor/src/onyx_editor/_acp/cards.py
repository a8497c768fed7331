"""What an editor draws: Markdown, and the cards of tool calls. Pure."""

import json
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from acp import schema

from onyx_chat import events
from onyx_editor._acp.images import defused
from onyx_kernel import Effect, Tool, ToolCall, fenced, printable

Kind = Literal["read", "edit", "search", "execute", "fetch", "think", "other"]

_KINDS: dict[Effect, Kind] = {
    Effect.READ: "read",
    Effect.WRITE: "edit",
    Effect.EXECUTE: "execute",
    Effect.NETWORK: "fetch",
}
_LONGEST_TITLE = 120
_CODE_OR_MARKUP = re.compile(r"(`[^`\n]+`)|[\\`*_\[\]<>&#~|]")


def text(markdown: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=printable(markdown.replace("\r", "")))


def code(plain: str, syntax: str | None = None) -> str:
    # Later, a carriage return could join backticks into a closing fence.
    return fenced(plain.replace("\r", ""), syntax or "")


def quoted(notice: str) -> str:
    """A name in a notice must not become a link, or an image that the editor would fetch."""
    escaped = partial(_CODE_OR_MARKUP.sub, lambda match: match[1] or f"\\{match[0]}")
    return "  \n".join(f"> {escaped(line)}" for line in notice.splitlines())


def title(plain: str) -> str:
    line = defused(printable(" ".join(plain.split())))
    return line if len(line) <= _LONGEST_TITLE else f"{line[:_LONGEST_TITLE]}…"


def note(plain: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=text(code(plain)))


def diff(path: Path, old: str | None, new: str | None) -> schema.FileEditToolCallContent:
    return schema.FileEditToolCallContent(
        path=_encodable(str(path)), old_text=old and _encodable(old), new_text=_encodable(new or "")
    )


def card(plain_title: str, kind: Kind, **fields: Any) -> schema.ToolCallStart:
    """With an id of its own, since a model's ids for its calls come round again in each turn."""
    return schema.ToolCallStart(
        tool_call_id=os.urandom(8).hex(),
        title=title(plain_title),
        kind=kind,
        status="in_progress",
        **fields,
    )


def card_of(
    call: ToolCall, tool: Tool | None = None, path: Path | None = None
) -> schema.ToolCallStart:
    subjects = [*paths_of(call, tool), *call.arguments.values()]
    subject = next((value for value in subjects if isinstance(value, str)), "")
    return card(
        f"{call.name} {subject}",
        _kind_of(tool),
        raw_input=json.loads(_encodable(json.dumps(dict(call.arguments), ensure_ascii=False))),
        locations=[schema.ToolCallLocation(path=_encodable(str(path)))] if path else None,
    )


def paths_of(call: ToolCall, tool: Tool | None) -> list[str]:
    given = (call.arguments.get(name) for name in (*tool.writes, *tool.reads)) if tool else ()
    return [path for path in given if isinstance(path, str)]


def proposal(call: ToolCall, path: Path, old: str | None) -> list[schema.FileEditToolCallContent]:
    """What an edit that has yet to run says that it will do."""
    match call.arguments:
        case {"content": str(content)}:
            return [diff(path, old, content)]
        case {"old": str(span), "new": str(replacement)}:
            return [diff(path, span, replacement)]
    return []


def question(plain: str) -> schema.ToolCallStart:
    """Of several lines, the one that asks is the title."""
    lines = plain.splitlines() or [""]
    asking = lines[-1] if lines[-1].endswith("?") else lines[0]
    return card(asking, "other", content=None if title(asking) == plain else [note(plain)])


def sources(items: Sequence[events.Source], root: Path) -> schema.ToolCallStart:
    places = [
        schema.ToolCallLocation(path=_encodable(str(root / s.path)), line=s.lines and s.lines[0])
        for s in items
        if s.path
    ]
    listed = note("\n".join(item.label for item in items))
    shown = card("Sent with the question", "read", content=[listed], locations=places)
    return shown.model_copy(update={"status": "completed"})


def _kind_of(tool: Tool | None) -> Kind:
    if tool and tool.effect is Effect.READ and not tool.reads:
        return "think" if tool.pinned else "search"
    return _KINDS[tool.effect] if tool else "other"


def _encodable(exact: str) -> str:
    return exact.encode(errors="replace").decode()
