"""The checks of `onyx doctor`: the kernel's own, and then each plugin's."""

from __future__ import annotations

import json
import os
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from attrs import asdict

from onyx_kernel._doors.generating import ranked_offers
from onyx_kernel._errors import Cancelled, OnyxError, Refused, describe
from onyx_kernel._reports import Check
from onyx_kernel._settings.setting import AI_DISABLED, DISABLED_PLUGINS
from onyx_kernel._workspace.patterns import NO_AI_FILE

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from onyx_kernel._host import Host
    from onyx_kernel._onyx import Onyx

_KEYRING_SECONDS = 3
_AND_AGAIN = "Mend that, and run `onyx doctor` again."


def examine(onyx: Onyx) -> list[Check]:
    own = (_plugins, _settings, _home, _workspace, _backend, _keyring)
    examiners: list[tuple[str, Callable[..., Iterable[Check] | None]]] = [
        *((examiner.__name__.lstrip("_"), examiner) for examiner in own),
        *onyx._plugins.implementations("run_checks"),
    ]
    return [
        check for name, call in examiners for check in _contained(name, partial(call, onyx=onyx))
    ]


def cannot_start(error: OnyxError) -> list[Check]:
    """No plugin is loaded to be asked: the file that cannot be read may hold the air gap."""
    return [Check("settings", "failed", f"{error} Nothing else was checked.", _AND_AGAIN)]


def report(checks: list[Check], host: Host, as_json: bool) -> None:
    if as_json:
        host.show(json.dumps([asdict(check) for check in checks]), "json")
    else:
        host.show("\n".join(map(_lines, checks)))
    if failed := [check.name for check in checks if check.state == "failed"]:
        raise OnyxError(f"These checks failed: {', '.join(dict.fromkeys(failed))}.")


def _lines(check: Check) -> str:
    state = "FAILED" if check.state == "failed" else check.state
    fix = f"\n{'':9}Fix: {check.fix}" if check.fix else ""
    return f"{state:<9}{check.name}: {check.text}{fix}"


def _contained(name: str, examiner: Callable[[], Iterable[Check] | None]) -> list[Check]:
    try:
        checks = list(examiner() or ())
        if not all(isinstance(check, Check) for check in checks):
            raise TypeError("run_checks must return a list of Check")
        return checks
    except Cancelled:
        raise
    except Refused as refusal:
        return [Check(name, "warning", f"Not checked. {refusal}".splitlines()[0], _AND_AGAIN)]
    except OnyxError as error:
        return [Check(name, "failed", str(error), _AND_AGAIN)]
    except Exception as error:
        return [Check(name, "failed", describe(error), "Reinstall it, or tell its author.")]


def _plugins(onyx: Onyx) -> Iterator[Check]:
    if names := [plugin.name for plugin in onyx._plugins.working()]:
        yield Check("plugins", "ok", ", ".join(names))
    else:
        yield Check("plugins", "warning", "None is at work.", "Install one, such as onyx-chat.")
    for plugin in onyx._plugins.all:
        if plugin.error:
            yield Check(
                "plugins",
                "failed",
                f"{plugin.name} failed to load, so Onyx is blocked: {plugin.error}",
                f"Mend, upgrade or uninstall it, or add it to {DISABLED_PLUGINS.key}.",
            )


def _settings(onyx: Onyx) -> Iterator[Check]:
    resolved = onyx.settings._resolved()
    fix = "Correct or remove the key. `onyx config list` shows the valid ones."
    for problem in resolved.unenforced.values():
        yield Check("settings", "failed", f"Onyx is blocked: {problem}", fix)
    for warning in resolved.warnings:
        yield Check("settings", "warning", warning, fix)
    if not (resolved.unenforced or resolved.warnings):
        yield Check("settings", "ok", "Every key is valid.")


def _home(onyx: Onyx) -> Iterator[Check]:
    nearest = next(path for path in (onyx.home, *onyx.home.parents) if path.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        yield Check("home", "ok", str(onyx.home))
    else:
        fix = "Make it a writable folder, or set ONYX_HOME to one."
        yield Check("home", "failed", f"Nothing can be stored in {nearest}.", fix)


def _workspace(onyx: Onyx) -> Iterator[Check]:
    if onyx.settings[AI_DISABLED]:
        yield Check("workspace", "warning", "AI is off here.", "Run `onyx ai on`.")
        return
    onyx.workspace.is_visible(NO_AI_FILE)  # Raises if the hiding rules cannot be read.
    trust = "trusted" if onyx.workspace.trust.granted else "not trusted"
    yield Check("workspace", "ok", f"{onyx.workspace.root}, {trust}")


def _backend(onyx: Onyx) -> Iterator[Check]:
    """Only a warning, since search and a plugin's tests need no model."""
    try:
        yield Check("backend", "ok", ranked_offers(onyx)[0].name)
    except Refused:
        raise
    except OnyxError as error:
        yield Check("backend", "warning", "No question can be answered.", str(error))


def _keyring(onyx: Onyx) -> Iterator[Check]:
    """It is only found, since reading from it can prompt."""
    from onyx_kernel.vault import Vault, _Unavailable

    if not find_spec("keyring"):
        return  # A plugin that keeps secrets would have brought it.
    try:
        name = Vault(onyx, wait=_KEYRING_SECONDS)._ask(
            lambda keyring: found.name if (found := keyring.get_keyring()).priority > 0 else None
        )
    except _Unavailable:
        name = None
    if name:
        yield Check("keyring", "ok", name)
    else:
        yield Check(
            "keyring",
            "warning",
            "None answers, so tokens are kept unencrypted, in a file that only you can read.",
            "Start and unlock one, such as GNOME Keyring or KWallet.",
        )
