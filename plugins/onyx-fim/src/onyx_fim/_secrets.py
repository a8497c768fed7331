"""Redacts a window so that none of its cuts can split a secret and so hide it from the guards."""

from onyx_fim._templates import Gap
from onyx_fim._window import Window
from onyx_kernel import Onyx, Turn

_MARGIN = 4000


def redacted_gap(onyx: Onyx, text: str, window: Window, turn: Turn) -> Gap | None:
    """The window as the guards leave it, or `None` if the cursor is inside a secret."""
    gap = window.gap
    around = text[max(0, window.start - _MARGIN) : window.end + _MARGIN]
    (whole,) = onyx.redact([around], turn)
    if whole == around:
        return gap
    # Each is redacted alone. Where that differs from the whole, it holds part of a secret.
    before, prefix, suffix = (
        onyx.redact([part], turn)[0] for part in (gap.prefix + gap.typed, gap.prefix, gap.suffix)
    )
    upper, lower = before.split("\n"), suffix.split("\n")
    while len(upper) > 1 and "\n".join(upper) not in whole:
        del upper[0]
    while len(lower) > 1 and "\n".join(lower) not in whole:
        del lower[-1]
    kept, suffix = "\n".join(upper), "\n".join(lower)
    if kept + suffix not in whole:
        return None
    prefix = prefix if kept.startswith(prefix) else kept
    return Gap(prefix, kept[len(prefix) :], suffix)
