"""The live settings of one `Onyx`."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from onyx_kernel._errors import OnyxError, Refused
from onyx_kernel._settings import jsonc
from onyx_kernel._settings.layers import (
    Layer,
    Missing,
    Resolution,
    SettingValue,
    beside,
    nearest,
    resolve,
)
from onyx_kernel._settings.setting import AI_DISABLED, KERNEL_SETTINGS, Scope, Setting, checked
from onyx_kernel._storage import locked, replace_file
from onyx_kernel._text import encode, read_config
from onyx_kernel._workspace.git_files import main_checkout
from onyx_kernel._workspace.project import Trust

T = TypeVar("T")

_WORKSPACE_FILES = (".vscode/settings.json", ".onyx/settings.json")


class Settings:
    """`onyx.settings[SETTING]` gives a value. A change to a file takes effect at the next read."""

    def __init__(
        self, home: Path, root: Path, trust: Trust, overrides: Mapping[str, object]
    ) -> None:
        self._root = root
        self._user_file = home / "settings.json"
        self._workspace_files = [root / name for name in _WORKSPACE_FILES]
        main = main_checkout(root)
        around = dict.fromkeys([*root.parents, *([main, *main.parents] if main else [])])
        around.pop(root, None)
        self._enclosing_files = [up / name for up in around for name in _WORKSPACE_FILES]
        self._trust = trust
        self._overrides = Layer("the command line", dict(overrides))
        self.set_editor({})
        self._known: dict[str, Setting[Any]] = {}
        self._missing: Missing = lambda key: None
        self._cached: tuple[object, Resolution] | None = None
        self._declare(KERNEL_SETTINGS)

    def __getitem__(self, setting: Setting[T]) -> T:
        if setting.key.lower() not in self._known:
            raise OnyxError(f"No loaded plugin has registered the setting {setting.key}.")
        return cast(T, self._resolved().entries[setting.key.lower()].value)

    def get(self, key: str, default: Any = None) -> Any:
        """The value of any plugin's setting, or `default` if no loaded plugin owns the key."""
        setting = self._known.get(key.lower())
        return default if setting is None else self[setting]

    @property
    def declared(self) -> Mapping[str, Setting[Any]]:
        """The settings of the loaded plugins, by their key in lower case."""
        return dict(self._known)

    def lookup(self, key: str) -> SettingValue:
        """Any key's value and origin. For an unknown key, the error names the nearest."""
        if (found := self._resolved().entries.get(key.lower())) is None:
            raise self._unknown(key)
        return found

    def values(self) -> list[SettingValue]:
        """Every key that is declared or set, in order."""
        return [value for _, value in sorted(self._resolved().entries.items())]

    @property
    def warnings(self) -> list[str]:
        """The keys that are ignored, and why."""
        return list(self._resolved().warnings)

    @property
    def unenforced(self) -> list[str]:
        """The privacy keys that no loaded plugin enforces, and why. They block Onyx."""
        return list(self._resolved().unenforced.values())

    parse_value = staticmethod(jsonc.parse_value)

    def origin(self, setting: Setting[Any]) -> str:
        """Where the value comes from: `default`, a file's path, or `the command line`."""
        return self._resolved().entries[setting.key.lower()].origin

    def save(self, key: str, value: object, *, workspace: bool = False) -> Path:
        """Write a JSON value to the user's file, or the workspace's. Returns that file."""
        setting = self._known.get(key.lower())
        if setting is None:
            raise self._unknown(key)
        try:
            checked(setting, value)
        except ValueError as error:
            raise OnyxError(f"{setting.key} {error}.") from None
        if workspace and setting.workspace is Scope.NEVER:
            raise Refused(f"A workspace cannot set {setting.key}. Put it in your own settings.")
        return self._edit(lambda text: jsonc.with_value(text, setting.key, value), workspace)

    def remove(self, key: str, *, workspace: bool = False) -> Path:
        """Delete a key, even a misspelt one, from the user's file or the workspace's."""
        self.lookup(key)
        return self._edit(lambda text: jsonc.without(text, key), workspace)

    def _unknown(self, key: str) -> OnyxError:
        owner = self._missing(key.lower())
        hint = f" It may belong to {owner}: run `onyx plugins install {owner}`." if owner else ""
        return OnyxError(f"{key} is not a setting.{nearest(key, self._known)}{hint}")

    def _edit(self, change: Callable[[str], str], workspace: bool) -> Path:
        path = self._workspace_files[-1] if workspace else self._user_file
        if workspace and Path(os.path.realpath(path)) != path:
            raise Refused(f"{path} is behind a symbolic link, so Onyx will not write it.")
        with locked(self._user_file.with_suffix(".lock")):
            self._resolved()
            if (text := change(before := read_config(path))) != before:
                old = path.read_bytes() if path.exists() else b""
                replace_file(path, encode(text, old, str(path)), private=not workspace)
        return path

    def set_editor(self, values: Mapping[str, object]) -> None:
        """The user's settings in an editor. They count as the user's own, below the user's file."""
        self._editor = Layer("the editor's settings", dict(values))

    def _declare(self, settings: Iterable[Setting[Any]]) -> None:
        for setting in settings:
            if self._known.setdefault(setting.key.lower(), setting) != setting:
                raise OnyxError(f"the setting {setting.key} already has an owner")
        self._cached = None

    def _resolved(self) -> Resolution:
        files = (self._user_file, *self._enclosing_files, *self._workspace_files)
        texts = {path: read_config(path) for path in files}
        trusted = any(texts[path] for path in self._workspace_files) and self._trust.granted
        editor = self._editor
        state, cached = (texts, trusted, self._missing, editor), self._cached
        if cached is None or cached[0] != state:
            own, *others = (self._layer(p, t) for p, t in texts.items() if t or p == files[0])
            editor, ignored = beside(editor, own, self._known)
            layers = [own, editor, *others, self._overrides]
            resolution = resolve(layers, self._known, trusted=trusted, missing=self._missing)
            resolution.warnings += ignored
            self._cached = cached = state, resolution
        return cached[1]

    def _ai_is_off_in(self, folder: Path) -> bool:
        """Whether a project inside this one has set the kill switch."""
        texts = {path: read_config(path) for path in map(folder.joinpath, _WORKSPACE_FILES)}
        if not any(texts.values()):
            return False
        layers = [self._layer(path, text) for path, text in texts.items()]
        name = AI_DISABLED.key.lower()
        found = resolve(layers, {name: AI_DISABLED}, trusted=False, missing=lambda key: None)
        return found.entries[name].value or name in found.unenforced

    def _layer(self, path: Path, text: str) -> Layer:
        is_other = path != self._user_file and path not in self._workspace_files
        # A mistake in another project's file matters only if the file can bear on privacy.
        if is_other and "privacy" not in text.lower():
            text = ""
        try:
            return Layer(str(path), jsonc.parse_jsonc(text), path != self._user_file, is_other)
        except ValueError as error:
            raise OnyxError(
                f"Could not read {path}: {error}. It may hold privacy settings, so fix it first."
            ) from None
