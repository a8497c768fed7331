"""Paths as a sandbox sees them: it judges the file, whatever link led there."""

import os
from collections.abc import Iterable
from pathlib import Path


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not fail on a loop of links."""
    return Path(os.path.realpath(path))


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Resolved and sorted, without those that lie inside another."""
    kept: list[Path] = []
    for path in sorted(map(real, paths)):
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return kept
