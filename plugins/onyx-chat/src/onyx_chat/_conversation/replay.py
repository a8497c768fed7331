"""Saved turns, as the events that drew them."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from onyx_chat import events
from onyx_chat._conversation.session import Exchange
from onyx_kernel import Context, Message, Onyx, ToolResult, Verdict


@frozen
class Outline:
    """What a front end shows of a session at all times."""

    title: str
    turns: tuple[str, ...]
    """The ids of those that `Conversation.replay` gives."""
    running: str | None
    context: events.ContextUse | None


def sources(context: Iterable[Context]) -> events.Sources:
    """A text that quotes several places is listed by those."""
    items = []
    for item in context:
        quoted = [excerpt for excerpt in item.excerpts if excerpt.version]
        if len({excerpt.path for excerpt in quoted}) > 1:
            items += [events.Source(e.path, e.path, e.lines) for e in quoted]
        elif quoted:
            items.append(events.Source(item.source, quoted[0].path, quoted[0].lines))
        else:
            items.append(events.Source(item.source))
    return events.Sources(tuple(dict.fromkeys(items)))


def replayed(onyx: Onyx, session: str, exchanges: Sequence[Exchange]) -> Iterator[events.Event]:
    for exchange in exchanges:
        yield events.TurnStarted(exchange.question, session)
        if exchange.context:
            yield sources(exchange.context)
        for step in exchange.steps:
            if not step.is_note:
                yield from _events_of(onyx, step.message)
        yield events.TurnEnded(_answer(exchange))


def _events_of(onyx: Onyx, said: Message) -> Iterator[events.Event]:
    if call := said.answers:
        verdict = Verdict("deny" if said.failed else "allow")
        yield events.ToolStarted(call)
        if not said.failed:
            yield from onyx.collect("replay_tool_call", call=call)
        result = ToolResult(said.text, verdict, said.failed, excerpts=said.excerpts)
        yield events.ToolEnded(call, result)
    elif said.role == "user":
        typed = said.text.rpartition("\n\n")[2] if said.excerpts else said.text
        yield events.Steered(typed)
    else:
        if said.reasoning:
            yield events.Reasoning(said.reasoning)
        if said.text:
            yield events.Text(said.text)
        yield events.ReplyEnded()


def _answer(exchange: Exchange) -> events.Answer:
    """The counts of a turn are not saved."""
    return events.Answer(
        text=exchange.reply,
        model=exchange.model,
        finish_reason=exchange.finish_reason,
        tokens_in=0,
        tokens_out=0,
        tokens_cached=0,
        context=(),
        tool_calls=(),
        changes={},
    )
