"""`onyx plugins install` and `uninstall`.

Plugins go in with `--no-deps`, and only third-party libraries are then resolved, so no index is
asked for one of Onyx's own names.
"""

import difflib
import importlib
import site
import sysconfig
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import Distribution, distribution, distributions, entry_points, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from onyx_kernel import Onyx, OnyxError, Refused, installer
from onyx_kernel._builtin import origin
from onyx_kernel._builtin.catalog import KERNEL, PLUGINS, owner_of_setting

_DISABLED = "onyx.plugins.disabled"


def install(onyx: Onyx, typed: Sequence[str], *, editable: bool, reinstall: bool) -> None:
    wanted = [_wanted(onyx, word) for word in typed]
    before, added = set(_installed()), list[str]()
    with _unblocked(onyx, [_name_of(each) for each in wanted], "install") as usable:
        try:
            for each in wanted:
                added.append(_add(usable, each, editable=editable, reinstall=reinstall))
            finishing = _add_libraries(usable, _add_plugins_needed(usable, added))
        except BaseException:
            # A plugin without its requirements would fail to load, and so block Onyx.
            if half_done := sorted(set(added) - before):
                with suppress(OnyxError):
                    installer.uninstall(usable, *half_done)
            raise
        for needed in finishing:
            step = entry_points(group="onyx.install")[canonicalize_name(needed.name)].load()
            step(usable, str(needed), reinstall=reinstall)
    _enable(onyx, added)
    new = [name for name in added[len(wanted) :] if name not in before]
    onyx.host.show(f"Installed {', '.join(added[: len(wanted)] + new)}. Restart any running Onyx.")


def uninstall(onyx: Onyx, typed: Sequence[str]) -> None:
    plugins = {name for name, found in _installed().items() if _is_plugin(found)}
    names = [_one_of(word, plugins, "an installed plugin") for word in typed]
    if users := [other for other in sorted(plugins - {*names}) if _needs(other, names)]:
        raise OnyxError(
            f"That would break {', '.join(users)}. To remove them all, run"
            f" `onyx plugins uninstall {' '.join([*names, *users])}`."
        )
    with _unblocked(onyx, names, "uninstall") as usable:
        installer.uninstall(usable, *names)
    onyx.host.show(f"Uninstalled {', '.join(names)}. Settings and data are kept.")


def _wanted(onyx: Onyx, word: str) -> str | Path:
    """One of Onyx's own plugins, which outranks a folder of that name, or else a path."""
    path = (onyx.folder / Path(word).expanduser()).resolve()
    is_package = path.is_file() if path.suffix == ".whl" else (path / "pyproject.toml").exists()
    if word.strip() and is_package and not _spellings(word) & {*PLUGINS}:
        return path
    return _one_of(word, PLUGINS, "one of Onyx's plugins, or a plugin's folder or wheel")


def _spellings(word: str) -> set[str]:
    return {canonicalize_name(prefix + word.strip()) for prefix in ("", "onyx-")}


def _one_of(word: str, names: Collection[str], what: str) -> str:
    if found := _spellings(word) & {*names}:
        return min(found, key=len)
    near = difflib.get_close_matches(f"onyx-{word.removeprefix('onyx-')}", names, 1, 0.85)
    advice = f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(sorted(names))}."
    raise OnyxError(f"{word} is not {what}. {advice if names else 'There are none.'}")


@contextmanager
def _unblocked(onyx: Onyx, names: Collection[str | None], verb: str) -> Iterator[Onyx]:
    """A broken or missing plugin blocks Onyx, but must not block its own repair or removal."""
    if not onyx.obstacles():
        yield onyx
        return
    values = onyx.settings.values()
    overrides = {v.key: v.value for v in values if v.origin == "the command line"}
    broken = [p.name for p in onyx.plugins if p.error and _spellings(p.distribution) & {*names}]
    overrides[_DISABLED] = [*onyx.settings.get(_DISABLED), *broken]
    waived = [
        v.key
        for v in values
        if owner_of_setting(v.key) in names and any(v.key in p for p in onyx.settings.unenforced)
    ]
    problem = f"Nothing enforces {', '.join(waived)} yet, and the installer may use the network."
    if waived and not onyx.host.confirm(f"{problem} Go on?"):
        flags = " ".join(f"-s {key}=false" for key in waived)
        command = f"onyx {flags} plugins {verb} {' '.join(filter(None, names))}"
        raise Refused(f"{problem} To allow that, run `{command}`.")
    overrides |= dict.fromkeys(waived, False)
    with Onyx(
        onyx.folder, home=onyx.home, host=onyx.host, settings=overrides, python=onyx.python
    ) as other:
        yield other


