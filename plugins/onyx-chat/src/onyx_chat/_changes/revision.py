"""Works out a file's next text from what a model wrote. Nothing here changes anything."""

import os
import re
from collections.abc import Sequence
from typing import Self

from attrs import field, frozen

from onyx_chat._changes.disk import text_of
from onyx_chat._changes.knowledge import Belief, belief
from onyx_chat._changes.proposals import Proposals
from onyx_chat._changes.redaction import unredacted
from onyx_chat._light import is_light
from onyx_chat._merge import (
    MergeRefused,
    Span,
    check_bodies,
    is_one_cell,
    placeholders,
    replace_span,
    restyled,
    retabbed,
    unnumbered,
    with_cell,
)
from onyx_kernel import Onyx, OnyxError, Refused, Turn, Workspace

_MOST_CHARACTERS = 2_000_000
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")
_ODD_PATH = re.compile(r"[\x00-\x1f\x7f<>|?*\ud800-\udfff]|^~|^[A-Za-z]:|/$|(?:^|/)path/to/")


@frozen
class Revision:
    """A file's `new` text, and the `old` that it was made from. `None` stands for no file.

    Making one changes nothing. It keeps the file's line ends, and restores the secrets that were
    redacted for the model. If it cannot, or the text has a placeholder, it raises `OnyxError`.
    """

    path: str
    old: str | None
    new: str | None
    by_light_model: bool = False
    """Whether a light model wrote it in place of a whole file, and so may have dropped code."""
    is_whole: bool = field(default=False, kw_only=True)
    """Whether the model wrote every line of `new`."""
    source: str | None = field(default=None, kw_only=True)
    """The file that moves to `path`."""

    @classmethod
    def of_file(cls, onyx: Onyx, turn: Turn, path: str, content: str) -> Self:
        """From a model's whole file. `old` is the version that it read, so later saves merge."""
        name, current = _current(onyx, turn, path, content)
        known = known_of(onyx, turn, name, current)
        base = known.text if known and (current is not None or known.is_whole) else current
        if base and is_one_cell(base, content, name):
            return cls(name, base, in_its_cell(name, base, content))
        if base:
            check_replaceable(name, known)
        by_light_model = bool(base) and turn.room is not None and is_light(onyx.model(turn))
        return cls(name, base, replaced(name, base, content), by_light_model, is_whole=True)

    @classmethod
    def of_span(
        cls, onyx: Onyx, turn: Turn, path: str, old: str, new: str, *, all: bool = False
    ) -> Self:
        """From a model's replacement. `old` must match once, or with `all` at least once."""
        name, current = _current(onyx, turn, path, old + new)
        if current is None and old.strip():
            raise OnyxError(f"There is no file {name}.")
        return cls(name, current, with_spans(name, current, [Span(old, new, everywhere=all)]))

    @classmethod
    def of_deletion(cls, onyx: Onyx, turn: Turn, path: str) -> Self:
        """What the user has saved since the model read the file makes it a conflict."""
        name, current = _removable(onyx, turn, path)
        known = known_of(onyx, turn, name, current)
        return cls(name, known.pieced or current if known else current, None)

    @classmethod
    def of_move(cls, onyx: Onyx, turn: Turn, source: str, destination: str) -> list[Self]:
        name, text = _removable(onyx, turn, source)
        target, taken = _current(onyx, turn, destination)
        if taken is not None:
            raise OnyxError(f"{target} exists already. Delete it first, or choose another name.")
        return [cls(target, None, text, source=name), cls(name, text, None)]


def writable_path(workspace: Workspace, path: str) -> str:
    """The path from the root. Raises `Refused` if no file may stand there."""
    path = _with_slashes(workspace, path)
    name = workspace.locate(path)
    file = workspace.root / name
    if _ODD_PATH.search(path) and not workspace.is_file(name):
        raise Refused("That is not a path for a file in this project.")
    if os.path.isdir(file) or any(map(os.path.isfile, file.parents)):
        raise Refused("A folder is in its place, or a file is in the place of its folder.")
    return name


def check_writable(text: str) -> None:
    if _UNWRITABLE.search(text):
        raise OnyxError("The edit is not valid Unicode text.")


def check_replaceable(path: str, known: Belief | None) -> None:
    if known and not known.is_whole:
        raise OnyxError(
            f"The model saw only part of {path}, so it cannot replace the whole."
            " Change one part of it, or read all of it first."
        )


def known_of(onyx: Onyx, turn: Turn, path: str, current: str | None) -> Belief | None:
    """Without the version that the model read, a save since then could not be told from an edit."""
    known = belief(onyx, turn, path, current)
    if known and known.is_lost and current is not None:
        raise OnyxError(f"{path} has changed since the model read it. Read all of it again.")
    return known


def replaced(path: str, old: str | None, content: str) -> str:
    """`content` as the whole of a file."""
    before = old or ""
    text = restyled(before, unredacted(unnumbered(content, before), before))
    return finished(path, before, text, is_quoted=False)


def in_its_cell(path: str, old: str, code: str) -> str:
    return finished(path, old, with_cell(old, unredacted(code, old), path), is_quoted=False)


def with_spans(path: str, old: str | None, spans: Sequence[Span]) -> str:
    """A span's `line` counts in `old`, before the spans ahead of it have moved it."""
    text = before = old or ""
    for span in spans:
        quoted, new = (unredacted(each, before) for each in (span.old, span.new))
        line = span.line and span.line + text.count("\n") - before.count("\n")
        text = replace_span(text, Span(quoted, new, span.quotes, line, span.everywhere))
    return finished(path, before, text, is_quoted=True)


def finished(path: str, old: str, new: str, *, is_quoted: bool) -> str:
    if markers := placeholders(old, new):
        raise OnyxError(f"`{markers[0].strip()}` is a placeholder. Write the real code.")
    try:
        check_bodies(old, new, path, is_quoted=is_quoted)
    except MergeRefused as reason:
        raise OnyxError(f"The comment {reason}: a placeholder. Write the real code.") from None
    return retabbed(old, new, path)


def _current(onyx: Onyx, turn: Turn, path: str, given: str = "") -> tuple[str, str | None]:
    view = Proposals(onyx, turn.workspace).view(turn.workspace)
    name = writable_path(view, path)
    if len(given) > _MOST_CHARACTERS:
        raise OnyxError(f"The edit is over the limit of {_MOST_CHARACTERS:,} characters.")
    check_writable(given)
    return name, text_of(view, name)


def _removable(onyx: Onyx, turn: Turn, path: str) -> tuple[str, str]:
    if os.path.isdir(turn.workspace.root / turn.workspace.locate(path)):
        raise OnyxError(f"{path} is a folder. Name each file in it.")
    name, text = _current(onyx, turn, path)
    if os.path.islink(turn.workspace.root / _with_slashes(turn.workspace, path)):
        raise Refused(f"{path} is a link, which Onyx neither moves nor deletes.")
    if text is None:
        raise OnyxError(f"There is no such file as {name}.")
    return name, text


def _with_slashes(workspace: Workspace, path: str) -> str:
    """Models write Windows paths on any system."""
    return path if os.path.lexists(workspace.root / path) else path.replace("\\", "/")
