"""The terminal as a `Host`. Results go to stdout, and all else to stderr."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import click

from onyx_kernel._host import Host
from onyx_kernel._tool import ToolCall

_UNPRINTABLE = re.compile(
    # Controls, surrogates, and the overrides that make a command read in another order.
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]|\r(?!\n)"
)
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def printable(text: str) -> str:
    """`text` with control characters shown as symbols, so that it cannot drive a terminal."""
    return _UNPRINTABLE.sub(lambda m: chr(0x2400 + ord(m[0])) if m[0] < " " else "\ufffd", text)


class Terminal(Host):
    """A `Host` for a terminal. Results go to stdout, and all else to stderr."""

    _is_mid_line = False
    """Whether a reply has left its line open. On the class, since there is one screen."""

    def confirm(self, question: str) -> bool:
        return _attended() and click.confirm(printable(question), err=True)

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        if not _attended():
            return None
        self.notify("\n".join([question, *(f"  {n}. {o}" for n, o in enumerate(options, 1))]))
        numbered = {str(number): option for number, option in enumerate(options, 1)}
        while True:
            typed = click.prompt("Choice", "1", err=True).strip().lower()
            # The start of an option will do, so that y and n work as people expect.
            named = [option for option in options if option.lower().startswith(typed)]
            if chosen := numbered.get(typed) or (named[0] if len(named) == 1 else None):
                return chosen
            self.notify(f"Type a number from 1 to {len(options)}.")

    def approve(self, call: ToolCall, question: str, always: Sequence[str]) -> bool | str:
        if not always:
            return self.confirm(question)
        # Enter takes the first choice, so that must be the safe one.
        chosen = self.choose(question, ["No", "Yes, this once", *always])
        return str(chosen) if chosen in always else chosen == "Yes, this once"

    def notify(self, message: str) -> None:
        click.echo(_fresh_line() + printable(message), err=True)

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """One line that rewrites itself; in a log, a line every five seconds."""
        live = _is_terminal(sys.stderr)
        interval = 0.1 if live else 5
        due = time.monotonic() + interval

        def report(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + interval
                line = f"{printable(label)}: {100 * done // max(total, 1)}%"
                click.echo(_fresh_line() + line, err=True, nl=not live)

        if live:
            click.echo(_fresh_line() + printable(label), err=True, nl=False)
        try:
            yield report
        finally:
            click.echo(_fresh_line(), err=True, nl=False)

    def show(self, text: str, syntax: str | None = None) -> None:
        lines = printable(text).removesuffix("\n").split("\n")
        if syntax == "diff":
            lines = [click.style(line, fg=_DIFF_COLOURS.get(line[:1])) for line in lines]
        click.echo("\n".join(lines))

    def stream(self, pieces: Iterable[str]) -> None:
        try:
            for piece in pieces:
                if text := printable(piece.replace("\r", "")):
                    click.echo(text, nl=False)
                    Terminal._is_mid_line = not text.endswith("\n")
        finally:
            _end_line()


def _end_line() -> None:
    if Terminal._is_mid_line:
        Terminal._is_mid_line = False
        click.echo()


def _attended() -> bool:
    return _is_terminal(sys.stdin) and _is_terminal(sys.stderr)


def _fresh_line() -> str:
    """Makes room for a notice. It takes the place of a progress line, but never of a reply."""
    if not _is_terminal(sys.stderr):
        return ""
    if _is_terminal(sys.stdout):
        _end_line()
    return "\r\x1b[K"


def _is_terminal(stream: TextIO | None) -> bool:
    """A stream that the shell has closed is `None`."""
    return stream is not None and stream.isatty()
