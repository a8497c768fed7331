"""The live settings of one `Onyx`."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from onyx_kernel._errors import OnyxError, Refused
from onyx_kernel._settings import jsonc
from onyx_kernel._settings.layers import Layer, Resolution, nearest, resolve
from onyx_kernel._settings.setting import KERNEL_SETTINGS, Scope, Setting, checked
from onyx_kernel._storage import locked, replace_file
from onyx_kernel._workspace.config_file import read_config_file
from onyx_kernel._workspace.trust import Trust

T = TypeVar("T")


class Settings:
    """Reads follow the files, so a change takes effect in an Onyx that is already running."""

    def __init__(
        self, home: Path, root: Path, trust: Trust, overrides: Mapping[str, object]
    ) -> None:
        self._root = root
        self._user_file = home / "settings.json"
        self._workspace_files = (root / ".vscode/settings.json", root / ".onyx/settings.json")
        self._trust = trust
        self._overrides = Layer("the command line", dict(overrides))
        self._known: dict[str, Setting[Any]] = {}
        self._plugins: Collection[str] = ()
        self._cached: tuple[object, Resolution] | None = None
        self._declare(KERNEL_SETTINGS)

    def __getitem__(self, setting: Setting[T]) -> T:
        if setting.key.lower() not in self._known:
            raise OnyxError(f"No loaded plugin has registered the setting {setting.key}.")
        return cast(T, self._resolved().entries[setting.key.lower()].value)

    def origin(self, setting: Setting[Any]) -> str:
        """Where the value comes from: `default`, a file's path, or `the command line`."""
        return self._resolved().entries[setting.key.lower()].origin

    def save(self, key: str, value: object, *, workspace: bool = False) -> Path:
        """Write a JSON value to the user's file, or the workspace's. Returns that file."""
        setting = self._known.get(key.lower())
        if setting is None:
            raise OnyxError(f"{key} is not a setting.{nearest(key, self._known)}")
        try:
            checked(setting, value)
        except ValueError as error:
            raise OnyxError(f"{setting.key} {error}.") from None
        path = self._workspace_files[-1] if workspace else self._user_file
        if workspace and setting.workspace is Scope.NEVER:
            raise Refused(f"A workspace cannot set {setting.key}. Put it in your own settings.")
        if workspace and Path(os.path.realpath(path)) != path:
            raise Refused(f"{path} is behind a symbolic link, so Onyx will not write it.")
        with locked(self._user_file.with_suffix(".lock")):
            self._resolved()
            text = jsonc.with_value(read_config_file(path), setting.key, value)
            replace_file(path, text.encode(), private=not workspace)
        return path

    def _declare(self, settings: Iterable[Setting[Any]]) -> None:
        for setting in settings:
            if self._known.setdefault(setting.key.lower(), setting) != setting:
                raise OnyxError(f"the setting {setting.key} already has an owner")
        self._cached = None

    def _resolved(self) -> Resolution:
        texts = {path: read_config_file(path) for path in (self._user_file, *self._workspace_files)}
        trusted = any(texts[path] for path in self._workspace_files) and self._trust.granted
        state, cached = (texts, trusted, self._plugins), self._cached
        if cached is None or cached[0] != state:
            layers = [self._layer(path, text) for path, text in texts.items() if text]
            layers.append(self._overrides)
            resolution = resolve(layers, self._known, trusted=trusted, plugins=self._plugins)
            self._cached = cached = state, resolution
        return cached[1]

    def _layer(self, path: Path, text: str) -> Layer:
        try:
            return Layer(str(path), jsonc.parse(text), in_workspace=path != self._user_file)
        except ValueError as error:
            raise OnyxError(
                f"Could not read {path}: {error}. It may hold privacy settings, so mend it first."
            ) from None
