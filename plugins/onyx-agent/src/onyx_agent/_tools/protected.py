"""The files that decide what Onyx or an editor may do. A change to one always waits for a Keep."""

import os
from collections.abc import Callable
from pathlib import Path

from onyx_chat import Change

_PLACES = (".onyxnoai", ".onyx", ".vscode", ".cursor")


def is_protected(path: str) -> bool:
    """`path` is as `Workspace.locate` gives it."""
    return Change(path, "modified", None, None).protected


def is_protected_by_any_name(root: Path, path: str) -> bool:
    """Also the file that a protected name leads to, when that name or its folder is a link."""
    return protection(root)(path)


def protection(root: Path) -> Callable[[str], bool]:
    """`is_protected_by_any_name`, for many paths: the links are looked for once."""
    places = [root / place for place in _PLACES]
    links = filter(os.path.islink, [*places, *(p for place in places for p in place.glob("*"))])
    targets = {link.relative_to(root): os.path.realpath(link) for link in links}

    def covers(path: str) -> bool:
        others = (
            link / (root / path).relative_to(real)
            for link, real in targets.items()
            if (root / path).is_relative_to(real)
        )
        return is_protected(path) or any(is_protected(name.as_posix()) for name in others)

    return covers
