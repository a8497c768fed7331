"""The disk that the kernel, chat and external take with all that they need, against `llm`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from _harness import arguments, report

ROOT = Path(__file__).parent.parent
ONYX = [ROOT, ROOT / "plugins" / "onyx-chat", ROOT / "plugins" / "onyx-external"]


def megabytes(packages: list[Path] | list[str]) -> tuple[float, float]:
    """Without bytecode and with it. Only wheels are taken, which shows that nothing compiles."""
    with TemporaryDirectory() as target:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:"]
        subprocess.run([*pip, "--ignore-installed", "--target", target, *packages], check=True)
        sizes = {path: path.stat().st_blocks * 512 for path in Path(target).rglob("*")}
    bare = sum(size for path, size in sizes.items() if "__pycache__" not in path.parts)
    return bare / 2**20, sum(sizes.values()) / 2**20


def main() -> None:
    chosen = arguments(__doc__).parse_args()
    (ours, ours_compiled), (theirs, theirs_compiled) = megabytes(ONYX), megabytes(["llm"])
    figures = {
        "disk_ratio": ours / theirs,
        "onyx_mb": ours,
        "llm_mb": theirs,
        "compiled_ratio": ours_compiled / theirs_compiled,
        "onyx_compiled_mb": ours_compiled,
        "llm_compiled_mb": theirs_compiled,
    }
    report(figures, chosen.json)


if __name__ == "__main__":
    main()
