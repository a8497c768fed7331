"""Takes a file's text out of the saved sessions, once the file is hidden."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from posixpath import normpath

from attrs import evolve

from onyx_chat._conversation.session import Exchange, Session, Step
from onyx_chat._conversation.sessions import Sessions
from onyx_kernel import Context, Excerpt, Message, Onyx, OnyxError, ToolCall, Turn

_WITHDRAWN = "[Withdrawn: it held text of a file that is now hidden.]"
_PHRASE_WORDS = 4
# A word that is rare enough to be a quotation by itself: a code, or a long name.
_TELLING = re.compile(r"(?=.*\d).{6,}|.{12,}")


def withdraw_hidden(onyx: Onyx, turn: Turn, session: Session) -> bool:
    """From `session`, `turn.seen` and every saved session. Returns whether there was any."""
    turns = _all_turns(session)
    paths = {path for exchange in turns for path in exchange.paths()}
    if not (hidden := {path for path in paths if not turn.workspace.is_visible(path)}):
        return False
    sessions = Sessions(onyx)
    _withdraw(session, hidden, [*sessions.seen(turn.session or "", turns), *turn.seen])
    turn.seen[:] = [excerpt for excerpt in turn.seen if excerpt.path not in hidden]
    for other in sessions.ids():
        with suppress(OnyxError):  # A damaged session is never sent.
            _withdraw_saved(onyx, other, hidden)
    turn.host.notify(
        f"Now hidden, and removed from this project's sessions: {', '.join(sorted(hidden))}."
    )
    return True


def _is_from(item: Context | Message, paths: Collection[str]) -> bool:
    return any(excerpt.path in paths for excerpt in item.excerpts)


def _withdraw_saved(onyx: Onyx, id: str, hidden: set[str]) -> None:
    sessions = Sessions(onyx)
    if all(hidden.isdisjoint(exchange.paths()) for exchange in _all_turns(sessions.read(id))):
        return
    with sessions.editing(id, is_use=False) as saved:
        seen = sessions.seen(id, _all_turns(saved))
        _withdraw(saved, hidden, seen)
    sessions.forget_versions(id, (excerpt for excerpt in seen if excerpt.path in hidden))
    onyx.collect("forget_session", session=id)


def _all_turns(session: Session) -> list[Exchange]:
    return [*session.exchanges, *(turn for taken in reversed(session.rewound) for turn in taken)]


def _withdraw(session: Session, hidden: set[str], seen: Sequence[Excerpt]) -> None:
    """The model's words go too: all of them in a turn that read it, and later where they quote."""
    texts = {excerpt.file_text or "" for excerpt in seen if excerpt.path in hidden}
    turns = _all_turns(session)
    for exchange in turns:
        quoting = exchange.quoting()
        # A text of several files, such as a diff, would make quotations of the others too.
        texts |= {q.text for q in quoting if q.excerpts and {e.path for e in q.excerpts} <= hidden}
    typed = (text for exchange in turns for text in exchange.said_by_the_user())
    marks = set().union(*map(_marks, texts)) - set().union(*map(_marks, [*typed, *hidden]))
    is_after = False
    for exchange in turns:
        if is_after := is_after or not hidden.isdisjoint(exchange.paths()):
            _clear(exchange, hidden, marks)
    session.forget_summary()


def _clear(exchange: Exchange, hidden: set[str], marks: set[str]) -> None:
    has_read = any(excerpt.path in hidden for excerpt in exchange.seen)
    results = (step.message for step in exchange.steps if _is_from(step.message, hidden))
    about_it = {said.answers.id for said in results if said.answers}

    def cleared(text: str, *, always: bool = False) -> str:
        return _WITHDRAWN if text and (always or not marks.isdisjoint(_marks(text))) else text

    def call(made: ToolCall) -> ToolCall:
        values = {name: str(value) for name, value in made.arguments.items()}
        paths = {n for n, text in values.items() if normpath(text.replace("\\", "/")) in hidden}
        always = bool(paths) or made.id in about_it
        quoting = (
            n for n in values.keys() - paths if cleared(values[n], always=always) != values[n]
        )
        arguments = {**made.arguments, **dict.fromkeys(quoting, _WITHDRAWN)}
        return evolve(made, arguments=arguments)

    def step(taken: Step) -> Step:
        said = taken.message
        if _is_from(said, hidden):
            said = evolve(said, text=_WITHDRAWN, excerpts=(), images=())
        elif not said.excerpts and (said.role != "user" or taken.is_note):
            always = has_read and said.role == "assistant"
            said = evolve(said, text=cleared(said.text, always=always), reasoning="")
        calls, answered = tuple(map(call, said.tool_calls)), said.answers and call(said.answers)
        return evolve(taken, message=evolve(said, tool_calls=calls, answers=answered))

    exchange.context = [item for item in exchange.context if not _is_from(item, hidden)]
    exchange.steps = list(map(step, exchange.steps))
    exchange.seen = [excerpt for excerpt in exchange.seen if excerpt.path not in hidden]
    exchange.reply = cleared(exchange.reply, always=has_read)
    exchange.trimmed = cleared(exchange.trimmed, always=has_read)
    exchange.note = cleared(exchange.note)


def _marks(text: str) -> Iterator[str]:
    """What two texts would hardly share, unless one quoted the other."""
    words = re.findall(r"\w+(?:-\w+)*", text.lower())
    yield from filter(_TELLING.fullmatch, words)
    for start in range(len(words) - _PHRASE_WORDS + 1):
        yield " ".join(words[start : start + _PHRASE_WORDS])
