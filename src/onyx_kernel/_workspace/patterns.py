"""Which paths are hidden from models, and which are merely ignored."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from onyx_kernel._errors import OnyxError
from onyx_kernel._workspace.config_file import read_config_file
from onyx_kernel._workspace.trust import Trust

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

_Rules = list[tuple[re.Pattern[str], bool]]
# Valid gitignore syntax, but it would not hide what its writer meant.
_MISTAKE = re.compile(r"^!?\./|\\\w|\s#")
# In pathspec's regex, a `*` and the text up to the next `*` of the same name.
_INNER_STAR = re.compile(r"\[\^/\]\*((?:\[\^/\]|[^/])*?)(?=\[\^/\]\*)")
_MOST_DOUBLE_STARS = 4


def _folded(text: str) -> str:
    """On macOS and Windows `.ENV` opens `.env`, and an accent may be spelt in two ways.

    A pattern that was pasted from a web page may have no-break spaces.
    """
    return normalize("NFC", text).lower().replace("\xa0", " ")


@lru_cache(maxsize=256)
def _compile(text: str, *, strict: bool) -> _Rules:
    """Last line first. As in git, each matches a path itself and not what is inside it."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    rules: _Rules = []
    for number, line in enumerate(map(str.lstrip, text.lstrip("\ufeff").splitlines()), 1):
        if strict and not line.startswith("#") and _MISTAKE.search(line):
            raise ValueError(
                f"line {number}, {line[:80]}, would not match as it seems to. Part folders with /,"
                " leave out a leading ./, and give a comment a line of its own."
            )
        if not line.startswith("#") and line.split("/").count("**") > _MOST_DOUBLE_STARS:
            raise ValueError(f"line {number} has more than {_MOST_DOUBLE_STARS} of **.")
        pattern = re.sub(r"/\*\*(/?)\s*$", r"/**/*\1", _folded(line))
        regex, matches = GitIgnoreSpecPattern.pattern_to_regex(pattern)
        if regex:
            # Atomic, as in fnmatch: backtracking over `*a*a*a*b` would hang on a cloned file.
            regex = _INNER_STAR.sub(r"(?>[^/]*?\1)", regex)
            rules.append((re.compile(rf"(?:{regex})\Z", re.DOTALL), bool(matches)))
    return rules[::-1]


def _answer(rules: _Rules, path: PurePosixPath | str, is_folder: bool) -> bool | None:
    name = _folded(str(path)) + "/" * is_folder
    for regex, matches in rules:
        if regex.search(name):
            return matches
    return None


def matcher(lines: Sequence[str]) -> Callable[[PurePosixPath, bool], bool | None]:
    """Tells whether these lines of gitignore syntax match a path, given if it is a folder."""
    try:
        return partial(_answer, _compile("\n".join(lines), strict=False))
    except (ValueError, re.error) as error:
        raise OnyxError(f"A pattern of files to exclude is not valid: {error}") from None


class PatternFiles:
    """All files of one name in a tree, in gitignore syntax. Each is read once."""

    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._name = name
        self._in_force: dict[str, list[tuple[int, _Rules]]] = {}

    def answers(self, path: PurePosixPath, is_folder: bool) -> Iterator[bool]:
        """For each file with a say, nearest first: true if it matches, false if it negates."""
        name = str(path)
        for start, rules in self._rules_for(name.rpartition("/")[0]) if path.parts else ():
            if (answer := _answer(rules, name[start:], is_folder)) is not None:
                yield answer

    def negated_folders(self) -> set[str]:
        """The folders, in lower case, that lead to a path which the root's file negates."""
        lines = read_config_file(self._root / self._name).lstrip("\ufeff").lower().splitlines()
        negated = (line.strip()[1:].lstrip("/") for line in lines if line.strip().startswith("!"))
        return {str(folder) for path in negated for folder in PurePosixPath(path).parents}

    def _rules_for(self, folder: str) -> list[tuple[int, _Rules]]:
        """The rules of `folder` and those above it, each with the length of its own prefix."""
        if folder not in self._in_force:
            path = self._root / folder / self._name
            text = read_config_file(path) if os.path.isdir(path.parent) else ""
            try:
                rules = _compile(text, strict=self._name == NO_AI_FILE)
            except (ValueError, re.error) as error:
                raise OnyxError(f"Could not read {path}: {error}") from None
            own = [(len(folder) + bool(folder), rules)] if rules else []
            above = self._rules_for(folder.rpartition("/")[0]) if folder else []
            self._in_force[folder] = own + above
        return self._in_force[folder]


class Hiding:
    """The rules of a project, and of the worktree in use, as they stand now."""

    def __init__(self, project: Path, root: Path, trust: Trust) -> None:
        self._project = PatternFiles(project, NO_AI_FILE)
        self._worktree = None if root == project else PatternFiles(root, NO_AI_FILE)
        self._trust = trust
        self._folders: dict[str, str | None] = {"": None}

    @cached_property
    def _trusted(self) -> bool:
        return self._trust.granted

    def reason(self, path: PurePosixPath, is_folder: bool) -> str | None:
        """Why `path` is hidden. No negation reaches into a hidden folder."""
        folder = str(path).rpartition("/")[0]
        if folder not in self._folders:
            self._folders[folder] = self.reason(path.parent, is_folder=True)
        if inherited := self._folders[folder]:
            return inherited
        if path.name.lower() == ".git":
            return "it belongs to git"
        answers = list(self._project.answers(path, is_folder))
        # A worktree's own file, which an agent may have written, can only hide more.
        if any(answers) or (self._worktree and any(self._worktree.answers(path, is_folder))):
            return f"{NO_AI_FILE} lists it"
        is_secret = _answer(_compile(SECRETS, strict=True), path, is_folder)
        if is_secret and not (answers and self._trusted):
            return "it may hold secrets"
        return None
