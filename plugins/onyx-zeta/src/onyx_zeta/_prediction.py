"""Asks the next-edit model to rewrite the region around the cursor."""

from collections.abc import Callable, Sequence

from attrs import evolve

from onyx_kernel import Buffer, Control, Model, NoModel, Onyx, RawPrompt, Suggestion, Turn, plain
from onyx_zeta._excerpt import Excerpt, excerpt_of, is_plausible, minimal_edit, region_around
from onyx_zeta._formats import FORMATS, Format
from onyx_zeta._reversal import undoes
from onyx_zeta._ring import Edit
from onyx_zeta._settings import FORMAT, format_for

_HISTORY_BYTES = 8000
_TOKENS_BESIDE_HISTORY = 2000
_SPARE_TOKENS = 128
_FRESH_EDITS = 3
_MARGIN = 4000


def predict(
    onyx: Onyx,
    turn: Turn,
    buffer: Buffer,
    earlier: str,
    edits: Sequence[Edit],
    is_current: Callable[[], bool],
) -> Suggestion | None:
    """`earlier` is the file before the last edit. The model is stopped once `is_current` fails."""
    if not (model := _model(onyx, turn)):
        return None
    form = FORMATS[format_for(model.name, onyx.settings[FORMAT])]
    if not is_current() or not (span := region_around(buffer, form.reach)):
        return None
    excerpt = excerpt_of(buffer, turn.workspace.locate(buffer.path), *span, earlier)
    texts = excerpt.path, _whole(excerpt), excerpt.original
    if not excerpt.region.strip() or any(map(form.collision.search, texts)):
        return None
    # Loading may have taken minutes, so this comes after it.
    visible = [edit for edit in edits if turn.workspace.is_visible(edit.path)]
    if not turn.workspace.is_project:
        visible = [edit for edit in visible if edit.path == buffer.path]
    room = min(_HISTORY_BYTES, 2 * (model.window - _TOKENS_BESIDE_HISTORY))
    recent = [evolve(e, path=turn.workspace.locate(e.path)) for e in _recent(form, visible, room)]
    around = plain(buffer.text[max(0, span[0] - _MARGIN) : span[1] + _MARGIN])
    if not (safe := _redacted(onyx, turn, excerpt, around, recent)):
        return None
    shown, parts = safe[0].region, tuple(form.render(*safe))
    prompt = RawPrompt(
        parts,
        turn,
        role="nextEdit",
        max_tokens=len(shown.encode()) // 2 + _SPARE_TOKENS,
        stop=form.stop,
        markers=tuple(part.spelling for part in parts if isinstance(part, Control)),
        expected=shown,
    )
    with onyx.complete(prompt) as reply:
        if reply.prompt.expected != shown or not all(is_current() for _ in reply):
            return None
        answer = reply.read()
    rewrite = form.rewrite(shown, answer.text) if answer.finish_reason == "stop" else None
    if rewrite is None or not is_plausible(shown, rewrite):
        return None
    if undoes(shown, rewrite, (e for e in edits[-_FRESH_EDITS:] if e.path == buffer.path)):
        return None
    return minimal_edit(buffer, *span, shown, rewrite)


def _model(onyx: Onyx, turn: Turn) -> Model | None:
    """Having none, or no backend either, is the usual case and no error."""
    try:
        return onyx.model(turn, "nextEdit") if any(onyx.collect("register_backends")) else None
    except NoModel:
        return None


def _recent(form: Format, edits: Sequence[Edit], room: int) -> list[Edit]:
    chosen: list[Edit] = []
    for edit in reversed(edits):
        size = len((edit.old + edit.new).encode())
        collides = any(map(form.collision.search, (edit.path, edit.old, edit.new)))
        if size <= room and not collides and len(chosen) < form.most_edits:
            chosen.insert(0, edit)
            room -= size
    return chosen


def _redacted(
    onyx: Onyx, turn: Turn, excerpt: Excerpt, around: str, edits: Sequence[Edit]
) -> tuple[Excerpt, list[Edit]] | None:
    """Guards read the code first, since a format's tokens and a diff's signs can split a secret.

    `None` if one lies across the cursor or an edge of the region or of the excerpt.
    """
    pieces = [excerpt.before, excerpt.head, excerpt.tail, excerpt.after, excerpt.original]
    sides = [side for edit in edits for side in (edit.old, edit.new)]
    around, whole, *texts = onyx.redact([around, _whole(excerpt), *pieces, *sides], turn)
    safe, sides = Excerpt(excerpt.path, *texts[: len(pieces)]), texts[len(pieces) :]
    if _whole(safe) != whole or whole not in around:
        return None
    pairs = zip(edits, sides[::2], sides[1::2], strict=True)
    return safe, [evolve(edit, old=old, new=new) for edit, old, new in pairs]


def _whole(excerpt: Excerpt) -> str:
    return excerpt.before + excerpt.region + excerpt.after
