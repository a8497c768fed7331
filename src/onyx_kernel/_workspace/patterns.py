"""Which paths are hidden from models, and which are merely ignored."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from onyx_kernel._errors import OnyxError
from onyx_kernel._workspace.config_file import read_config_file
from onyx_kernel._workspace.trust import Trust

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

NO_AI_FILE = ".onyxnoai"
SECRETS = """
.env
.env.*
**/secrets/**
*.pem
*.key
**/.aws/**
**/.ssh/**
id_rsa*
id_ecdsa*
id_ed25519*
.npmrc
.netrc
.onyxcode/
"""


@lru_cache(maxsize=256)
def _compile(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    # Case is folded because on macOS and Windows `.ENV` opens `.env`.
    lines = text.lstrip("\ufeff").lower().splitlines()
    return GitIgnoreSpec.from_lines(line.lstrip() for line in lines)


class PatternFiles:
    """All files of one name in a tree, in gitignore syntax. Each is read once."""

    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._name = name
        self._specs: dict[PurePosixPath, GitIgnoreSpec | None] = {}

    def answers(self, path: PurePosixPath, is_folder: bool) -> Iterator[bool]:
        """For each file with a say, nearest first: true if it matches, false if it negates."""
        for folder in path.parents:
            if spec := self._spec(folder):
                name = str(path.relative_to(folder)).lower() + "/" * is_folder
                if (answer := spec.check_file(name).include) is not None:
                    yield answer

    def negated_folders(self) -> set[str]:
        """The folders, in lower case, that lead to a path which the root's file negates."""
        lines = read_config_file(self._root / self._name).lstrip("\ufeff").lower().splitlines()
        negated = (line.strip()[1:].lstrip("/") for line in lines if line.strip().startswith("!"))
        return {str(folder) for path in negated for folder in PurePosixPath(path).parents}

    def _spec(self, folder: PurePosixPath) -> "GitIgnoreSpec | None":
        if folder not in self._specs:
            path = self._root / folder / self._name
            try:
                text = read_config_file(path)
                self._specs[folder] = _compile(text) if text else None
            except ValueError as error:
                raise OnyxError(f"Could not read {path}: {error}") from None
        return self._specs[folder]


class Hiding:
    """The rules of a project, and of the worktree in use, as they stand now."""

    def __init__(self, roots: set[Path], trust: Trust) -> None:
        self._files = [PatternFiles(root, NO_AI_FILE) for root in roots]
        self._trust = trust

    @cached_property
    def _trusted(self) -> bool:
        return self._trust.granted

    def reason(self, path: PurePosixPath, is_folder: bool) -> str | None:
        if any(part.lower() == ".git" for part in path.parts):
            return "it belongs to git"
        answers = [answer for files in self._files for answer in files.answers(path, is_folder)]
        if any(answers):
            return f"{NO_AI_FILE} lists it"
        is_secret = _compile(SECRETS).match_file(str(path).lower() + "/" * is_folder)
        if is_secret and not (answers and self._trusted):
            return "it may hold secrets"
        return None
