"""One pass over a view of the project, which reads only the files that may have changed."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Self

from attrs import evolve, frozen

from onyx_kernel import Onyx, OnyxError, Workspace, plain
from onyx_rag import _settings
from onyx_rag._index.entry import Entry, entry_of
from onyx_rag._text.chunks import fingerprint, is_notebook, keys_of

_NOT_WORTH_SEARCHING = """
*.{lock,map,min.js,min.css,svg,png,jpg,jpeg,gif,webp,ico,pdf,woff,woff2,ttf,mp3,mp4,wav}
*.{zip,gz,tgz,jar,whl,so,dll,exe,o,a,class,pyc,wasm,gguf,onnx,safetensors}
{package-lock.json,pnpm-lock.yaml,go.sum,.gitignore,.onyxnoai,.onyxignore}
{__pycache__,.venv,.onyx-agents}/
"""
_ALTERNATIVES = re.compile(r"([^{]*)\{([^{}]*)\}(.*)")
_LISTED_PER_INDEXED = 4
_FEWEST_LISTED = 20_000
_FILES_PER_READER = 200


@frozen
class Limits:
    most_kb: int
    most_files: int
    exclude: tuple[str, ...]

    @classmethod
    def of(cls, onyx: Onyx) -> Self:
        globs = onyx.settings[_settings.EXCLUDE_GLOBS]
        lines = [*_NOT_WORTH_SEARCHING.split(), *onyx.settings[_settings.EXCLUDE_PATTERNS]]
        lines += [glob for glob, is_on in globs.items() if is_on]
        exclude = tuple(pattern for line in lines for pattern in _expanded(line))
        most_kb = onyx.settings[_settings.MAX_FILE_KB]
        return cls(most_kb, onyx.settings[_settings.MAX_FILES], exclude)


class Scan:
    """Iterate for the entries. The counts are complete once they have all been taken."""

    def __init__(self, view: Workspace, limits: Limits, known: Mapping[str, Entry]) -> None:
        self._view, self._limits, self._known = view, limits, known
        # Started in a home folder, a full listing could take minutes.
        most = max(limits.most_files * _LISTED_PER_INDEXED, _FEWEST_LISTED)
        listed = list(islice(view.stamps(limits.exclude), most))
        self._is_all = len(listed) < most
        self.folders = frozenset(path for path, _, _ in listed if path.endswith("/"))
        self.files = [found for found in listed if found[0] not in self.folders]
        self._too_large = self._too_many = self.not_text = 0
        self._readers = _readers(view)

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        indexed = 0
        for path, size, stamp in self.files:
            if size > self._limits.most_kb * 1024 and is_notebook(path):
                size = len(text_of(self._view, path) or "")
            if size > self._limits.most_kb * 1024:
                self._too_large += 1
            elif indexed >= self._limits.most_files:
                self._too_many += 1
            else:
                entry = self._entry(path, stamp)
                indexed += bool(entry.terms)
                self.not_text += not entry.digest
                yield path, entry

    @property
    def skipped(self) -> int:
        return self._too_large + self._too_many

    def warnings(self) -> list[str]:
        found = []
        if self._too_large:
            found.append(
                f"The index leaves out {files(self._too_large)} over {self._limits.most_kb:,} KB."
                f" Raise {_settings.MAX_FILE_KB.key} to take more."
            )
        if self._too_many or not self._is_all:
            found.append(
                f"The index leaves out {'' if self._is_all else 'over '}{files(self._too_many)}"
                f" past its limit of {self._limits.most_files:,}."
                f" Raise {_settings.MAX_FILES.key} to take more."
            )
        return found

    def _entry(self, path: str, stamp: str) -> Entry:
        known = self._known.get(path)
        if known and stamp and known.stamp == stamp:
            return known
        read = next(self._readers)
        try:
            text = plain(read(path))
        except OnyxError:
            self._view.is_visible(path)  # Raises if the cause was the kill switch.
            return Entry(stamp, digest=0)
        return _updated(known, path, text, stamp)


def unsaved_entries(
    view: Workspace, limits: Limits, known: Mapping[str, Entry]
) -> Iterator[tuple[str, Entry]]:
    """For the files that `view` does not read from the disk. A deleted one has an empty entry."""
    for path in view.unsaved(limits.exclude):
        text = text_of(view, path) or ""
        text = text if len(text) <= limits.most_kb * 1024 else ""
        yield path, _updated(known.get(path), path, text, "")


def _updated(known: Entry | None, path: str, text: str, stamp: str) -> Entry:
    """A file that had vectors keeps those of its unchanged chunks."""
    digest, keys = fingerprint(text), known.keys if known else b""
    if known and known.digest == digest:
        if known.terms:
            return evolve(known, stamp=stamp)
    elif keys:
        keys = keys_of(path, text)
    return entry_of(path, text, stamp, digest, keys)


def _readers(view: Workspace) -> Iterator[Callable[[str], str]]:
    """Renewed now and then, so that a new rule or the kill switch stops a long scan."""
    while True:
        yield from [view.reader()] * _FILES_PER_READER


def text_of(view: Workspace, path: str) -> str | None:
    """`None` for a file that is binary, hidden or gone."""
    try:
        return plain(view.read(path))
    except OnyxError:
        view.is_visible(path)  # Raises if the cause was the kill switch, or unreadable rules.
        return None


def files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"


def _expanded(glob: str) -> list[str]:
    """`*.{js,ts}` is two patterns."""
    if not (match := _ALTERNATIVES.fullmatch(glob)):
        return [glob]
    return [f"{match[1]}{choice.strip()}{match[3]}" for choice in match[2].split(",")]
