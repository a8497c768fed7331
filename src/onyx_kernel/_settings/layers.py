"""Decides each setting's value from the layers that set it. Pure: no file is read here."""

import copy
import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from attrs import define, field, frozen

from onyx_kernel._settings.setting import DISABLED_PLUGINS, Scope, Setting, checked

Known = Mapping[str, Setting[Any]]
"""Settings by their lower-case key."""

Missing = Callable[[str], str | None]
"""Given a key, names the plugin that owns it, if that is not loaded."""

_LONGEST_KEY = 100


@frozen
class Layer:
    origin: str
    values: Mapping[str, Any]
    in_workspace: bool = False
    encloses: bool = False
    """It belongs to another project, around this one, so only its tightening counts."""


@frozen
class SettingValue:
    """A key's value in force. `origin` is `default`, a file's path, or `the command line`."""

    key: str
    value: Any
    origin: str


@define
class Resolution:
    entries: dict[str, SettingValue] = field(factory=dict)
    warnings: list[str] = field(factory=list)
    unenforced: dict[str, str] = field(factory=dict)
    """Privacy settings that nothing will honour, and why. They close the doors."""


def resolve(
    layers: Iterable[Layer], known: Known, *, trusted: bool, missing: Missing
) -> Resolution:
    # Copies: a default belongs to its plugin's module, which every `Onyx` shares.
    defaults = {
        name: SettingValue(s.key, copy.copy(s.default), "default") for name, s in known.items()
    }
    result = Resolution(defaults)
    for layer in layers:
        for key, value in _flattened(layer.values, known):
            setting = known.get(key.lower())
            tightens = setting.workspace is Scope.TIGHTEN if setting else _is_privacy(key.lower())
            if layer.encloses and not tightens:
                continue
            if setting:
                _set_known(result, setting, value, layer, trusted)
            elif key.lower().startswith("onyx"):
                _keep_unknown(result, SettingValue(key, value, layer.origin), layer, known, missing)
    return result


def beside(editor: Layer, own: Layer, known: Known) -> tuple[Layer, list[str]]:
    """What counts of an editor's settings, given the user's file; and why the rest does not.

    Onyx cannot tell for every key which value is the stricter, so the file's stands. Once the file
    turns a guard on, the keys that could weaken a guard are the file's alone too.
    """
    guards = {name for name, setting in known.items() if setting.workspace is Scope.TIGHTEN}
    in_file = {key.lower(): value for key, value in _flattened(own.values, known)}
    # By name, since which plugins load is decided before any has declared its settings.
    is_guarded = any(_is_privacy(name) and value is True for name, value in in_file.items())
    kept, ignored = {}, []
    for key, value in _flattened(editor.values, known):
        name, start = key.lower(), f"{key} in {editor.origin} is ignored, since {own.origin}"
        could_weaken = _is_privacy(name) or name == DISABLED_PLUGINS.key
        if name in guards and value is True and in_file.get(name, False) is False:
            kept[key] = value
        elif name in in_file:
            ignored += [f"{start} sets it too."] * (value != in_file[name])
        elif is_guarded and could_weaken:
            ignored.append(f"{start} turns a privacy guard on. Set it there.")
        else:
            kept[key] = value
    return Layer(editor.origin, kept), ignored


def _set_known(
    result: Resolution, setting: Setting[Any], value: Any, layer: Layer, trusted: bool
) -> None:
    name, where = setting.key.lower(), f"{setting.key} in {layer.origin}"
    scope = setting.workspace if layer.in_workspace else Scope.ALWAYS
    if scope is Scope.NEVER:
        result.warnings.append(f"{where} is ignored: only your own settings can set it.")
    elif scope is Scope.TRUSTED and not trusted:
        result.warnings.append(f"{where} is ignored until you run `onyx trust`.")
    elif scope is not Scope.TIGHTEN or value is not False:
        try:
            result.entries[name] = SettingValue(setting.key, checked(setting, value), layer.origin)
            if not layer.in_workspace:
                result.unenforced.pop(name, None)
        except ValueError as error:
            if _is_privacy(name):
                result.unenforced[name] = f"{where} {error}."
            else:
                result.warnings.append(f"{where} {error}. It is ignored.")


def _keep_unknown(
    result: Resolution, entry: SettingValue, layer: Layer, known: Known, missing: Missing
) -> None:
    name, where = entry.key.lower(), f"{entry.key} in {entry.origin}"
    absent = missing(name)
    problem = (
        f"{where} needs {absent}, which is not loaded."
        f" Run `onyx plugins install {absent}`, or remove the setting."
        if absent
        else f"{where} is not a setting.{nearest(name, known)}"
    )
    if _is_privacy(name) and entry.value is not False:
        result.unenforced[name] = problem
    elif not layer.in_workspace:
        result.unenforced.pop(name, None)
    if not absent and name not in result.unenforced:
        result.warnings.append(problem)
    result.entries[name] = entry


def nearest(key: str, known: Known) -> str:
    matches = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.5)
    return f" The nearest is {known[matches[0]].key}." if matches else ""


def _is_privacy(name: str) -> bool:
    return name.startswith(("onyx.privacy.", "onyxcode.privacy."))


def _flattened(values: Mapping[str, Any], known: Known) -> Iterator[tuple[str, Any]]:
    """Reads `{"onyx": {"a": 1}}` as `{"onyx.a": 1}`, since people write both."""
    for key, value in values.items():
        is_group = isinstance(value, dict) and value and len(key) < _LONGEST_KEY
        if is_group and key.strip().lower() not in known:
            yield from _flattened({f"{key}.{k}": v for k, v in value.items()}, known)
        else:
            yield key.strip(), value
