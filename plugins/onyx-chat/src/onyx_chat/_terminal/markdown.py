"""Draws Markdown as it streams in. A finished block is printed once; only the last is redrawn."""

import time
from collections.abc import Iterable

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment, SegmentLines

from onyx_kernel import printable

# With HTML off, `List<T>` and `<div>` are shown instead of dropped.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_SHORTEST_PAUSE = 0.05
_PAUSE_PER_DRAWING_TIME = 20  # The model needs the processor more than the screen does.


def stream_markdown(console: Console, pieces: Iterable[str]) -> None:
    text, due = "", 0.0
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stderr=False)
    try:
        for piece in pieces:
            text += piece.replace("\r", "")
            if (started := time.monotonic()) < due:
                continue
            live.start()  # Not before the first text: until then the line shows progress.
            finished, text = split_finished(text)
            # What has scrolled off the screen cannot be redrawn, so only the end is shown.
            last_lines = _lines(console, text)[-max(console.height - 2, 1) :]
            live.update(SegmentLines(last_lines, new_lines=True), refresh=not finished)
            if finished:
                console.print(SegmentLines([*_lines(console, finished), []], new_lines=True))
            drawing = time.monotonic() - started
            due = started + max(_SHORTEST_PAUSE, drawing * _PAUSE_PER_DRAWING_TIME)
    finally:
        live.update("")
        live.stop()
        console.print(SegmentLines(_lines(console, text), new_lines=True))


def split_finished(text: str) -> tuple[str, str]:
    """The blocks that more text cannot change, and the rest."""
    lines = text.split("\n")
    blocks = _PARSER.parse("\n".join(lines[:-1]))  # Half a line may yet become something else.
    last = max((token.map[0] for token in blocks if token.level == 0 and token.map), default=0)
    return "".join(f"{line}\n" for line in lines[:last]), "\n".join(lines[last:])


def _lines(console: Console, text: str) -> list[list[Segment]]:
    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = [t for token in _PARSER.parse(printable(text)) for t in _captioned(token)]
    return [
        # Again, since Markdown can spell a control character as an entity.
        [Segment(printable(segment.text), segment.style) for segment in line]
        for line in console.render_lines(markdown, pad=False)
    ]


def _captioned(token: Token) -> list[Token]:
    """Turns the path of ```python:a.py into a line above the block."""
    language, _, path = token.info.partition(":")
    if token.type != "fence" or not path.strip():
        return [token]
    caption = _PARSER.parse("**path**")
    for child in caption[1].children or ():
        child.content = child.content and path.strip()
    return [*caption, token.copy(info=language)]
