"""The two signs that a model has dropped code by accident."""

from attrs import frozen

from onyx_chat._changes.lines import edits_between, lines_of

SHRUNK_BELOW = 0.3
LARGE_REWRITE = 100
LONG_FILE = 50


@frozen
class Danger:
    trigger: str
    reason: str


def danger_in(old: str, new: str) -> Danger | None:
    old, new = (text.removeprefix("\ufeff").replace("\r\n", "\n") for text in (old, new))
    if len(new) < SHRUNK_BELOW * len(old):
        return Danger("shrink", f"would shrink to {100 * len(new) // len(old)}% of its size")
    lines = lines_of(old)
    changed = sum(e.end - e.start + len(e.lines) for e in edits_between(lines, lines_of(new)))
    if len(lines) >= LONG_FILE and changed >= LARGE_REWRITE:
        return Danger("large_rewrite", f"would have {changed} lines added or removed")
    return None
