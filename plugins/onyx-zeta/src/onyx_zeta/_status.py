"""The status pill. It reads settings only, since asking a backend would load the model."""

from pathlib import PurePath

from onyx_kernel import Onyx, OnyxError, Setting
from onyx_zeta._settings import ENABLED, FORMAT, format_for


def summary(onyx: Onyx) -> str:
    if not onyx.settings[ENABLED]:
        return "off"
    if not (model := _named_model(onyx)):
        return "renames only (no next-edit model is set)"
    try:
        return f"{model} ({format_for(model, onyx.settings[FORMAT])} format)"
    except OnyxError:
        return f"renames only (set {FORMAT.key} for {model})"


def _named_model(onyx: Onyx) -> str:
    backend = _value(onyx, "backend")
    if backend == "external" or (backend == "auto" and _value(onyx, "external.url")):
        return _value(onyx, "external.nextEditModel")
    return PurePath(_value(onyx, "nextEditModel")).name


def _value(onyx: Onyx, key: str) -> str:
    try:
        return onyx.settings[Setting(f"onyxcode.ai.{key}", "", "")]
    except OnyxError:  # The plugin that owns it is not installed.
        return ""
