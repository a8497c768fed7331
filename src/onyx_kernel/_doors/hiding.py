"""What settings and plugins hide from the workspace, beside its own pattern files."""

from __future__ import annotations

import os
from functools import cache, partial
from typing import TYPE_CHECKING

from onyx_kernel._doors.verdicts import failure
from onyx_kernel._errors import STOPS, OnyxError, Refused
from onyx_kernel._workspace.patterns import Hider, Policy

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from onyx_kernel._onyx import Onyx


def policy_of(onyx: Onyx) -> Policy:
    return Policy(partial(_hides_folder, onyx), partial(_hiders, onyx))


def _hides_folder(onyx: Onyx, folder: Path) -> str | None:
    if folder == onyx.home:
        return "it is Onyx's own folder"
    try:
        is_off = os.path.isdir(folder) and onyx.settings._ai_is_off_in(folder)
    except OnyxError as error:
        return f"AI may be off in {folder.name}. {error}".rstrip(".")
    return f"AI is off in {folder.name}" if is_off else None


def _hiders(onyx: Onyx, folder: Path) -> list[Hider]:
    """The answers to `hide_paths`. A plugin that fails hides everything."""

    def guarded(plugin: str, make: Callable[..., Hider | None]) -> Hider:
        made = cache(partial(make, onyx=onyx, folder=folder))

        def hider(path: str, is_folder: bool) -> str | None:
            try:
                return test(path, is_folder) if (test := made()) else None
            except STOPS:
                raise
            except Exception as error:
                raise Refused(failure(onyx, plugin, "hide_paths", error)) from error

        return hider

    if folder != onyx.workspace.root and not any(
        os.path.isdir(f"{folder}/{name}") for name in (".onyx", ".claude")
    ):
        return []
    return [guarded(*found) for found in onyx._plugins.implementations("hide_paths")]
