"""A file's new text, given its old one and a block."""

from attrs import evolve, frozen

from onyx_chat._apply.annotation import Annotated
from onyx_chat._apply.languages import language_of_file
from onyx_chat._apply.origin import Origin
from onyx_chat._apply.patches import Patch, Swap, patched
from onyx_chat._apply.redaction import unredacted
from onyx_chat._apply.resemblance import definitions, substance
from onyx_chat._merge import MergeRefused, is_fragment, merge_edit, placeholders, restyled
from onyx_kernel import OnyxError

_OPEN_ENDED = {"py", "js", "rb", "rs", "c"}
"""Languages in which imports and definitions can follow whatever a file already holds."""


@frozen
class Draft:
    """One file as a reply's blocks have left it so far. `None` means that it does not exist."""

    path: str
    base: str | None
    text: str | None
    replaced: bool = False
    """Whether a block took the place of the whole file."""


def rewritten(draft: Draft, content: Annotated | Patch, origin: Origin, force: bool) -> Draft:
    """Raises `OnyxError` with the reason if the block cannot be applied safely."""
    if isinstance(content, Patch):
        return evolve(draft, text=_after_patch(draft, content))
    path, old = draft.path, draft.text or ""
    text = unredacted(content.text, old)
    if content.comment and old.removeprefix("\ufeff").startswith(content.comment.strip()):
        text = content.comment + text
    markers = placeholders(old, text)
    if not old.strip():
        _refuse_markers(markers)
        return evolve(draft, text=restyled(old, text) if old else text)
    continues = draft.base is None and not definitions(old) & definitions(text)
    if path == origin.target or (continues and language_of_file(path) in _OPEN_ENDED):
        return evolve(draft, text=_extended(old, text, path))
    if markers or is_fragment(old, text, path):
        try:
            return evolve(draft, text=merge_edit(old, text, path))
        except MergeRefused:
            if markers or not force:
                raise
    _check_replaceable(draft, text, origin)
    return evolve(draft, text=restyled(old, text), replaced=True)


def _check_replaceable(draft: Draft, text: str, origin: Origin) -> None:
    if origin.cut_off:
        raise OnyxError("The reply was cut off, so it cannot replace a whole file.")
    if draft.path in origin.partly_seen:
        raise OnyxError(
            "The model saw only part of the file, so it cannot replace the whole."
            " Ask for a change to one function."
        )
    earlier = substance(draft.text or "") - substance(draft.base or "")
    if not draft.replaced and earlier and not earlier & substance(text):
        raise OnyxError("The reply's blocks for it contradict each other. Apply one by its number.")


def _after_patch(draft: Draft, patch: Patch) -> str | None:
    if patch.deletes:
        if draft.text is None:
            raise OnyxError("There is no such file to delete.")
        return None
    old = draft.text or ""

    def restored(lines: list[str]) -> list[str]:
        return unredacted("\n".join(lines), old).split("\n") if lines else []

    swaps = [Swap(restored(swap.old), restored(swap.new), swap.line) for swap in patch.swaps]
    text = patched(old, evolve(patch, swaps=swaps))
    _refuse_markers(placeholders(old, text))
    return restyled(old, text) if old else text


def _extended(old: str, text: str, path: str) -> str:
    """`old` with what `text` adds. Every line of `old` is still there."""
    known, markers = substance(old), placeholders(old, text)
    if known <= substance(text) and not markers:
        return restyled(old, text)
    if language_of_file(path) in _OPEN_ENDED and not markers:
        lines = text.split("\n")
        body = next((n for n, line in enumerate(lines) if _is_new(line, known)), len(lines))
        added = "\n".join(lines[body:])
        if not added[:1].isspace() and not definitions(added) & definitions(old):
            gap = "\n\n\n" if language_of_file(path) == "py" else "\n\n"
            return restyled(old, old.replace("\r\n", "\n").rstrip("\n") + gap + added)
    merged = merge_edit(old, text, path)
    if not known <= substance(merged):
        raise OnyxError("The block would replace code that the file has, and not only add to it.")
    return merged


def _is_new(line: str, known: set[str]) -> bool:
    """Anything but a blank line, or a one-line import that the file already has."""
    is_import = line.startswith(("import ", "from ", "require", "use ", "#include", "const "))
    return bool(line) and not (is_import and line in known and line[-1] not in "({[")


def _refuse_markers(markers: list[str]) -> None:
    if markers:
        raise OnyxError(f"The block has the placeholder `{markers[0].strip()}` in place of code.")