def _add(onyx: Onyx, wanted: str | Path, *, editable: bool = False, reinstall: bool = False) -> str:
    """Install one plugin, with none of its requirements. Returns its name."""
    before = _installed()
    if isinstance(wanted, str):
        if reinstall or wanted not in before or version(wanted) != version(KERNEL):
            source = origin.source_of(wanted)
            onyx.host.notify(f"Installing {wanted} from {source[-1].rpartition(' @ ')[2]}")
            installer.install(onyx, "--no-deps", "--force-reinstall", *source)
        return wanted
    source = ["--editable", str(wanted)] if editable else [str(wanted)]
    installer.install(onyx, "--no-deps", "--force-reinstall", *source)
    if (name := _name_of(wanted)) and _is_plugin(_installed()[name]):
        return name
    if name and name not in before:
        installer.uninstall(onyx, name)
    raise OnyxError(f"{wanted} is not an Onyx plugin: it has no entry point in the group `onyx`.")


def _add_plugins_needed(onyx: Onyx, names: list[str]) -> list[Requirement]:
    """Adds them to `names` too. Returns the libraries that they all require."""
    waiting, libraries = [(name, "") for name in names], []
    for name, extra in waiting:
        for needed in _requirements(name, extra):
            if (other := canonicalize_name(needed.name)) not in (KERNEL, *PLUGINS):
                libraries.append(needed)
                continue
            if other != KERNEL and other not in names:
                names.append(_add(onyx, other))
            if not needed.specifier.contains(present := version(other), prereleases=True):
                raise OnyxError(f"{name} needs {other}{needed.specifier}, and this is {present}.")
            waiting += sorted({(other, e) for e in ("", *needed.extras)} - {*waiting})
    return libraries


def _add_libraries(onyx: Onyx, needs: list[Requirement]) -> list[Requirement]:
    """Returns those that a plugin installs by a step of its own."""
    site.addsitedir(sysconfig.get_path("purelib"))  # An editable plugin is found by a new .pth.
    wheels = origin.wheel_folder()
    special = set() if wheels else entry_points(group="onyx.install").names
    later = [needed for needed in needs if canonicalize_name(needed.name) in special]
    if usual := [str(needed) for needed in needs if needed not in later]:
        with tempfile.TemporaryDirectory() as folder, onyx.host.progress("Installing libraries"):
            # In case a library asks for one of Onyx's names: no public index has a local version.
            pins = Path(folder, "constraints.txt")
            pins.write_text("".join(f"{name}=={version(KERNEL)}\n" for name in (KERNEL, *PLUGINS)))
            offline = ["--no-index", "--find-links", str(wheels)] if wheels else []
            installer.install(onyx, "--constraint", pins.as_uri(), *offline, *usual)
    return later


def _enable(onyx: Onyx, names: Collection[str]) -> None:
    disabled = onyx.settings.lookup(_DISABLED)
    if (kept := [w for w in disabled.value if not _spellings(w) & {*names}]) == [*disabled.value]:
        return
    if disabled.origin == str(onyx.home / "settings.json"):
        onyx.settings.save(_DISABLED, kept)
        onyx.host.notify(f"Removed it from {_DISABLED} in {disabled.origin}.")
    else:
        onyx.host.notify(f"{_DISABLED} still turns it off, in {disabled.origin}.")


def _needs(plugin: str, names: Collection[str]) -> bool:
    return any(canonicalize_name(needed.name) in names for needed in _requirements(plugin))


def _requirements(name: str, extra: str = "") -> Iterator[Requirement]:
    for needed in map(Requirement, distribution(name).requires or []):
        if not needed.marker or needed.marker.evaluate({"extra": extra}):
            needed.marker = None
            yield needed


def _installed() -> dict[str, Distribution]:
    importlib.invalidate_caches()
    return {canonicalize_name(d.name): d for d in reversed([*distributions()]) if d.name}


def _name_of(wanted: str | Path) -> str | None:
    if isinstance(wanted, str):
        return wanted
    return next((name for name, d in _installed().items() if origin.local_path(d) == wanted), None)


def _is_plugin(installed: Distribution) -> bool:
    return bool(installed.entry_points.select(group="onyx"))
