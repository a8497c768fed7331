"""A question that several models answer, and that joins its session only if an answer is kept."""

import copy
from collections.abc import Callable, Iterable, Sequence

from attrs import evolve

from onyx_chat import events
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._conversation.conversation import Conversation, announce_changes
from onyx_chat._conversation.prompts import draft
from onyx_chat._conversation.session import Exchange, Session
from onyx_chat._conversation.turn_loop import TurnLoop, stage_blocks
from onyx_chat._light import is_light
from onyx_kernel import Completion, Onyx, Prompt, Turn


class OpenQuestion:
    def __init__(self, onyx: Onyx, question: str, turn: Turn) -> None:
        self._conversation = onyx.find(Conversation) or Conversation(onyx)
        self._onyx, self._question, self._turn = onyx, question, turn
        self._first: tuple[Prompt, Exchange] | None = None
        self._answers: list[tuple[Completion, Turn, Session]] = []

    def answer(self, read: Callable[[Iterable[str]], object]) -> Completion:
        """No tools are offered: what one model did with them would change what the next sees."""
        onyx = self._onyx
        with self._conversation.working(self._turn) as turn:
            session = self._conversation.opened(turn)
            prompt, blank = self._first or draft(onyx, turn, session, self._question, ())
            origin = evolve(blank.origin, light=is_light(onyx.model(turn)))
            exchange = evolve(copy.deepcopy(blank), id=turn.id, origin=origin)
            session.exchanges.append(exchange)
            loop = TurnLoop(onyx, turn, session, exchange, read, lambda request: None, stages=False)
            loop.run(evolve(prompt, tools=[]))
        # Later models read what the first did, so they too miss what was cut for it.
        self._first = self._first or (loop.requests[0].prompt, blank)
        completion = evolve(
            loop.completions[-1], text=exchange.reply, finish_reason=exchange.finish_reason
        )
        self._answers.append((completion, turn, session))
        return completion

    def present(self, label: str, text: str, options: Sequence[str]) -> bool:
        host, event = self._turn.host, events.Candidate(label, text, tuple(options))
        return isinstance(host, events.EventHost) and host.listener(event) is True

    def keep(self, completion: Completion) -> None:
        """Its code blocks are staged as those of any reply are."""
        _, answered, session = next(kept for kept in self._answers if kept[0] is completion)
        with self._conversation.working(self._turn) as own:
            turn, exchange = evolve(own, id=answered.id, seen=answered.seen), session.exchanges[-1]
            if exchange.finish_reason != "cancelled":
                exchange.note = stage_blocks(self._onyx, turn, exchange)
            announce_changes(self._onyx, turn, exchange, PendingChanges(self._onyx, turn))
            self._conversation.save(turn, session)
