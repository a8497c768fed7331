"""Chooses the code that goes with a question."""

import re

from onyx_kernel import Context, Excerpt, Onyx, OnyxError, Passage, Prompt, Turn, plain
from onyx_rag._parts import Parts
from onyx_rag._settings import ENABLED, RAG_ENABLED
from onyx_rag._text.questions import Need, need_of

_BLOCKS, _WIDE_BLOCKS = 5, 15
_PRIORITY, _ATTACHED = 60, 100
# It outranks the history, so it must leave room for that by itself.
_WINDOW_SHARE, _WIDE_WINDOW_SHARE = 0.35, 0.65
_CHARACTERS_PER_TOKEN = 3.5
_LONGEST_QUESTION = 4000
_LONGEST_KNOWN = 50_000
_MENTION = re.compile(r"(?<![\w@./-])@(?=\S)")
_FILE_NAME = re.compile(r"[\w.-]*\w")
_MENTIONED_PATH = re.compile(r"(?<!\S)@[^\s./]*[./]\S*")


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
        turn.host.hint(_listing(kept, [p for p in passages if p not in kept]))
    return [_quoted(passage, turn) for passage in kept]


def _quoted(passage: Passage, turn: Turn) -> Context:
    path, first, last = passage.path, passage.start_line, passage.end_line
    text = turn.workspace.read(path)
    # Part of a very long line, or of a file saved just now, must not count as those lines.
    is_exact = "\n".join(plain(text).split("\n")[first - 1 : last]) == passage.text
    origin = Excerpt.of(path, text, (first, last)) if is_exact else Excerpt(path)
    source = f"{path}, lines {first}-{last}"
    return Context(source, passage.text, priority=_PRIORITY, excerpts=(origin,))


def _passages(onyx: Onyx, prompt: Prompt, is_wide: bool) -> list[Passage]:
    question = _MENTIONED_PATH.sub("", prompt.question[:_LONGEST_QUESTION])
    need = _need(prompt, question) if onyx.settings[RAG_ENABLED] else Need.NONE
    if (
        (need is Need.NONE and not is_wide)
        or not onyx.settings[ENABLED]
        or not onyx.workspace.is_project
    ):
        return []
    searcher = onyx.get(Parts).searcher
    sent = {e.path for item in prompt.context for e in item.excerpts if e.version}
    searcher.note_turn(prompt.turn)
    if is_wide:
        return searcher.search(question, prompt.turn, limit=_WIDE_BLOCKS, besides=sent)
    return searcher.relevant(question, need, prompt.turn, _BLOCKS, sent)


def _need(prompt: Prompt, question: str) -> Need:
    attached = [item for item in prompt.context if item.priority >= _ATTACHED]
    names = {e.path.rpartition("/")[2] for item in attached for e in item.excerpts}
    if names and (_MENTION.search(prompt.question) or names & {*_FILE_NAME.findall(question)}):
        return Need.NONE
    # An editor attaches its open file unasked, so that alone does not say what a question is about.
    known = [item.text for item in attached]
    for message in reversed(prompt.history):
        known += [message.text] * (message.role != "tool")
        if message.role == "user":
            break
    return need_of(question, "\n".join(known)[:_LONGEST_KNOWN])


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
