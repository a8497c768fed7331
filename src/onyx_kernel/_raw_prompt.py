"""A prompt that a model continues as it stands, with no chat template."""

from typing import Literal

from attrs import field, frozen
from attrs.validators import deep_iterable, ge, in_, instance_of

from onyx_kernel._turn import Turn

Role = Literal["chat", "completion", "nextEdit"]
"""What a model is used for: `chat`, `completion` or `nextEdit`. Each may have its own model."""


@frozen
class Control:
    """A special token, such as `<|fim_prefix|>`. Never make one from a user's text.

    A model that lacks the token reads it as plain text.
    """

    spelling: str = field(validator=instance_of(str))


_STRINGS = deep_iterable(instance_of(str), instance_of(tuple))


@frozen
class RawPrompt:
    """A request for `Onyx.complete`. Strings among the `parts` never become special tokens.

    The last part may end in the middle of a token, and the reply continues from exactly there.
    """

    parts: tuple[str | Control, ...] = field(
        validator=deep_iterable(instance_of((str, Control)), instance_of(tuple))
    )
    turn: Turn
    role: Literal["completion", "nextEdit"] = field(
        default="completion", kw_only=True, validator=in_(("completion", "nextEdit"))
    )
    max_tokens: int = field(default=128, kw_only=True, validator=ge(0))
    """0 only prefills, at low priority, so that a later prompt finds the cache warm."""
    temperature: float = field(default=0.0, kw_only=True, validator=ge(0))
    stop: tuple[str, ...] = field(default=(), kw_only=True, validator=_STRINGS)
    """The reply ends before the first of these."""
    markers: tuple[str, ...] = field(default=(), kw_only=True, validator=_STRINGS)
    """The special tokens that may appear in the reply, as text. Any other ends it."""
    expected: str = field(default="", kw_only=True, validator=instance_of(str))
    """Text that the reply will probably copy, for draft tokens. It affects only speed."""
    min_confidence: float = field(default=0.0, kw_only=True, validator=ge(0))
    """A backend that knows a line's probability ends the reply, as `unsure`, below this."""
    is_draft: bool = field(default=False, kw_only=True)
    """It is written ahead of the user's typing, so the backend may stop after one line."""
