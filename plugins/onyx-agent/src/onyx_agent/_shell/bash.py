"""Finds the shell. It is always bash, since that is the language that the permissions parse."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from onyx_kernel import OnyxError
from onyx_kernel.prerequisites import how_to_install


def find_bash() -> str:
    folders = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    if sys.platform == "win32":
        package, candidates = "git", git_bashes(folders)
    else:
        package, candidates = "bash", (folder / "bash" for folder in (Path("/bin"), *folders))
    for path in candidates:
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return str(path)
    raise OnyxError(f"There is no bash to run it with. {how_to_install(package)}")


def git_bashes(folders: list[Path]) -> Iterator[Path]:
    """Where Git for Windows keeps its bash. The one on PATH is often WSL's: another machine."""
    for folder in folders:
        if os.path.isfile(folder / "git.exe"):  # In Git/cmd, Git/bin or Git/mingw64/bin.
            yield from (root / "bin" / "bash.exe" for root in folder.parents[:2])
