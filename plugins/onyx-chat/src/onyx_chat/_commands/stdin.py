"""Piped input."""

import sys
import threading

from onyx_kernel import Host, OnyxError, decode

MAX_BYTES = 8 * 1024 * 1024
_PATIENCE_SECONDS = 2


def read_stdin() -> str:
    data = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_BYTES:
        raise OnyxError(
            f"The piped input is over the limit of {MAX_BYTES >> 20} MB. Pass it through `tail`."
        )
    return decode(data, "The piped input")


def piped_text(host: Host) -> str:
    """All that is piped in, however long it takes."""
    if not sys.stdin or sys.stdin.isatty():
        return ""
    hint = "Waiting for the piped input to end. If there is none, pass --no-stdin."
    sign = threading.Timer(_PATIENCE_SECONDS, host.notify, [hint])
    sign.start()
    try:
        return read_stdin()
    finally:
        sign.cancel()
        sign.join()
