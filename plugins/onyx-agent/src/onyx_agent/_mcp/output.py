"""A tool's answer as text for the model."""

import json

import mcp_types as types


def text_of(result: types.CallToolResult, longest: int) -> str:
    parts = [_text(block) for block in result.content]
    if not parts and result.structured_content is not None:
        parts = [json.dumps(result.structured_content, ensure_ascii=False)]
    text = "\n".join(parts) or "(no output)"
    if len(text) <= longest:
        return text
    return (
        f"{text[:longest]}\n[Cut: these are the first {longest:,} of {len(text):,} characters."
        " Ask for less.]"
    )


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.ResourceLink():
            return f"[A link to {block.name}: {block.uri}]"
    return f"[Left out: {block.type} content, which is not text.]"
