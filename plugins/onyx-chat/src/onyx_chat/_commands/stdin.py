"""Piped input."""

import select
import sys
from contextlib import suppress

from onyx_kernel import Host, OnyxError

MAX_BYTES = 8 * 1024 * 1024
_PATIENCE_SECONDS = 2


def read_stdin() -> str:
    data = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_BYTES:
        raise OnyxError(f"The piped input is over the limit of {MAX_BYTES >> 20} MB.")
    if b"\0" in data:
        raise OnyxError("The piped input is binary or UTF-16. Onyx reads UTF-8 text.")
    return data.decode("utf-8-sig", errors="replace")


def piped_text(host: Host) -> str:
    """What is piped in. Editors and CI runners leave stdin open and silent, so it is timed."""
    if not sys.stdin or sys.stdin.isatty():
        return ""
    with suppress(OSError):  # Windows cannot wait on a pipe, nor anyone on an in-memory stream.
        if not select.select([sys.stdin], [], [], _PATIENCE_SECONDS)[0]:
            host.notify(f"Nothing came on stdin in {_PATIENCE_SECONDS} s. To wait, pass --stdin.")
            return ""
    return read_stdin()
