"""`./run COMMAND`: installs what COMMAND needs into .venv, if that is not done yet, and runs it.

It starts on whichever Python the system has, so it keeps to the standard library of 3.8.
"""

from __future__ import annotations

import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

PYTHON = "cpython>=3.11,<3.15"
"""Every dependency has wheels for these. uv takes one that is here, or else downloads one."""

LATER = {"onyx-models": ["llama-cpp-python", "llguidance"], "onyx-rag": ["hnswlib", "onnxruntime"]}
"""Some machines cannot have these. `onyx plugins install` adds them, so the rest never waits."""

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / os.environ.get("UV_PROJECT_ENVIRONMENT", ".venv")
BIN, PACKAGES = ("Scripts", "Lib") if os.name == "nt" else ("bin", "lib/*")
VENV_PYTHON = VENV / BIN / ("python.exe" if os.name == "nt" else "python")
STAMP = VENV / "onyx-installed.json"
SYSTEM = runpy.run_path(str(ROOT / "src/onyx_kernel/prerequisites.py"))


def main(command: list[str]) -> int:
    if not command:
        say("Usage: ./run COMMAND, such as `./run onyx chat` or `./run pytest`.")
        return 2
    try:
        last = json.loads(STAMP.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        last = {}
        name_what_is_missing()
    projects = [ROOT / "pyproject.toml", *sorted(ROOT.glob("plugins/*/pyproject.toml"))]
    wanted = {
        "projects": {str(path): path.stat().st_mtime_ns for path in projects},
        "tools": last.get("tools") or needs_tools(command),
        "compiler": SYSTEM["has_compiler"](),  # A new one may build an engine that was missing.
    }
    uv = find_uv()
    if wanted != last or not VENV_PYTHON.exists():
        install(uv, wanted["tools"], uninstalled(last))
        STAMP.write_text(json.dumps(wanted), encoding="utf-8")
    argv = [uv, "run", "--quiet", "--no-sync", "--project", str(ROOT), *command]
    if os.name != "nt":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
        os.execv(uv, argv)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the command.
    return subprocess.call(argv)


def needs_tools(command: list[str]) -> bool:
    """Whether it is for developing Onyx, as opposed to using it."""
    if command[0] == "python":
        return any(word == "-m" or "benchmarks" in word or "scripts" in word for word in command)
    return command[0] != "onyx"


def name_what_is_missing() -> None:
    how = SYSTEM["how_to_install"]
    if not shutil.which("git"):
        say(f"git is missing, so there will be no diffs, checkpoints or worktrees. {how('git')}")
    if not SYSTEM["has_compiler"]():
        say(f"There is no C++ compiler, needed if no prebuilt engine fits. {how('compiler')}")
    if sys.platform == "linux" and not shutil.which("bwrap"):
        say(f"The sandbox for Auto mode and the air gap needs bubblewrap. {how('bubblewrap')}")


def find_uv() -> str:
    own = ROOT / ".tools" / "uv"
    if found := shutil.which("uv") or shutil.which("uv", path=own / BIN):
        return found
    say("Installing uv into .tools/uv")
    if subprocess.call([sys.executable, "-m", "venv", "--clear", own], stdout=subprocess.DEVNULL):
        sys.exit(f"Python's venv module is missing. {SYSTEM['how_to_install']('venv')}")
    pip = [str(own / BIN / "python"), "-m", "pip", "--disable-pip-version-check"]
    if subprocess.call([*pip, "install", "--quiet", "uv"], stdout=sys.stderr):
        sys.exit("pip could not install uv. Check the network, or install uv yourself.")
    return str(shutil.which("uv", path=own / BIN))


def uninstalled(last: dict[str, Any]) -> list[str]:
    """The plugins that were installed here, and that the user has removed since."""
    found = VENV.glob(f"{PACKAGES}/site-packages/onyx_*.dist-info")
    here = {path.name.split("-")[0].replace("_", "-") for path in found}
    were = {Path(path).parent.name for path in [*last.get("projects", ())][1:]}
    return sorted(were - here) if here else []


def install(uv: str, with_tools: bool, left_out: list[str]) -> None:
    import tempfile

    say(f"Installing Onyx{' and its development tools' if with_tools else ''} into {VENV}")
    python = os.environ.get("UV_PYTHON", PYTHON)
    skipped = [*left_out, *(name for names in LATER.values() for name in names)]
    # Inexact, so that the engine and the user's own plugins stay.
    sync = [uv, "sync", "--quiet", "--inexact", "--compile-bytecode", "--project", str(ROOT)]
    sync += ["--python", python, *(f"--no-install-package={name}" for name in skipped)]
    sync += [] if with_tools else ["--no-dev"]
    if subprocess.call(sync, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(
            "Onyx could not be installed. It needs the network, and Python 3.11 to 3.14,"
            " which `uv python install 3.13` or your system's package manager provides."
        )
    for plugin in (name for name in LATER if name not in left_out):
        with tempfile.TemporaryDirectory() as empty:  # No project has a say in this.
            subprocess.call(
                [VENV_PYTHON, "-m", "onyx_kernel", "plugins", "install", plugin],
                cwd=empty,
                env={**os.environ, "ONYX_HOME": os.path.join(empty, "home"), "UV": uv},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
            )


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
