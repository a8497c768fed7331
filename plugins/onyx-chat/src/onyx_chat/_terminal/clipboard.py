"""The system clipboard."""

import base64
import os
import shutil
import sys

from onyx_kernel import Launch, Onyx, OnyxError

# Each program, after the variable that shows its desktop to be there.
_PROGRAMS = (
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
    ("PATH", ["pbcopy"]),
)


def copy_to_clipboard(onyx: Onyx, text: str) -> str:
    """Returns what to tell the user."""
    data = text.encode(errors="replace")
    for variable, argv in _PROGRAMS:
        if os.environ.get(variable) and shutil.which(argv[0]):
            child = onyx.spawn(Launch(argv, "clipboard", foreign=False))
            if child.stdin:
                with child.stdin:
                    child.stdin.write(data)
            if child.wait() == 0:
                return "Copied."
    if not sys.stderr.isatty():
        raise OnyxError("There is no clipboard here. Install wl-clipboard or xclip.")
    sys.stderr.write(f"\x1b]52;c;{base64.b64encode(data).decode()}\x07")
    return "Sent to the terminal's clipboard, if it accepts OSC 52."
