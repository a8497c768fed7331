"""What a plugin returns from a hook that fails closed."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from attrs import field, frozen
from attrs.validators import in_

_LENIENT_TO_STRICT = ("allow", "ask", "deny")


@frozen
class Verdict:
    """A decision, with the reason that the user and the model are given."""

    decision: Literal["allow", "ask", "deny"] = field(validator=in_(_LENIENT_TO_STRICT))
    reason: str = ""
    always: Mapping[str, Callable[[], object]] = field(factory=dict, kw_only=True, eq=False)
    """With "ask" about a tool call: "always allow" choices by label. The chosen one is called."""


def strictest(verdicts: Iterable[Verdict], default: Verdict) -> Verdict:
    return max(verdicts, key=lambda v: _LENIENT_TO_STRICT.index(v.decision), default=default)
