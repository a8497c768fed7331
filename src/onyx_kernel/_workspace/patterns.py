"""Which paths are hidden from models, and which are merely ignored."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from attrs import frozen

from onyx_kernel._errors import OnyxError
from onyx_kernel._text import read_config
from onyx_kernel._workspace import git_files
from onyx_kernel._workspace.project import Trust, is_project

NO_AI_FILE = ".onyxnoai"
_SECRETS = """
.env  .env.*  **/secrets/**  *.pem  *.key  id_rsa*  id_dsa*  id_ecdsa*  id_ed25519*
**/.aws/**  **/.azure/**  **/.gnupg/**  **/.kube/**  **/.password-store/**  **/.ssh/**
**/.config/gcloud/**  **/.config/gh/**  **/.local/share/keyrings/**  **/.docker/config.json
**/.cargo/credentials*  **/.gem/credentials  **/huggingface/*token*  **/git/credentials
.git-credentials  .my.cnf  .netrc  _netrc  .npmrc  .pgpass  .pypirc  .s3cfg  .vault-token
.*_history  .histfile  .zhistory  fish_history  consolehost_history.txt  .viminfo
.onyxcode/  .onyx-*.tmp
"""

Hider = Callable[[str, bool], str | None]
"""Given a path, and whether it is a folder, says why it is hidden."""


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    matches: bool
    """False for a negation."""
    line: str
    literal: str
    """Text that every match holds. Looking for it is ten times as quick as the regex."""


_Rules = list[_Rule]
# Valid gitignore syntax, but it would not hide what its writer meant.
_MISTAKE = re.compile(r"^!?\./|\\\w|\s#")
# In pathspec's regex, a `*` and the text up to the next `*` of the same name.
_INNER_STAR = re.compile(r"\[\^/\]\*((?:\[\^/\]|[^/])*?)(?=\[\^/\]\*)")
_MOST_DOUBLE_STARS = 4
_MOST_GLOBS = 256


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
    for number, line in enumerate(map(str.lstrip, text.splitlines()), 1):
        if strict and not line.startswith("#") and _MISTAKE.search(line):
            raise ValueError(
                f"line {number}, {line[:80]}, would match nothing. Separate folders with /,"
                " leave out a leading ./, and give a comment a line of its own."
            )
        if not line.startswith("#") and line.split("/").count("**") > _MOST_DOUBLE_STARS:
            raise ValueError(f"line {number} has more than {_MOST_DOUBLE_STARS} of **.")
        pattern = re.sub(r"/\*\*(/?)\s*$", r"/**/*\1", _folded(line))
        regex, matches = GitIgnoreSpecPattern.pattern_to_regex(pattern)
        if regex:
            # Atomic, as in fnmatch: backtracking over `*a*a*a*b` would hang on a cloned file.
            regex = _INNER_STAR.sub(r"(?>[^/]*?\1)", regex)
            compiled = re.compile(rf"(?:{regex})\Z", re.DOTALL)
            rules.append(_Rule(compiled, bool(matches), pattern.strip(), _literal(pattern)))
    return rules[::-1]


def _literal(pattern: str) -> str:
    plain = "" if "\\" in pattern else re.sub(r"\[.*\]|\[.*", "*", pattern)
    return max(re.split(r"[*?/!\s]", plain), key=len)


def _answer(rules: _Rules, path: PurePosixPath | str, is_folder: bool) -> bool | None:
    name = _folded(str(path)) + "/" * is_folder if rules else ""
    for regex, matches, _, literal in rules:
        if literal in name and regex.search(name):
            return matches
    return None


def matcher(lines: Sequence[str]) -> Callable[[PurePosixPath | str, bool], bool | None]:
    """Tells whether these lines of gitignore syntax match a path, given if it is a folder."""
    try:
        return partial(_answer, _compile("\n".join(lines), strict=False))
    except (ValueError, re.error) as error:
        raise OnyxError(f"A pattern of file names is not valid: {error}") from None


def glob_matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a file, or a folder above it, matches. Gitignore syntax, and `{a,b}`."""
    waiting = [glob.strip().replace("\\", "/").removeprefix("./") for glob in globs]
    lines: list[str] = []
    while waiting:
        if len(lines) + len(waiting) > _MOST_GLOBS:
            raise OnyxError(f"That is more than {_MOST_GLOBS} patterns.")
        line = waiting.pop(0)
        if braces := re.search(r"\{([^{}]*)\}", line):
            before, after = line[: braces.start()], line[braces.end() :]
            waiting[:0] = [before + choice + after for choice in braces[1].split(",")]
        else:
            lines.append(line)
    matches = matcher(["*"] * all(line.startswith("!") for line in lines) + lines)

    def is_match(name: str) -> bool:
        path = PurePosixPath(name)
        answers = (matches(part, part != path) for part in (path, *path.parents[:-1]))
        return next((answer for answer in answers if answer is not None), False)

    return is_match


