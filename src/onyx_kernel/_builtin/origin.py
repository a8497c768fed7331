"""Where Onyx was installed from, as the installer recorded it (PEP 610)."""

import json
from importlib.metadata import Distribution, distribution, distributions
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from onyx_kernel import OnyxError
from onyx_kernel._builtin.catalog import KERNEL, PLUGINS


def source_of(plugin: str) -> list[str]:
    """The arguments with which pip installs one of Onyx's own plugins, never from an index."""
    for known in (found for name in (KERNEL, *PLUGINS) for found in distributions(name=name)):
        if source := _beside(known, plugin):
            return source
    place = local_path(distribution(KERNEL)) or "a package index"
    raise OnyxError(
        f"Onyx was installed from {place}, and {plugin} cannot be taken from there. Give its"
        f" folder in a clone of Onyx: `onyx plugins install CLONE/plugins/{plugin}`."
    )


def wheel_folder() -> Path | None:
    """The folder that Onyx came from, if `pip wheel` gathered its requirements there too."""
    path = local_path(distribution(KERNEL))
    is_whole = path and path.suffix == ".whl" and any(path.parent.glob("pluggy-*.whl"))
    return path.parent if path and is_whole else None


def local_path(installed: Distribution) -> Path | None:
    address = urlsplit(_record(installed).get("url", ""))
    return Path(url2pathname(address.path)).resolve() if address.scheme == "file" else None


def _beside(known: Distribution, plugin: str) -> list[str]:
    record, path = _record(known), local_path(known)
    inside = f"#subdirectory=plugins/{plugin}"
    if vcs := record.get("vcs_info"):
        return [f"{plugin} @ {vcs['vcs']}+{record['url']}@{vcs['commit_id']}{inside}"]
    if path and path.suffix == ".whl":
        wheels = path.parent.glob(f"{plugin.replace('-', '_')}-{known.version}-*.whl")
        return [*map(str, wheels)][:1]
    if path and "dir_info" in record:
        folder = (path / "plugins" if known.name == KERNEL else path.parent) / plugin
        editable = ["--editable"] if record["dir_info"].get("editable") else []
        return [*editable, str(folder)] if (folder / "pyproject.toml").exists() else []
    is_archive = "archive_info" in record and not record["url"].endswith(".whl")
    return [f"{plugin} @ {record['url']}{inside}"] if is_archive else []


def _record(installed: Distribution) -> dict[str, Any]:
    return dict(json.loads(installed.read_text("direct_url.json") or "{}"))
