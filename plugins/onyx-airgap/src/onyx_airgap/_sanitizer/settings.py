"""The sanitizer's settings."""

from typing import Any

from onyx_kernel import Scope, Setting

ENABLED = Setting(
    "onyxcode.privacy.promptSanitizer.enabled",
    True,
    "Look for secrets in all that goes to a model.",
    workspace=Scope.TIGHTEN,
)
ALL: tuple[Setting[Any], ...] = (ENABLED,)