class PatternFiles:
    """All files of one name under `top`, in gitignore syntax, for paths from `root`.

    `top` is `root` or a folder above it. Each file is read once.
    """

    def __init__(self, root: Path, name: str, top: Path | None = None) -> None:
        self._top = top or root
        self._prefix = _prefix(root, self._top)
        self._name = name
        self._in_force: dict[str, list[tuple[int, _Rules]]] = {}

    def answers(self, path: PurePosixPath | str, is_folder: bool) -> Iterator[bool]:
        """For each file with a say, nearest first: true if it matches, false if it negates."""
        for rules, name in self._applicable(path):
            if (answer := _answer(rules, name, is_folder)) is not None:
                yield answer

    def negations(self, path: str, is_folder: bool) -> Iterator[str]:
        """The patterns of the `!` lines that match."""
        for rules, name in self._applicable(path):
            found = (rule for rule in rules if _answer([rule], name, is_folder) is False)
            yield from (rule.line.lstrip("!/") for rule in found)

    def negated_folders(self) -> set[str]:
        """The folders, in lower case, that lead to a path which the top file negates."""
        rules = [rule for _, rules in self._rules_for("") for rule in rules if not rule.matches]
        paths = (PurePosixPath(rule.line.lstrip("!/")) for rule in rules)
        return {str(folder) for path in paths for folder in path.parents}

    def _applicable(self, path: PurePosixPath | str) -> list[tuple[_Rules, str]]:
        name = f"{self._prefix}{path}"
        in_force = self._rules_for(name.rpartition("/")[0]) if str(path) != "." else []
        return [(rules, name[start:]) for start, rules in in_force] if in_force else []

    def _rules_for(self, folder: str) -> list[tuple[int, _Rules]]:
        """The rules of `folder` and those above it, each with the length of its own prefix."""
        if folder not in self._in_force:
            files = self._files(path) if os.path.isdir(path := self._top / folder) else []
            rules = [rule for file in files for rule in self._read(file)]
            own = [(len(folder) + bool(folder), rules)] if rules else []
            above = self._rules_for(folder.rpartition("/")[0]) if folder else []
            self._in_force[folder] = own + above
        return self._in_force[folder]

    def _files(self, folder: Path) -> list[Path]:
        return [folder / self._name]

    def _read(self, file: Path) -> _Rules:
        try:
            text = read_config(file)
            return _compile(text, strict=self._name == NO_AI_FILE) if text else []
        except (ValueError, re.error) as error:
            raise OnyxError(f"Could not read {file}: {error}") from None


class GitIgnores(PatternFiles):
    """Every `.gitignore`, each repository's `info/exclude`, and the user's global file."""

    def __init__(self, root: Path) -> None:
        super().__init__(root, ".gitignore", _top_of_ignores(root))

    def _files(self, folder: Path) -> list[Path]:
        is_top = folder == self._top or os.path.lexists(folder / ".git")
        return [folder / self._name, *(git_files.exclude_files(folder) if is_top else ())]


def _top_of_ignores(root: Path) -> Path:
    """Without git the project may begin further up, unless the files there ignore `root` whole."""
    if os.path.lexists(root / ".git"):
        return root
    above = [up for up in root.parents if os.path.isfile(up / ".gitignore") and is_project(up)]
    if not above:
        return root
    files = PatternFiles(above[-1], ".gitignore")
    path = PurePosixPath(root.relative_to(above[-1]).as_posix())
    is_ignored = any(next(files.answers(up, True), False) for up in (path, *path.parents))
    return root if is_ignored else above[-1]


@frozen
class Policy:
    """What settings and plugins hide, asked folder by folder."""

    hides_folder: Callable[[Path], str | None]
    """Why a folder inside the project is hidden whole."""
    hiders: Callable[[Path], list[Hider]]
    """For paths from this folder, which is the project, above it or inside it."""


