"""What an editor draws: Markdown, and the cards of tool calls. Pure."""

import json
import os
import re
from functools import partial
from pathlib import Path
from typing import Any, Literal

from acp import schema

from onyx_kernel import ToolCall, printable

Kind = Literal["read", "edit", "search", "execute", "think", "other"]

_KINDS: dict[str, Kind] = {
    "read_file": "read",
    "list_dir": "read",
    "search": "search",
    "write_file": "edit",
    "edit_file": "edit",
    "shell": "execute",
}
_LONGEST_TITLE = 120
_CODE_OR_MARKUP = re.compile(r"(`[^`\n]+`)|[\\`*_\[\]<>&#~|]")


def text(markdown: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=printable(markdown.replace("\r", "")))


def fenced(plain: str, syntax: str | None = None) -> str:
    plain = plain.replace("\r", "")  # Later, this could join backticks into a closing fence.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("``+", plain))])
    return f"{fence}{syntax or ''}\n{plain.rstrip()}\n{fence}"


def quoted(notice: str) -> str:
    """A name in a notice must not become a link, or an image that the editor would fetch."""
    escaped = partial(_CODE_OR_MARKUP.sub, lambda match: match[1] or f"\\{match[0]}")
    return "  \n".join(f"> {escaped(line)}" for line in notice.splitlines())


def title(plain: str) -> str:
    line = printable(" ".join(plain.split()))
    return line if len(line) <= _LONGEST_TITLE else f"{line[:_LONGEST_TITLE]}…"


def note(plain: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=text(fenced(plain)))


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


def card_of(call: ToolCall, path: Path | None) -> schema.ToolCallStart:
    subjects = [call.arguments.get("path"), *call.arguments.values()]
    subject = next((value for value in subjects if isinstance(value, str)), "")
    return card(
        f"{call.name} {subject}",
        _KINDS.get(call.name, "other"),
        raw_input=json.loads(_encodable(json.dumps(dict(call.arguments), ensure_ascii=False))),
        locations=[schema.ToolCallLocation(path=_encodable(str(path)))] if path else None,
    )


def proposal(call: ToolCall, path: Path, old: str | None) -> list[schema.FileEditToolCallContent]:
    """What an edit that has yet to run says that it will do."""
    match call.name, call.arguments:
        case "write_file", {"content": str(content)}:
            return [diff(path, old, content)]
        case "edit_file", {"old": str(span), "new": str(replacement)}:
            return [diff(path, span, replacement)]
    return []


def _encodable(exact: str) -> str:
    return exact.encode(errors="replace").decode()
