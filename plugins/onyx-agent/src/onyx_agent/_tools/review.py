"""Which changes wait for a Keep. Pure."""

from collections import Counter

from onyx_agent._modes.mode import Mode
from onyx_chat import Revision

_SHRUNK_BELOW = 0.3
_FEW_LINES = 10
_MANY_LINES = 100
_LARGE_SHARE = 1 / 3


def reason_to_wait(
    mode: Mode, revision: Revision, *, is_protected: bool, is_pending: bool
) -> str | None:
    """For the user to read. `None` if the change may go straight to disk."""
    if is_protected:
        return "This file is protected: it controls what Onyx or your editor may do."
    if revision.by_light_model:
        return "A light model rewrote the whole file, so review it for lost code."
    if revision.old and _removes_much(revision.old, revision.new):
        return "It removes a large part of the file."
    if is_pending:
        return "It builds on a change that waits for your Keep."
    if revision.old is not None and mode is not Mode.AUTO:
        return "It waits for your Keep."
    return None


def _removes_much(old: str, new: str) -> bool:
    before, after = (Counter(filter(None, map(str.strip, t.split("\n")))) for t in (old, new))
    gone = (before - after).total()
    limit = min(max(_FEW_LINES, before.total() * _LARGE_SHARE), _MANY_LINES)
    return gone >= limit or len(new) < _SHRUNK_BELOW * len(old)
