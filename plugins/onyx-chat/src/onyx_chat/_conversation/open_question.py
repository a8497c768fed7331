"""A question that several models answer, and that joins its session only if an answer is kept."""

from collections.abc import Callable, Iterable

from attrs import evolve

from onyx_chat import _settings
from onyx_chat._conversation.closing import staged_changes
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.current import Current
from onyx_chat._conversation.drafting import Draft
from onyx_chat._conversation.record import Record
from onyx_chat._conversation.session import Exchange, new_id
from onyx_chat._conversation.tool_loop import ToolLoop
from onyx_chat._light import is_light
from onyx_kernel import Completion, Message, Onyx, Refused, Request, Turn

# `on_prompt` is not called for a prompt that has steps, and an empty step is not sent.
_GATHERED = Message("assistant", "")


class OpenQuestion:
    def __init__(self, onyx: Onyx, question: str, turn: Turn) -> None:
        current = onyx.get(Current)
        self._conversation = current.conversation if current.in_chat else Conversation(onyx)
        self._onyx, self._question, self._turn = onyx, question, turn
        self._draft: Draft | None = None
        self._answers: list[tuple[Completion, Exchange]] = []

    def answer(self, read: Callable[[Iterable[str]], object]) -> Completion:
        """No tools are offered: what one model did with them would change what the next sees."""
        if not self._onyx.settings[_settings.ENABLED]:
            raise Refused(f"Chat is off: {_settings.ENABLED.key} is false.")
        conversation = self._conversation
        with conversation._working(self._turn) as own:
            turn = conversation._viewing(own)
            draft = self._draft or conversation._draft(
                conversation._read(), self._question, (), turn
            )
            draft.prompt.tools = []
            origin = evolve(draft.origin, light=is_light(self._onyx.model(turn)))
            record = Record(id=new_id(), origin=origin, attached=(), start="")

            def reuse(request: Request) -> None:
                """Later models read what the first did, so they too miss what was cut for it."""
                if not self._draft:
                    prompt = evolve(request.prompt.copy(), steps=[_GATHERED])
                    self._draft = Draft(prompt, draft.files, record.exchange(loop).origin)

            loop = ToolLoop(self._onyx, lambda: turn, read, reuse)
            loop.run(draft.prompt)
        exchange = record.exchange(loop)
        said = tuple(message for message in exchange.messages if message != _GATHERED)
        completion = evolve(
            loop.completions[-1], text=exchange.reply, finish_reason=exchange.finish_reason
        )
        self._answers.append((completion, evolve(exchange, messages=said)))
        return completion

    def keep(self, completion: Completion) -> None:
        """Its code blocks are staged as those of any reply are."""
        exchange = next(exchange for given, exchange in self._answers if given is completion)
        conversation, files = self._conversation, self._draft.files if self._draft else {}
        with conversation._working(self._turn) as turn:
            conversation._save(exchange, turn.host.notify)
            before = conversation._pending(turn).list()
            changes = staged_changes(self._onyx, turn, exchange, files, before)
            if begun := changes.keys() - {change.path for change in before}:
                conversation._save(evolve(exchange, staged=tuple(sorted(begun))), turn.host.notify)
