"""The kernel's own checks for `onyx doctor`, and the report."""

import json
import os
from collections.abc import Iterator
from importlib.util import find_spec

from attrs import asdict

from onyx_kernel import Check, Host, Onyx, OnyxError, Refused

_KEYRING_SECONDS = 3
_AND_AGAIN = "Fix that, and run `onyx doctor` again."


def examine(onyx: Onyx, is_off: bool) -> Iterator[Check]:
    parts = {
        "plugins": _plugins(onyx),
        "settings": _settings(onyx),
        "home": _home(onyx),
        "workspace": _workspace(onyx, is_off),
        "backend": _backend(onyx),
        "keyring": _keyring(onyx),
    }
    for name, checks in parts.items():
        try:
            yield from checks
        except Refused as refusal:
            yield Check(name, "warning", f"Not checked. {refusal}".splitlines()[0], _AND_AGAIN)
        except OnyxError as error:
            yield Check(name, "failed", str(error), _AND_AGAIN)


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


def _plugins(onyx: Onyx) -> Iterator[Check]:
    if names := [plugin.name for plugin in onyx.plugins if not (plugin.disabled or plugin.error)]:
        yield Check("plugins", "ok", ", ".join(names))
    else:
        yield Check(
            "plugins", "warning", "None is loaded.", "Run `onyx plugins install onyx-chat`."
        )
    for plugin in onyx.plugins:
        if plugin.error:
            yield Check(
                "plugins",
                "failed",
                f"{plugin.name} failed to load, so Onyx is blocked: {plugin.error}",
                "Fix, upgrade or uninstall it, or add it to onyx.plugins.disabled.",
            )


def _settings(onyx: Onyx) -> Iterator[Check]:
    fix = "Correct or remove the key. `onyx config list` shows the valid ones."
    for problem in onyx.settings.unenforced:
        yield Check("settings", "failed", f"Onyx is blocked: {problem}", fix)
    for warning in onyx.settings.warnings:
        yield Check("settings", "warning", warning, fix)
    if not (onyx.settings.unenforced or onyx.settings.warnings):
        yield Check("settings", "ok", "Every key is valid.")


def _home(onyx: Onyx) -> Iterator[Check]:
    nearest = next(path for path in (onyx.home, *onyx.home.parents) if path.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        yield Check("home", "ok", str(onyx.home))
    else:
        fix = "Make it a writable folder, or set ONYX_HOME to one."
        yield Check("home", "failed", f"Nothing can be stored in {nearest}.", fix)


def _workspace(onyx: Onyx, is_off: bool) -> Iterator[Check]:
    if is_off:
        yield Check("workspace", "warning", "AI is off here.", "Run `onyx ai on`.")
        return
    onyx.workspace.is_visible(".onyxnoai")  # Raises if the hiding rules cannot be read.
    trust = "trusted" if onyx.workspace.trust.granted else "not trusted"
    yield Check("workspace", "ok", f"{onyx.workspace.root}, {trust}")
    if not onyx.workspace.is_project:
        text = "This folder is not a project, so only the files that you name are sent."
        yield Check("workspace", "warning", text, "Start Onyx in a project's folder.")


def _backend(onyx: Onyx) -> Iterator[Check]:
    """Only a warning, since search and a plugin's tests need no model."""
    try:
        yield Check("backend", "ok", onyx.backends()[0].name)
    except Refused:
        raise
    except OnyxError as error:
        yield Check("backend", "warning", "No question can be answered.", str(error))


def _keyring(onyx: Onyx) -> Iterator[Check]:
    from onyx_kernel.vault import Vault

    if not find_spec("keyring"):
        return  # A plugin that keeps secrets would have brought it.
    if name := Vault(onyx, wait=_KEYRING_SECONDS).keyring_name():
        yield Check("keyring", "ok", name)
    else:
        yield Check(
            "keyring",
            "warning",
            "No keyring responds, so tokens are stored unencrypted, in a file only you can read.",
            "Start and unlock one, such as GNOME Keyring or KWallet.",
        )
