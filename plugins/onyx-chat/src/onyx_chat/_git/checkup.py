"""Git, for `onyx doctor`."""

import re
import shutil
from collections.abc import Iterator

from onyx_chat._git.repository import Repository, is_repository
from onyx_kernel import Check, Onyx, OnyxError, Refused

_OLDEST, _FOR_MERGING = (2, 31), (2, 38)
_INSTALL = "Install git 2.38 or later."


def checks(onyx: Onyx) -> Iterator[Check]:
    turn = onyx.new_turn()
    if not is_repository(turn):
        text = "This folder is not in a git repository, so there are no diffs and no worktrees."
        first = "" if shutil.which("git") else f"{_INSTALL} "
        yield Check("git", "warning", text, f"{first}Run `git init`, or start in a project.")
    elif not shutil.which("git"):
        yield Check("git", "failed", "It is not on PATH.", _INSTALL)
    else:
        yield _tried(Repository(onyx, turn, seconds=10))


def _tried(git: Repository) -> Check:
    try:
        said = git.ask("version").strip()
        git.ask("rev-parse", "--git-dir")
    except Refused:
        raise
    except OnyxError as error:
        return Check("git", "failed", str(error), f"See what `git status` says here. {_INSTALL}")
    version = tuple(map(int, re.findall(r"\d+", said)[:2]))
    if version < _OLDEST:
        return Check("git", "failed", f"{said} is too old.", _INSTALL)
    if version < _FOR_MERGING:
        return Check("git", "warning", f"{said} cannot merge a worktree with later work.", _INSTALL)
    return Check("git", "ok", said)
