"""What an editor sends with a question: the open file, its problems and a terminal's output."""

from collections.abc import Sequence

from attrs import evolve

from onyx_chat import Chat, Focus
from onyx_editor._attachments import ATTACHED, without_hidden_patches
from onyx_editor._lsp.buffers import name_in
from onyx_editor._lsp.protocol import Attachment
from onyx_kernel import Context, Excerpt


def name_of(chat: Chat, uri: str | None) -> str | None:
    """In a worktree's session, a file of the checkout stands for the worktree's copy."""
    roots = (chat.workspace.root, chat.onyx.workspace.root)
    return next(filter(None, (name_in(root, uri or "") for root in roots)), None)


def focus_of(chat: Chat, attachments: Sequence[Attachment]) -> Focus | None:
    given = next((item for item in attachments if item.kind == "file"), None)
    if not (given and (name := name_of(chat, given.uri))):
        return None
    if not given.range:
        return Focus(name)
    start, end = sorted((given.range.start, given.range.end))
    # A selection that ends with a line takes none of the next.
    last = end.line + (end.character > 0)
    return Focus(name, start.line + 1, (start.line + 1, last) if start != end else None)


def contexts_of(chat: Chat, attachments: Sequence[Attachment]) -> list[Context]:
    """A problem may quote its file, so a hidden file's are left out."""
    reported = [(name_of(chat, a.uri), a.text or "") for a in attachments if a.kind == "problems"]
    visible = [(name, text) for name, text in reported if name and chat.workspace.is_visible(name)]
    if left_out := len(reported) - len(visible):
        chat.onyx.host.notify(
            f"@problems leaves out {left_out} file(s) that are hidden or outside the project."
        )
    contexts = []
    for text in (item.text or "" for item in attachments if item.kind == "terminal"):
        output = without_hidden_patches("@terminal", text, chat.workspace, chat.onyx.host)
        contexts.append(evolve(output, keep_end=True))
    if reported:
        text = "\n".join(text for _, text in visible) or "[None.]"
        excerpts = tuple(Excerpt(chat.workspace.locate(name)) for name, _ in visible)
        contexts.append(Context("@problems", text, priority=ATTACHED, excerpts=excerpts))
    return contexts