class Hiding:
    """The rules of a project, of the folders around it and of the worktree in use, as of now.

    Inside, paths run from the top of the disk, so that the start folder makes no difference.
    """

    def __init__(
        self, project: Path, root: Path, trust: Trust, policy: Policy, secrets: bool
    ) -> None:
        self._top = Path(project.anchor)
        self._prefix = _prefix(project, self._top)
        self._secrets_from = len(_prefix(_top_of_secrets(project), self._top))
        self._listed = PatternFiles(self._top, NO_AI_FILE)
        self._worktree = None if root == project else PatternFiles(root, NO_AI_FILE)
        self._trust, self._policy, self._hides_secrets = trust, policy, secrets
        self._folders: dict[str, str | None] = {"": None}
        self._hiders: dict[str, list[tuple[int, Hider]]] = {}
        self._checkouts: dict[str, list[tuple[int, Hiding]]] = {}

    def reason(self, path: PurePosixPath | str, is_folder: bool) -> str | None:
        """Why `path` is hidden. No negation reaches into a hidden folder."""
        name = f"{self._prefix}{path}"
        if reason := self._own_reason(name, is_folder):
            return reason
        for start, main in self._checkouts_for(name.rpartition("/")[0]):
            if reason := main._own_reason(main._prefix + name[start:], is_folder):
                return reason
        return None

    def _own_reason(self, name: str, is_folder: bool) -> str | None:
        return self._folder(name) if is_folder else self._reason(name, is_folder=False)

    def _checkouts_for(self, folder: str) -> list[tuple[int, "Hiding"]]:
        """A linked worktree holds its main checkout's files, so the rules there count too."""
        if folder not in self._checkouts:
            found = []
            if len(folder) + 1 >= len(self._prefix):
                found += self._checkouts_for(folder.rpartition("/")[0]) if folder else []
                if main := git_files.main_checkout(self._top / folder):
                    rules = Hiding(main, main, self._trust, self._policy, secrets=False)
                    found.append((len(folder) + 1, rules))
            self._checkouts[folder] = found
        return self._checkouts[folder]

    @cached_property
    def _trusted(self) -> bool:
        return self._trust.granted

    def _folder(self, name: str) -> str | None:
        if name not in self._folders:
            reason = self._reason(name, is_folder=True)
            if not reason and len(name) > len(self._prefix):
                reason = self._policy.hides_folder(self._top / name)
            self._folders[name] = reason
        return self._folders[name]

    def _reason(self, name: str, is_folder: bool) -> str | None:
        folder, _, last = name.rpartition("/")
        if inherited := self._folder(folder):
            return inherited
        if last.lower() == ".git" and len(name) > self._secrets_from:
            return "it belongs to git"
        answers = list(self._listed.answers(name, is_folder))
        # A worktree's own file, which an agent may have written, can only hide more.
        if self._worktree and (inside := name[len(self._prefix) :]):
            answers += self._worktree.answers(inside, is_folder)
        if any(answers):
            return f"{NO_AI_FILE} lists it"
        if self._hides_secrets and self._is_secret(name, is_folder):
            return "it may hold secrets"
        for start, hider in self._hiders_for(folder):
            if reason := hider(name[start:], is_folder):
                return reason
        return None

    def _is_secret(self, name: str, is_folder: bool) -> bool:
        """A trusted negation lifts a built-in pattern only by naming it: `!src/**` names none."""
        hint, rules = _secrets()
        tail = _folded(name[self._secrets_from :]) + "/" * is_folder
        if not hint.search(tail) or not (
            matching := [r.regex for r in rules if r.regex.search(tail)]
        ):
            return False
        lines = list(self._listed.negations(name, is_folder))
        named = [*lines, *(line.replace("*", "") for line in lines)]
        return not (all(any(map(regex.search, named)) for regex in matching) and self._trusted)

    def _hiders_for(self, folder: str) -> list[tuple[int, Hider]]:
        if folder not in self._hiders:
            start = len(folder) + bool(folder)
            own = [(start, hider) for hider in self._policy.hiders(self._top / folder)]
            above = self._hiders_for(folder.rpartition("/")[0]) if folder else []
            self._hiders[folder] = own + above
        return self._hiders[folder]


@cache
def _secrets() -> tuple[re.Pattern[str], _Rules]:
    """A quick test that rules out most names, and the built-in patterns themselves."""
    patterns = _SECRETS.split()
    literals = (max(re.split(r"/?\*+/?", pattern), key=len) for pattern in patterns)
    hint = re.compile("|".join(map(re.escape, literals)))
    return hint, _compile("\n".join(patterns), strict=True)


def _top_of_secrets(project: Path) -> Path:
    """A repository is not secret for lying in a folder named `secrets`, unless a project's."""
    if not os.path.lexists(project / ".git"):
        return Path(project.anchor)
    marked = (up for up in reversed(project.parents) if _has_any(up, ".git", ".onyx", NO_AI_FILE))
    return next(filter(is_project, marked), project)


def _has_any(folder: Path, *names: str) -> bool:
    return any(os.path.lexists(f"{folder}/{name}") for name in names)


def _prefix(folder: Path, top: Path) -> str:
    return "".join(f"{part}/" for part in folder.parts[len(top.parts) :])
