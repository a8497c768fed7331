"""Chooses the code that goes with a question."""

import re

from onyx_kernel import Context, Onyx, OnyxError, Passage, Prompt
from onyx_rag._parts import Parts
from onyx_rag._settings import ENABLED, RAG_ENABLED
from onyx_rag._text.terms import subject_terms

_BLOCKS, _WIDE_BLOCKS = 5, 15
_PRIORITY = 60
# It outranks the history, so it must leave room for that by itself.
_WINDOW_SHARE, _WIDE_WINDOW_SHARE = 0.35, 0.65
_CHARACTERS_PER_TOKEN = 3.5
_LONGEST_QUESTION = 4000
_MENTION = re.compile(r"(?<!\S)@[^\s./]*[./]\S*")


def retrieved_context(onyx: Onyx, prompt: Prompt) -> list[Context]:
    is_wide, turn = prompt.question == onyx.get(Parts).wide_question, prompt.turn
    if not (passages := _passages(onyx, prompt, is_wide)):
        return []
    try:
        window = onyx.model(turn).window
    except OnyxError:
        turn.cancellation.check()
        return []  # The turn is about to fail for the same reason, and will say so.
    share = _WIDE_WINDOW_SHARE if is_wide else _WINDOW_SHARE
    kept = _fitting(passages, int(window * share * _CHARACTERS_PER_TOKEN))
    if not prompt.is_preview:
        turn.host.notify(_listing(kept, [p for p in passages if p not in kept]))
    return [
        Context(f"{p.path}, lines {p.start_line}-{p.end_line}", p.text, priority=_PRIORITY)
        for p in kept
    ]


def _passages(onyx: Onyx, prompt: Prompt, is_wide: bool) -> list[Passage]:
    question = _MENTION.sub("", prompt.question[:_LONGEST_QUESTION])
    is_wanted = is_wide or (onyx.settings[RAG_ENABLED] and subject_terms(question))
    if not is_wanted or not onyx.settings[ENABLED]:
        return []
    searcher, sent = onyx.get(Parts).searcher, {item.source for item in prompt.context}
    searcher.note_turn(prompt.turn)
    if is_wide:
        return searcher.search(question, prompt.turn, limit=_WIDE_BLOCKS, besides=sent)
    return searcher.relevant(question, prompt.turn, _BLOCKS, sent)


def _fitting(passages: list[Passage], characters: int) -> list[Passage]:
    """The best that fit, each of them whole."""
    kept = []
    for passage in passages:
        if len(passage.text) <= characters:
            kept.append(passage)
            characters -= len(passage.text)
    return kept


def _listing(kept: list[Passage], left_out: list[Passage]) -> str:
    lines = [
        f"{title}: {', '.join(f'{p.path}:{p.start_line}-{p.end_line}' for p in passages)}"
        for title, passages in (("Given to the model", kept), ("No room for", left_out))
        if passages
    ]
    return "\n".join(lines)
