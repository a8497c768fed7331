"""What makes an edit destructive: the signs that a model has dropped code by accident."""

from collections import Counter

from attrs import evolve, frozen

from onyx_chat._merge import gutted, lines_of, splices

SHRUNK_BELOW = 0.3
FEW_LINES = 10
MANY_LINES = 100
LARGE_SHARE = 1 / 3
LONG_FILE = 50


@frozen
class Danger:
    reason: str
    loses_code: bool
    """Then it never goes to disk without a Keep, and the user is warned."""
    trigger: str = ""
    """Set if it is so large that a code block is not even staged without the user's yes."""
    part: str = "a large part of the file"


def danger_in(old: str, new: str) -> Danger | None:
    old, new = (text.replace("\r\n", "\n") for text in (old, new))
    if len(new) < SHRUNK_BELOW * len(old):
        return Danger(f"would shrink to {100 * len(new) // len(old)}% of its size", True, "shrink")
    lines, after = lines_of(old), lines_of(new)
    had, has = (Counter(filter(None, map(str.strip, each))) for each in (lines, after))
    gone = (had - has).total()
    loses_code = gone >= min(max(FEW_LINES, had.total() * LARGE_SHARE), MANY_LINES)
    changed = sum(each.end - each.start + len(each.lines) for each in splices(lines, after))
    danger = Danger(f"would lose {gone} lines", loses_code)
    if not loses_code and (function := gutted(old, new)):
        danger = evolve(danger, loses_code=True, part=f"most of {function}")
    if len(lines) >= LONG_FILE and changed >= MANY_LINES:
        reason = f"would have {changed} lines added or removed"
        return evolve(danger, reason=reason, trigger="large_rewrite")
    return danger if danger.loses_code else None
