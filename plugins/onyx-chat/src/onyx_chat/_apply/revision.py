"""Edits that arrive as a tool's arguments. They get the same care as a reply's code blocks."""

from typing import Self

from attrs import frozen

from onyx_chat._apply.origin import Origin
from onyx_chat._changes.disk import text_of
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._conversation.sessions import Sessions
from onyx_kernel import Onyx, OnyxError, Turn

_MOST_CHARACTERS = 2_000_000


@frozen
class Revision:
    """A file's next text, from `old` as the model reads it. Making one changes nothing.

    It keeps the file's line ends and undecodable bytes, and the secrets that the model saw only as
    markers. Where that cannot be done, or there is a placeholder, `OnyxError` tells the model why.
    """

    path: str
    old: str | None
    new: str
    by_light_model: bool = False
    """Whether a light model wrote it in place of a whole file, and so may have dropped code."""

    @classmethod
    def of_file(cls, onyx: Onyx, turn: Turn, path: str, content: str) -> Self:
        from onyx_chat._apply.redaction import unredacted
        from onyx_chat._merge import restyled

        name, text = _current(onyx, turn, path, content)
        last = Sessions(onyx).read(turn.session).last if turn.session else None
        origin = last.origin if last else Origin()
        if text and name in origin.partly_seen:
            raise OnyxError(f"You saw only part of {name}, so you cannot replace it. Edit a span.")
        new = restyled(text or "", unredacted(content, text or ""))
        return cls(name, text, _complete(text, new), origin.light and bool(text))

    @classmethod
    def of_span(cls, onyx: Onyx, turn: Turn, path: str, old: str, new: str) -> Self:
        """`old` must have one place in the file, indentation and line ends aside."""
        from onyx_chat._apply.redaction import unredacted
        from onyx_chat._merge import replace_span

        name, text = _current(onyx, turn, path, old + new)
        if text is None and old.strip():
            raise OnyxError(f"There is no file {name}.")
        before = text or ""
        after = replace_span(before, unredacted(old, before), unredacted(new, before))
        return cls(name, text, _complete(text, after))


def _current(onyx: Onyx, turn: Turn, path: str, given: str) -> tuple[str, str | None]:
    from onyx_chat._apply.paths import check_writable, writable_path

    view = onyx.get(PendingChanges).view(turn.workspace)
    name = writable_path(view, path)
    if len(given) > _MOST_CHARACTERS:
        raise OnyxError(f"The edit is over the limit of {_MOST_CHARACTERS:,} characters.")
    check_writable(given)
    return name, text_of(view, name)


def _complete(old: str | None, new: str) -> str:
    from onyx_chat._merge import placeholders

    if markers := placeholders(old or "", new):
        raise OnyxError(f"`{markers[0].strip()}` is a placeholder. Write the real code.")
    return new
