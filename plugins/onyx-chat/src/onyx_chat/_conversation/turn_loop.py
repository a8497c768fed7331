"""One turn: fit the window, ask the model, run the tools that it calls, and ask again."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from attrs import define, evolve, field

from onyx_chat import events
from onyx_chat._apply.blocks import code_blocks
from onyx_chat._apply.settings import APPLY_MODE
from onyx_chat._apply.staging import stage_reply
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._conversation.compaction import Window
from onyx_chat._conversation.continuation import joined
from onyx_chat._conversation.loop_guard import LoopGuard
from onyx_chat._conversation.replay import sources
from onyx_chat._conversation.session import Exchange, Session, Step
from onyx_chat._conversation.tool_calls import ToolCalls
from onyx_chat._conversation.withdrawal import withdraw_hidden
from onyx_chat._project.mentions import mentioned
from onyx_chat._project.rules import rules_for
from onyx_chat._settings import MAX_TOOL_ROUNDS
from onyx_kernel import (
    Completion,
    Context,
    Event,
    Message,
    Onyx,
    OnyxError,
    Overflow,
    Prompt,
    Refused,
    Request,
    Turn,
)

_MOST_TRIMMED_KEPT = 4096
_ANSWER_NOW = "Your reply was empty. Go on with the task, or give your answer."
_NO_BLOCK = "Put the file in a fenced code block, between lines of ```."
_WRAP_UP = "Stop calling tools. Say in a few words what you did, and what did not work."
_GAVE_UP = "I kept making the same call, with the same result, so I have stopped."


@define
class TurnLoop:
    """`exchange`, the session's last, holds what has happened so far, also after a failure."""

    onyx: Onyx
    turn: Turn
    session: Session
    exchange: Exchange
    show: Callable[[Iterable[str]], object]
    before_request: Callable[[Request], object]
    steering: deque[str] = field(factory=deque)
    """What the user has typed meanwhile."""
    stages: bool = True
    cut_off_start: str = ""
    """The reply that this turn continues."""
    requests: list[Request] = field(factory=list, init=False)
    completions: list[Completion] = field(factory=list, init=False)
    tools: ToolCalls = field(init=False)
    text: str = field(default="", init=False)
    """Of the latest reply."""
    _unsent: int = field(default=0, init=False)
    """How many of the last steps the guards have yet to see."""

    def __attrs_post_init__(self) -> None:
        self.tools = ToolCalls(self.onyx, self.turn, self.exchange)

    def run(self, draft: Prompt) -> None:
        prompt = self.onyx.gather(draft)
        self.exchange.context = [item for item in prompt.context if not item.stable]
        window = Window(self.onyx, self.turn, self.session, self.exchange)
        rounds = limit = self.onyx.settings[MAX_TOOL_ROUNDS]
        was_asked_again = False
        try:
            while True:
                prompt, said = self._ask_until_it_fits(prompt, window)
                if not said.tool_calls:
                    self._close(prompt, said)
                    if was_asked_again or not self._ask_again(prompt):
                        return
                    was_asked_again = True
                    continue
                if not rounds and not self._may_go_on():
                    self.exchange.finish_reason = "tool_limit"
                    self._close(prompt, evolve(said, tool_calls=()))
                    return
                rounds, was_asked_again = (rounds or limit) - 1, False
                self._act(prompt, said, window)
        finally:
            self._guard_unsent()

    def _ask_until_it_fits(self, prompt: Prompt, window: Window) -> tuple[Prompt, Message]:
        try:
            return self._ask(prompt, window)
        except Overflow:
            # The server's refusal has corrected the count, and the prompt is measured afresh.
            window.remeasure()
            return self._ask(self.requests[-1].prompt.copy(), window)

    def _ask(self, prompt: Prompt, window: Window) -> tuple[Prompt, Message]:
        """One request. Returns the prompt as it was sent, and what the model said."""
        if self.requests:
            self._withdraw(prompt, window)
        window.make_room(prompt)
        self.exchange.finish_reason, guard = "cancelled", LoopGuard()
        with self.onyx.generate(prompt) as reply:
            self._record(reply.request, window)
            try:
                self.before_request(reply.request)
                self.show(guard.watch(reply))
            except BaseException:
                if guard.text:
                    self._add(prompt, Step(Message("assistant", guard.text)))
                raise
            finally:
                reply.close()
                self._note(reply.read(), guard)
        return reply.request.prompt.copy(), self._said(reply.read())

    def _record(self, request: Request, window: Window) -> None:
        """The session keeps each text as the guards and the window left it."""
        sent, exchange = request.prompt, self.exchange
        fresh: list[Context | Message] = [*sent.steps[len(sent.steps) - self._unsent :]]
        for back, message in enumerate(reversed(sent.steps[len(sent.steps) - self._unsent :]), 1):
            exchange.steps[-back] = evolve(exchange.steps[-back], message=message)
        if not self.requests:
            exchange.question = sent.question.removesuffix(exchange.instruction)
            exchange.context = [item for item in sent.context if not item.stable]
            fresh = [*sent.context]
            if exchange.context:
                events.emit(self.turn.host, sources(exchange.context))
        else:  # The rules that the last calls have brought.
            fresh += [item for item in sent.context if item not in self.requests[-1].prompt.context]
        self._unsent = 0
        self.requests.append(request)
        window.measure(request)
        window.update_seen(excerpt for item in fresh for excerpt in item.excerpts)
        exchange.tokens, exchange.window = sum(part.tokens for part in request.usage), window.size
        exchange.model = window.model
        events.emit(self.turn.host, events.ContextUse(window.model, exchange.tokens, window.size))

    def _note(self, completion: Completion, guard: LoopGuard) -> None:
        self.completions.append(completion)
        exchange, self.text = self.exchange, guard.text
        exchange.finish_reason = "loop" if guard.trimmed else completion.finish_reason
        if exchange.finish_reason == "tool_calls":
            exchange.finish_reason = "stop"
        start = self.cut_off_start if len(self.completions) == 1 else ""
        exchange.reply, exchange.trimmed = (
            joined(start, guard.text),
            guard.trimmed[:_MOST_TRIMMED_KEPT],
        )
        exchange.origin = evolve(exchange.origin, cut_off=exchange.finish_reason != "stop")
        if guard.trimmed:
            trimmed = len(guard.trimmed)
            self.onyx.emit(Event("chat_loop_trim", model=completion.model, count=trimmed))

    def _said(self, completion: Completion) -> Message:
        # A call in a reply that was cut short may be half of one.
        is_whole = self.exchange.finish_reason == "stop" and not self.tools.is_stuck
        made = sum(len(s.message.tool_calls) for e in self.session.exchanges for s in e.steps)
        numbered = enumerate(completion.tool_calls if is_whole else (), made)
        calls = tuple(evolve(call, id=call.id or f"call{number:05}") for number, call in numbered)
        text = self.text
        if self.tools.is_stuck and not text.strip():
            self.exchange.reply = self.text = text = _GAVE_UP
            self.show([text])
        return Message("assistant", text, tool_calls=calls, reasoning=completion.reasoning)

    def _act(self, prompt: Prompt, said: Message, window: Window) -> None:
        self._add(prompt, Step(said))
        self.exchange.finish_reason = "cancelled"
        note = self._stage_blocks(is_last=False)
        for step in self.tools.run(said.tool_calls, prompt.tools, window.result_room):
            self._add(prompt, step)
        prompt.context += rules_for(self.onyx, prompt, self.tools.touched)
        if self.tools.is_stuck:
            prompt.tools, note = [], f"{note}\n{_WRAP_UP}".strip()
        if note:
            self._add(prompt, Step(Message("user", note), is_note=True))
        for message in self._steered():
            self._add(prompt, Step(message))

    def _close(self, prompt: Prompt, said: Message) -> None:
        if said.text.strip():
            self._add(prompt, Step(said))
        self.exchange.note = self._stage_blocks(is_last=True)
        if self.tools.is_stuck:
            self.exchange.finish_reason = "stuck"
        elif self.exchange.finish_reason == "stop" and not said.text.strip():
            self.exchange.finish_reason = "empty"

    def _ask_again(self, prompt: Prompt) -> bool:
        """After an empty reply, or a light model's rewrite that was refused."""
        exchange = self.exchange
        if exchange.finish_reason == "empty":
            prompt.sampling, note = evolve(prompt.sampling, reasoning=False), _ANSWER_NOW
        elif exchange.finish_reason == "stop" and exchange.is_rewrite and exchange.note:
            note, exchange.note = exchange.note + exchange.instruction, ""
        else:
            return False
        self._add(prompt, Step(Message("user", note), is_note=True))
        return True

    def _stage_blocks(self, *, is_last: bool) -> str:
        """Returns what the model should hear of it."""
        exchange = self.exchange
        if not self.stages or (is_last and exchange.finish_reason == "cancelled"):
            return ""
        return stage_blocks(self.onyx, self.turn, exchange)

    def _may_go_on(self) -> bool:
        count = len(self.tools.made)
        return self.turn.host.confirm(f"The model has made {count} tool calls. Let it go on?")

    def _steered(self) -> Iterator[Message]:
        while self.steering:
            text, files = self.steering.popleft(), self.onyx.get(PendingChanges)
            turn = evolve(self.turn, workspace=files.view(self.turn.workspace))
            try:
                message = Message.asking(text, mentioned(self.onyx, turn, text))
            except OnyxError as error:
                self.turn.host.notify(f"Your message was not sent. {error}")
            else:
                events.emit(turn.host, events.Steered(text))
                yield message

    def _withdraw(self, prompt: Prompt, window: Window) -> None:
        """A file may be hidden while the turn runs."""
        is_visible = self.turn.workspace.is_visible
        kept = [c for c in prompt.context if all(is_visible(e.path) for e in c.excerpts)]
        prompt.context = kept
        if withdraw_hidden(self.onyx, self.turn, self.session):
            window.refill(prompt)

    def _add(self, prompt: Prompt, step: Step) -> None:
        self.exchange.steps.append(step)
        prompt.steps.append(step.message)
        self._unsent += 1

    def _guard_unsent(self) -> None:
        """What no request has carried is saved only as the guards would have left it."""
        if not self._unsent:
            return
        steps = self.exchange.steps[-self._unsent :]
        del self.exchange.steps[-self._unsent :]
        carrier, texts = Prompt("", self.turn, steps=[step.message for step in steps]), list[str]()
        carrier.rewrite(lambda text: texts.append(text) or text)  # type: ignore[func-returns-value]
        with suppress(Refused):
            redacted = iter(self.onyx.redact(texts, self.turn))
            carrier.rewrite(lambda _: next(redacted))
            pairs = zip(steps, carrier.steps, strict=True)
            self.exchange.steps += [evolve(step, message=message) for step, message in pairs]


def stage_blocks(onyx: Onyx, turn: Turn, exchange: Exchange) -> str:
    """Stage the code blocks of the latest reply, if they are to be. Returns a note to the model."""
    is_manual = onyx.settings[APPLY_MODE] == "manual" and not exchange.origin.target
    if not is_manual and turn.mode != "plan" and not exchange.is_question:
        if exchange.is_rewrite and not code_blocks(exchange.reply):
            return _NO_BLOCK
        # Asked for one file, a light model may follow it with examples, and name it nowhere.
        only = 1 if exchange.is_rewrite and len(exchange.origin.mentioned) <= 1 else None
        return stage_reply(onyx, turn, exchange.reply, exchange.origin, only).note
    if not exchange.is_question and code_blocks(exchange.reply):
        turn.host.hint("`/apply` stages the reply's code blocks, and `/apply N` one.")
    return ""
