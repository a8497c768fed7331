"""Where a text came from: which project file, which lines, and which version of it."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Self

from attrs import evolve, field, frozen

_SHORTEST_QUOTED_LINE = 12


@frozen
class Excerpt:
    """Says which project file a text came from, so that it is withdrawn if the file is hidden.

    Use `Excerpt.of` for quoted text, and `Excerpt(path)` for text that only draws on the file.
    """

    path: str
    """From the root, as `Workspace.locate` gives it."""
    lines: tuple[int, int] | None = None
    """The first and the last, counted from 1, where they are known."""
    whole: bool = field(default=False, kw_only=True)
    version: str = field(default="", kw_only=True)
    """A digest of the whole file at the time."""
    written: bool = field(default=False, kw_only=True)
    """The model knows this version because its own edit made it."""
    file_text: str | None = field(default=None, init=False, eq=False, repr=False)
    """The whole file at the time, as the base for a merge. It is neither sent nor stored."""

    @classmethod
    def of(
        cls,
        path: str,
        file_text: str,
        lines: tuple[int, int] | None = None,
        *,
        written: bool = False,
    ) -> Self:
        """For a quotation of all of `file_text`, or only of `lines`."""
        count = file_text.removesuffix("\n").count("\n") + 1
        whole = lines is None or (lines[0] <= 1 and lines[1] >= count)
        version = cls.version_of(file_text)
        return cls(path, lines, whole=whole, version=version, written=written).with_text(file_text)

    @staticmethod
    def version_of(file_text: str) -> str:
        """The digest for `version`."""
        return hashlib.sha256(file_text.encode(errors="surrogatepass")).hexdigest()[:16]

    def cut(self) -> "Excerpt":
        """The excerpt for a quotation that has since been truncated."""
        return Excerpt(self.path, version=self.version).with_text(self.file_text)

    def with_text(self, file_text: str | None) -> Self:
        # Not an argument of the constructor, so that no serialiser writes it out with a message.
        """A copy with this `file_text`."""
        object.__setattr__(copy := evolve(self), "file_text", file_text)
        return copy


def listed(excerpts: Iterable[Excerpt]) -> tuple[Excerpt, ...]:
    return tuple(excerpts)


def traced(text: str, reads: Mapping[str, str]) -> tuple[Excerpt, ...]:
    """The origin of a text whose author gave none, from the files that it read to write it."""
    if not reads:
        return ()
    lines = _worded_lines(text)
    flat = text.replace("\r\n", "\n")
    quoted = []
    for path, file_text in reads.items():
        if file_text.strip() and file_text.replace("\r\n", "\n").strip() in flat:
            quoted.append(Excerpt.of(path, file_text))
        elif not lines.isdisjoint(_worded_lines(file_text)):
            quoted.append(Excerpt.of(path, file_text).cut())
    return tuple(quoted or map(Excerpt, reads))


def _worded_lines(text: str) -> set[str]:
    return {line for line in map(str.strip, text.split("\n")) if len(line) >= _SHORTEST_QUOTED_LINE}
