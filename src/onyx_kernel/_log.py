"""Where `logging` goes: `onyx.log` in the home of the Onyx that the code acts for.

An exception's message can quote a prompt or a file, so a traceback is written without it.
"""

import logging
import os
import traceback
from contextlib import suppress

from onyx_kernel._cli.terminal import printable
from onyx_kernel._host import Host
from onyx_kernel._scope import current
from onyx_kernel._tool import ToolCall, ToolResult

LOG_NAME = "onyx.log"
_MOST_BYTES = 1 << 20


class LoggingHost(Host):
    """The host of an `Onyx` that was given none. Its notices are warnings of the logger `onyx`."""

    def notify(self, message: str) -> None:
        # Not the logger `onyx_kernel`, whose records go to the file: a notice may quote the user.
        logging.getLogger("onyx").warning("%s", printable(message))

    def tool_ended(self, call: ToolCall, result: ToolResult) -> None:
        if result.failed:
            super().tool_ended(call, result)


def log_failure(what: str, error: BaseException) -> None:
    """The record holds no exception, so an embedding program's handlers get no message either."""
    logging.getLogger("onyx_kernel").error("%s\n%s", what, _traceback(error))


def capture(package: str) -> None:
    """Send the records of a package's loggers to the file. A library's could hold any text."""
    logging.getLogger(package).addHandler(_HANDLER)


def _traceback(error: BaseException | None) -> str:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.insert(0, error)
        error = error.__cause__ or error.__context__
    return "\n".join(
        "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(link.__traceback__))
        + type(link).__qualname__
        for link in chain
    )


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {record.getMessage()}"
        return f"{line}\n{_traceback(record.exc_info[1])}" if record.exc_info else line


class _HomeLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if onyx := current():
            path = onyx.home / LOG_NAME
            with suppress(Exception):  # A full disk must not turn one failure into two.
                onyx.home.mkdir(parents=True, exist_ok=True)
                if path.exists() and path.stat().st_size > _MOST_BYTES:
                    path.replace(path.with_suffix(".log.1"))
                with open(path, "ab", opener=lambda name, how: os.open(name, how, 0o600)) as file:
                    file.write(self.format(record).encode(errors="replace") + b"\n")


_HANDLER = _HomeLog()
_HANDLER.setFormatter(_Formatter())
capture("onyx_kernel")
