"""The programs that Onyx needs from the system, and the command that installs each one here."""

# The launcher runs this file before anything is installed, on a Python as old as 3.8.
from __future__ import annotations

import os
import shutil
import sys

__all__ = ["has_compiler", "how_to_install"]

# For each package manager: its command, and its names for a compiler, Python's headers and venv.
_MANAGERS = {
    "apt-get": ("apt install", "g++", "python3-dev", "python3-venv"),
    "dnf": ("dnf install", "gcc-c++", "python3-devel", "python3-pip"),
    "zypper": ("zypper install", "gcc-c++", "python3-devel", "python3-pip"),
    "pacman": ("pacman -S", "gcc", "python", "python-pip"),
    "apk": ("apk add", "build-base linux-headers", "python3-dev", "py3-pip"),
}
_MACOS = {"compiler": "xcode-select --install", "git": "xcode-select --install"}
_WINDOWS = {
    "git": "winget install Git.Git",
    "compiler": "winget install Microsoft.VisualStudio.2022.BuildTools --override"
    ' "--passive --wait --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"',
}


def how_to_install(package: str) -> str:
    """Return a sentence with the command. `package` is `compiler`, `headers`, `venv` or a name."""
    return f"Install it with `{line}`." if (line := _command(package)) else "Install it first."


def has_compiler() -> bool:
    """Whether there is a C++ compiler."""
    if sys.platform == "win32":
        studio = os.path.join(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio")
        return bool(shutil.which("cl")) or os.path.isfile(f"{studio}/Installer/vswhere.exe")
    if sys.platform == "darwin":  # /usr/bin/c++ is always there, if only to offer the real one.
        return any(
            map(os.path.isdir, ("/Library/Developer/CommandLineTools", "/Applications/Xcode.app"))
        )
    chosen = os.environ.get("CXX", "").split()[:1]
    return any(map(shutil.which, chosen or ("c++", "g++", "clang++")))


def _command(package: str) -> str | None:
    if sys.platform == "win32":
        return _WINDOWS.get(package)
    if sys.platform == "darwin":
        return _MACOS.get(package, f"brew install {package}")
    for program, (command, *packages) in _MANAGERS.items():
        if os.path.exists(f"/usr/bin/{program}") or os.path.exists(f"/sbin/{program}"):
            names = {"compiler": packages[0], "headers": packages[1], "venv": packages[2]}
            return f"{'sudo ' * (os.geteuid() != 0)}{command} {names.get(package, package)}"
    return None
