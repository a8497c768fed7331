"""A prompt that a model continues as it stands, with no chat template."""

from typing import Literal

from attrs import field, frozen
from attrs.validators import deep_iterable, ge, in_, instance_of

from onyx_kernel._turn import Turn

Role = Literal["chat", "completion", "nextEdit"]
"""What a model is used for. Each role may have a model of its own."""


@frozen
class Control:
    """One of a format's own tokens, such as `<|fim_prefix|>`. Never make one from a user's text.

    A model that has no token of this spelling reads it as plain text.
    """

    spelling: str = field(validator=instance_of(str))


_STRINGS = deep_iterable(instance_of(str), instance_of(tuple))


@frozen
class RawPrompt:
    """A request for `Onyx.complete`. A string among the `parts` is always read as plain text.

    The last part may stop inside a token: the reply goes on from exactly there.
    """

    parts: tuple[str | Control, ...] = field(
        validator=deep_iterable(instance_of((str, Control)), instance_of(tuple))
    )
    turn: Turn
    role: Literal["completion", "nextEdit"] = field(
        default="completion", kw_only=True, validator=in_(("completion", "nextEdit"))
    )
    max_tokens: int = field(default=128, kw_only=True, validator=ge(0))
    """0 only reads the prompt, so that a later one finds it cached. Other work goes first."""
    temperature: float = field(default=0.0, kw_only=True, validator=ge(0))
    stop: tuple[str, ...] = field(default=(), kw_only=True, validator=_STRINGS)
    """The reply ends before the first of these."""
    markers: tuple[str, ...] = field(default=(), kw_only=True, validator=_STRINGS)
    """The control tokens that the reply may hold, which arrive spelled out. Any other ends it."""
    expected: str = field(default="", kw_only=True, validator=instance_of(str))
    """Text that the reply will probably copy. It changes only how fast the reply comes."""
