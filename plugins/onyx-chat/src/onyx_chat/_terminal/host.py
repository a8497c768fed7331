"""The terminal, with replies drawn as Markdown."""

from collections.abc import Iterable

from rich.console import Console

from onyx_chat._terminal.markdown import stream_markdown
from onyx_kernel import Terminal


class MarkdownTerminal(Terminal):
    def stream(self, pieces: Iterable[str]) -> None:
        stream_markdown(Console(), pieces)

    def show(self, text: str, syntax: str | None = None) -> None:
        if syntax == "markdown":
            self.stream([text])
        else:
            super().show(text, syntax)
