"""The declaration of one setting, and the kernel's own."""

import json
from collections.abc import Callable
from enum import Enum
from typing import Any, Generic, TypeVar, cast

from attrs import field, frozen

T = TypeVar("T")

_TYPE_NAMES: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    tuple: "a list of strings",
    dict: "an object",
}


class Scope(Enum):
    """Whether a project's own settings files may set a key."""

    ALWAYS = "always"
    TRUSTED = "once the folder is trusted"
    """After `onyx trust`."""
    TIGHTEN = "only to true"
    """Only to `true`."""
    NEVER = "never"


@frozen
class Setting(Generic[T]):
    """Declares a setting. A value must have the type of `default`; a tuple is a list of strings.

    For any other shape give `parse`, which converts the JSON value or raises `ValueError`.
    """

    key: str
    default: T
    description: str
    workspace: Scope = field(default=Scope.NEVER, kw_only=True)
    choices: tuple[str, ...] = field(default=(), kw_only=True)
    bounds: tuple[float, float] | None = field(default=None, kw_only=True)
    parse: Callable[[Any], T] | None = field(default=None, kw_only=True)


def checked(setting: Setting[T], value: Any) -> T:
    """`value` as the setting's type. Raises `ValueError` with what it should have been."""
    kind, given = type(setting.default), json.dumps(value, default=repr)[:80]
    if setting.parse:
        try:
            return setting.parse(value)
        except (TypeError, LookupError, AttributeError) as error:
            raise ValueError(f"cannot be {given}") from error
    if kind is tuple and isinstance(value, list) and all(isinstance(v, str) for v in value):
        value = tuple(value)
    if setting.choices:
        value = next((c for c in setting.choices if c.lower() == str(value).lower()), None)
        if value is None:
            raise ValueError(f"must be one of {', '.join(setting.choices)}, not {given}")
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ValueError(f"must be {_TYPE_NAMES.get(kind, kind.__name__)}, not {given}")
    if setting.bounds and not setting.bounds[0] <= value <= setting.bounds[1]:
        raise ValueError(f"must be from {setting.bounds[0]} to {setting.bounds[1]}, not {given}")
    return cast(T, value)


DISABLED_PLUGINS = Setting[tuple[str, ...]]("onyx.plugins.disabled", (), "Plugins not to load.")
AI_DISABLED = Setting(
    "onyx.privacy.workspaceAiDisabled",
    False,
    "The kill switch: turns off every AI feature in this project.",
    workspace=Scope.TIGHTEN,
)
BACKEND = Setting(
    "onyxcode.ai.backend",
    "auto",
    "The model backend, by name. auto uses your server if you set one, or else the local engine.",
    workspace=Scope.TRUSTED,
)
KERNEL_SETTINGS = (DISABLED_PLUGINS, AI_DISABLED, BACKEND)
