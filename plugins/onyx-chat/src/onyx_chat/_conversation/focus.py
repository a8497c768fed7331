"""The file that the user has open, and how much of it goes with a question."""

from collections.abc import Sequence

from attrs import evolve

from onyx_chat import _room
from onyx_chat._conversation import intent
from onyx_chat._conversation.session import Focus, Session
from onyx_chat._light import is_light
from onyx_chat._project.attachments import ATTACHED, attach_lines, is_large, space_for
from onyx_kernel import Context, Excerpt, Model, Workspace

_ROOM_FOR_A_REWRITE = 3000


def selected(focus: Focus, workspace: Workspace) -> list[Context]:
    """`workspace` is as the user sees it, without what is pending."""
    if not focus.selection:
        return []
    path = workspace.locate(focus.path)
    return [attach_lines(path, workspace.read(path), *focus.selection, "selected in my editor")]


def opened(
    focus: Focus,
    workspace: Workspace,
    model: Model,
    question: str,
    mentioned: Sequence[Context],
    session: Session,
) -> Context | None:
    """The file, or its lines around the cursor. Only its name, if the model needs no more."""
    path = workspace.locate(focus.path)
    text, where = workspace.read(path), f"open in my editor, cursor on line {focus.cursor}"
    space = max(space_for(model) // 2, _ROOM_FOR_A_REWRITE)
    if len(text) <= space and not is_large(text):
        excerpts = (Excerpt.of(path, text),)
        item = Context(f"{path} ({where})", text, priority=ATTACHED, excerpts=excerpts)
    else:
        item = attach_lines(path, text, *_around(focus.cursor, text, space), where)
    others = [name for name in intent.file_names(question) if not f"/{path}".endswith(f"/{name}")]
    if is_light(model):  # It would write out again every file that it is given.
        is_about_code = intent.is_question(question) or intent.is_order(question)
        return item if is_about_code and not (mentioned or others) else None
    earlier = (c for e in session.exchanges[session.summarized :] for c in e.shown_context())
    if mentioned or others or any(c.excerpts == item.excerpts for c in earlier):
        note = f"{path}, with the cursor on line {focus.cursor}"
        return evolve(item, source="Open in my editor", text=note, excerpts=(Excerpt(path),))
    return item


def _around(cursor: int, text: str, space: int) -> tuple[int, int]:
    lines = text.removesuffix("\n").split("\n")
    cursor = min(cursor, len(lines))
    before = _room.lines_within(lines[: cursor - 1][::-1], space // 2)
    after = _room.lines_within(lines[cursor:], space // 2)
    return cursor - len(before), cursor + len(after)
