"""Editors: a language server, and an agent for the Agent Client Protocol."""

import click

from onyx_editor._acp.command import acp
from onyx_editor._editor_onyx import attachments
from onyx_editor._lsp.command import lsp
from onyx_kernel import Prompt, Purpose, hookimpl


@hookimpl
def register_commands() -> list[click.Command]:
    return [lsp, acp]


@hookimpl
def on_prompt(prompt: Prompt) -> None:
    if prompt.purpose is Purpose.TURN:
        prompt.context += attachments()
