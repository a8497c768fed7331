"""The files that decide what Onyx or an editor may do. A change to one always waits for a Keep."""

import os
from pathlib import Path

from onyx_chat import Change

_PLACES = (".onyxnoai", ".onyx", ".vscode", ".cursor")


def is_protected(path: str) -> bool:
    """`path` is as `Workspace.locate` gives it."""
    return Change(path, "modified", None, None).protected


def is_protected_by_any_name(root: Path, path: str) -> bool:
    """Also the file that a protected name leads to, when that name or its folder is a link."""
    file, places = root / path, [root / place for place in _PLACES]
    links = filter(os.path.islink, [*places, *(p for place in places for p in place.glob("*"))])
    targets = ((link, os.path.realpath(link)) for link in links)
    names = (link / file.relative_to(real) for link, real in targets if file.is_relative_to(real))
    return any(is_protected(name.relative_to(root).as_posix()) for name in (file, *names))
