"""Runs pip or uv, whichever installed Onyx, for `onyx plugins install`.

If one of a plugin's requirements needs more than `pip install`, name a function for it: the entry
point `REQUIREMENT = "module:function"` in the group `onyx.install`. It is called last, as
`function(onyx, requirement, reinstall=False)`, and raises `OnyxError` if it fails.
"""

import os
import shutil
import tempfile
from collections.abc import Mapping
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from onyx_kernel._egress import Launch
from onyx_kernel._errors import OnyxError
from onyx_kernel._onyx import Onyx

__all__ = ["install", "uninstall"]

_LONG_ENOUGH_TO_COMPILE = 4 * 3600
_LINES_SHOWN = 15


def install(onyx: Onyx, *arguments: str, env: Mapping[str, str] | None = None) -> None:
    """Run `pip install ARGUMENTS` in Onyx's environment. Use only flags that uv has too."""
    uv = _find_uv()
    _run(onyx, uv, ["install", *(["--no-sources"] if uv else []), *arguments], env or {})


def uninstall(onyx: Onyx, *names: str) -> None:
    """Remove these packages, but not their requirements."""
    uv = _find_uv()
    _run(onyx, uv, ["uninstall", *([] if uv else ["--yes"]), *names], {})


def _find_uv() -> str | None:
    """uv, unless pip is the one to use."""
    has_pip = find_spec("pip")
    if has_pip and (distribution("onyx-kernel").read_text("INSTALLER") or "").strip() != "uv":
        return None
    scripts, name = ("Scripts", "uv.exe") if os.name == "nt" else ("bin", "uv")
    # Not `which("uv")`: on Windows that looks in the current folder, which may be a stranger's.
    folders = [*os.get_exec_path(), str(Path(__file__).parents[2] / ".tools/uv" / scripts)]
    places = [os.environ.get("UV", ""), *(os.path.join(folder, name) for folder in folders)]
    uv = next((place for place in places if os.path.isabs(place) and shutil.which(place)), None)
    if not (uv or has_pip):
        raise OnyxError("This environment has no pip, and uv is not on PATH. Install either.")
    return uv


def _run(onyx: Onyx, uv: str | None, words: list[str], env: Mapping[str, str]) -> None:
    pip = [onyx.python, "-P", "-m", "pip", "--no-input", "--disable-pip-version-check"]
    argv = [uv, "pip", *words, "--python", onyx.python] if uv else [*pip, *words]
    # Not in the project, whose own uv.toml could name another index.
    with tempfile.TemporaryDirectory() as elsewhere:
        launch = Launch(argv, "install", cwd=Path(elsewhere), env=env)
        ended = onyx.run(launch, seconds=_LONG_ENOUGH_TO_COMPILE)
        if ended.status:
            said = (ended.stderr or ended.stdout).decode(errors="replace").strip().splitlines()
            if onyx.approve(launch) != launch:
                said.append("It ran in a sandbox. With the air gap on, it has no network.")
            raise OnyxError("\n".join([f"{'uv' if uv else 'pip'} failed:", *said[-_LINES_SHOWN:]]))
