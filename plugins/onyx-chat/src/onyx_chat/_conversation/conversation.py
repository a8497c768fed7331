"""A saved session, and the turns that are taken in it."""

from __future__ import annotations

from collections import deque
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Self

from attrs import evolve

from onyx_chat import _settings, events
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._checkpoints.recorder import Recorder
from onyx_chat._conversation import continuation
from onyx_chat._conversation.replay import Outline, replayed
from onyx_chat._conversation.session import Exchange, Focus, Session, Step, new_id
from onyx_chat._conversation.sessions import SavedSession, Sessions
from onyx_chat._conversation.withdrawal import withdraw_hidden
from onyx_chat._modes import Modes, required_modes
from onyx_chat._project.notices import Notices
from onyx_kernel import Context, Excerpt, Message, Onyx, OnyxError, Request, Turn, Workspace

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from onyx_chat._conversation.turn_loop import TurnLoop

_ENDINGS = {
    "length": "The reply reached its length limit, and was cut off. Type /continue for the rest.",
    "loop": "The reply began to repeat itself, and was trimmed. /trimmed shows what was cut.",
    "tool_limit": "Stopped after {calls} tool calls. Type /continue to go on, or raise {limit}.",
    "stuck": "Stopped, because the model kept making the same call. Tell it what to try instead.",
    "empty": "The model gave no answer, though it was asked twice. Try /retry, or another model.",
}


class Conversation:
    """A chat session, saved at every turn. `session` is the id of one to resume.

    Pass a `turn` of your own to choose the host or the mode, or to cancel from another thread. A
    `one_shot` session does not count towards the limit on saved chats until its second turn.
    """

    def __init__(self, onyx: Onyx, session: str | None = None, *, one_shot: bool = False) -> None:
        self.onyx = onyx
        """The `Onyx` that it uses. A `Chat` replaces it with its own view."""
        self.id = Sessions(onyx).find(session) if session else new_id()
        self.steering: deque[str] = deque()
        """Messages for the model's next step. Any thread may add one."""
        self._one_shot = one_shot
        self._unsettled: tuple[str, ...] = ()
        """The ids of the running turn, and of the one that it is to replace."""
        self._outline: tuple[object, Outline] | None = None

    @classmethod
    def latest(cls, onyx: Onyx) -> Self:
        """In a chat's command, that chat's. Else the most recently used session, or a new one."""
        return onyx.find(cls) or cls(onyx, next(iter(Sessions(onyx).ids()), None))

    @staticmethod
    def saved(onyx: Onyx) -> list[SavedSession]:
        """The project's sessions, the most recently used first."""
        sessions = Sessions(onyx)
        return [
            SavedSession(id, s.started, len(s.exchanges), s.title, sessions.stamp(id)[0])
            for id, s in sessions.readable().items()
        ]

    @property
    def mode(self) -> str | None:
        """`plan`, `ask`, `edit` or `auto`. `None` without onyx-agent."""
        modes = self.onyx.find(Modes)
        return modes.mode(self.id) if modes else None

    def choose_mode(self, mode: str, *, worktree: bool = False) -> None:
        """For this session's turns from now on. `worktree` moves it to one, which Auto needs."""
        turn = self.onyx.new_turn(session=self.id, mode=mode)
        required_modes(self.onyx).choose(turn, worktree=worktree)
        events.emit(turn.host, events.ModeChanged(mode))

    @property
    def workspace(self) -> Workspace:
        """Where this session works: its worktree, or else the checkout."""
        modes = self.onyx.find(Modes)
        return modes.workspace(self.id) if modes else self.onyx.workspace

    @property
    def changes(self) -> PendingChanges:
        """Those that wait in `workspace`."""
        turn = self.onyx.new_turn(session=self.id)
        there = evolve(turn, workspace=turn.workspace.at(self.workspace.root))
        return PendingChanges(self.onyx, there)

    def history(self) -> list[Message]:
        """The earlier messages that the next question will carry."""
        return self.read().history()

    def transcript(self) -> list[Message]:
        """Every turn, to show again. A question is as typed, less any secret that was redacted."""
        return self.read().transcript()

    def turns(self) -> list[tuple[str, str]]:
        """The id and the question of each turn, oldest first."""
        return [(exchange.id, exchange.question) for exchange in self.read().exchanges]

    def replay(self) -> list[events.Event]:
        """The saved turns as events, less one that is running or being retried."""
        unsettled = self._unsettled
        settled = [exchange for exchange in self.read().exchanges if exchange.id not in unsettled]
        return [*replayed(self.onyx, self.id, settled)]

    def outline(self) -> Outline:
        """Cheap enough to poll, from any thread."""
        unsettled, stamp, known = self._unsettled, Sessions(self.onyx).stamp(self.id), self._outline
        if not known or known[0] != stamp:
            last = (session := self.read()).last
            use = None
            if last and last.window:
                use = events.ContextUse(last.model, last.tokens, last.window)
            ids = tuple(exchange.id for exchange in session.exchanges)
            known = self._outline = stamp, Outline(session.title if last else "", ids, None, use)
        turns = tuple(id for id in known[1].turns if id not in unsettled)
        return evolve(known[1], turns=turns, running=next(iter(unsettled), None))

    def ask(
        self,
        question: str,
        *,
        attachments: Sequence[Context] = (),
        turn: Turn | None = None,
        stream: bool = True,
        on_request: Callable[[Request], object] | None = None,
        target: str | None = None,
    ) -> events.Answer:
        """Attach what `question` mentions, run the tools that the model calls, and stage its edits.

        The reply goes to the turn's host as it arrives, unless `stream` is false. `on_request`
        sees each request just before the model does. `target` is a file for the reply to add to.
        """
        with self.working(turn) as own:
            return self._take_turn(
                own, question, attachments, target, stream=stream, on_request=on_request
            )

    def retry(self, question: str | None = None, *, turn: Turn | None = None) -> events.Answer:
        """Take the last turn again, with a new `question` if one is given.

        Its reply and its pending changes are replaced, but only if the new turn gets to its end.
        """
        last = self.last()
        attachments = [item for item in last.context if item.source in last.attached]
        target = None if last.instruction else last.origin.target
        with self.working(turn) as own:
            pending = PendingChanges(self.onyx, own)
            withdrawn = pending.withdraw(last.id, paths=last.staged)
            try:
                answer = self._take_turn(
                    own, question or last.question, attachments, target, replacing=last
                )
            finally:
                if is_kept := self.last().id == last.id:
                    pending.withdraw(own.id)
                    pending.restore(withdrawn)
            if withdrawn.paths and not is_kept:
                own.host.notify(f"Dropped the old reply's change to {', '.join(withdrawn.paths)}.")
            return answer

    def continue_reply(self, *, turn: Turn | None = None) -> events.Answer:
        """Continue a reply or task that was cut off or stopped."""
        last = self.last()
        if last.finish_reason == "stop" or not last.steps:
            raise OnyxError("The last reply was not cut off, so there is nothing to continue.")
        is_mid_reply = last.finish_reason in ("length", "loop", "cancelled", "error") and (
            last.steps[-1].message.role == "assistant" and not last.steps[-1].message.tool_calls
        )
        question = continuation.REST_OF_REPLY if is_mid_reply else continuation.REST_OF_TASK
        with self.working(turn) as own:
            return self._take_turn(own, question, (), last.origin.target)

    def summarize(self, *, turn: Turn | None = None) -> str:
        """Replace all turns but the last with a summary, and return it."""
        from onyx_chat._conversation.compaction import summarize

        with self.working(turn) as own:
            session = self.opened(own)
            if len(session.exchanges) <= session.summarized:
                raise OnyxError("There is nothing to summarize yet.")
            end = max(len(session.exchanges) - 1, session.summarized + 1)
            summarize(self.onyx, own, session, (end, 0), self.onyx.model(own).window // 2)
            self.save(own, session)
        own.host.notify(f"The model now reads a summary in place of {end} earlier turn(s).")
        return session.summary

    def preview(self, question: str = "", *, turn: Turn | None = None) -> Request:
        """What asking `question` would send."""
        from onyx_chat._conversation.prompts import draft

        with self.working(turn) as own:
            return self.onyx.preview(draft(self.onyx, own, self.opened(own), question, ())[0])

    def add_turn(self, question: str, reply: str, excerpts: Sequence[Excerpt] = ()) -> None:
        """Have a command's findings join the conversation. `excerpts` are what they draw on."""
        question, reply = self.onyx.redact([question, reply], self.onyx.new_turn(session=self.id))
        step = Step(Message("assistant", reply, excerpts=tuple(excerpts)))
        with Sessions(self.onyx).editing(self.id, one_shot=self._one_shot) as session:
            session.rewound.clear()
            session.exchanges.append(
                Exchange(question=question, steps=[step], reply=reply, finish_reason="stop")
            )

    def drop_turns(self, count: int) -> None:
        """Take off the last turns. `restore_turns` brings them back, until a new turn begins."""
        with Sessions(self.onyx).editing(self.id) as session:
            session.rewound.append(session.take_last(count))

    def restore_turns(self) -> None:
        with Sessions(self.onyx).editing(self.id) as session:
            if not session.rewound:
                raise OnyxError("The chat has continued since the rewind, so it is left as it is.")
            session.exchanges += session.rewound.pop()

    @contextmanager
    def working(self, turn: Turn | None = None) -> Iterator[Turn]:
        """A turn of this session, in its mode and its worktree."""
        own = evolve(turn or self.onyx.new_turn(), session=self.id, id=new_id(), seen=[])
        modes = self.onyx.find(Modes)
        with modes.working(own) if modes else nullcontext(own) as placed:
            yield placed

    @contextmanager
    def reopened(self) -> Iterator[tuple[Turn, Exchange]]:
        """The last turn, with what the model had seen, for staging its reply late."""
        with self.working() as own:
            session = self.opened(own)
            yield (turn := evolve(own, id=self.last().id)), session.exchanges[-1]
            self.save(turn, session)

    # The rest is for this package alone.

    def read(self) -> Session:
        return Sessions(self.onyx).read(self.id)

    def last(self) -> Exchange:
        if not (last := self.read().last):
            raise OnyxError("This session has no turn yet.")
        return last

    def opened(self, turn: Turn, *, without_last: bool = False) -> Session:
        """The session, less what has been hidden since. `turn` learns what the model has seen."""
        session = self.read()
        withdraw_hidden(self.onyx, turn, session)
        session.take_last(without_last)
        turn.seen[:] = Sessions(self.onyx).seen(self.id, session.exchanges)
        return session

    def save(self, turn: Turn, session: Session, replacing: Exchange | None = None) -> None:
        """The answer matters more than its record, so a full disk costs only a warning."""
        sessions = Sessions(self.onyx)
        if (current := session.last) and current.id == turn.id:
            current.seen = turn.seen[sum(len(e.seen) for e in session.exchanges[:-1]) :]
        try:
            with sessions.editing(self.id, one_shot=self._one_shot) as saved:
                saved.update(session, turn.id, without=replacing)
            sessions.keep_versions(self.id, turn.seen)
        except OnyxError as error:
            warning = f"This turn is not saved, so later ones will not recall it. {error}"
            self.onyx.get(Notices).give_once(turn.host, warning)

    def _take_turn(
        self,
        turn: Turn,
        question: str,
        attachments: Sequence[Context],
        target: str | None,
        *,
        replacing: Exchange | None = None,
        stream: bool = True,
        on_request: Callable[[Request], object] | None = None,
    ) -> events.Answer:
        from onyx_chat._conversation.prompts import draft
        from onyx_chat._conversation.turn_loop import TurnLoop

        def before_request(request: Request) -> None:
            if not replacing:
                self.save(turn, session)
            if on_request:
                on_request(request)

        # Whatever a plugin's tool stages is this turn's, in this turn's worktree.
        pending = PendingChanges(self.onyx, turn)
        onyx = self.onyx.view(host=turn.host, services={PendingChanges: lambda: pending})
        if replacing:
            onyx = onyx.view(services={Focus: lambda: replacing.focus})
        Sessions(onyx).check_room(self.id)
        self._unsettled = (turn.id, replacing.id) if replacing else (turn.id,)
        events.emit(turn.host, events.TurnStarted(question, self.id))
        answer = None
        try:
            session = self.opened(turn, without_last=bool(replacing))
            start = (
                session.last.reply
                if session.last and question == continuation.REST_OF_REPLY
                else ""
            )
            prompt, exchange = draft(onyx, turn, session, question, attachments, target)
            turn = evolve(turn, model=prompt.turn.model)
            session.exchanges.append(exchange)
            show = turn.host.stream if stream else "".join
            loop = TurnLoop(
                onyx, turn, session, exchange, show, before_request, self.steering, True, start
            )
            try:
                with onyx.get(Recorder).checkpoint(turn, replacing.id if replacing else None):
                    loop.run(prompt)
                answer = _closed(loop, pending)
            finally:
                is_whole = answer and answer.finish_reason != "cancelled"
                if loop.requests and (is_whole or not replacing):
                    self.save(turn, session, replacing)
            return answer
        finally:
            self._unsettled = ()
            events.emit(turn.host, events.TurnEnded(answer))


def _closed(loop: TurnLoop, pending: PendingChanges) -> events.Answer:
    exchange, host = loop.exchange, loop.turn.host
    if ending := _ENDINGS.get(exchange.finish_reason):
        host.notify(ending.format(calls=len(loop.tools.made), limit=_settings.MAX_TOOL_ROUNDS.key))
    statuses = announce_changes(loop.onyx, loop.turn, exchange, pending)
    return events.Answer(
        text=loop.text,
        model=loop.completions[-1].model,
        finish_reason=exchange.finish_reason,
        tokens_in=sum(completion.tokens_in for completion in loop.completions),
        tokens_out=sum(completion.tokens_out for completion in loop.completions),
        tokens_cached=sum(completion.tokens_cached for completion in loop.completions),
        context=loop.requests[-1].usage,
        tool_calls=tuple(loop.tools.made),
        changes=statuses,
    )


def announce_changes(
    onyx: Onyx, turn: Turn, exchange: Exchange, pending: PendingChanges
) -> dict[str, str]:
    from onyx_chat._apply.staging import review_hint

    statuses = {change.path: change.status for change in pending.staged_by(turn.id)}
    exchange.changed = list(dict.fromkeys([*exchange.changed, *statuses]))
    if statuses:
        events.emit(turn.host, events.Changes(statuses))
        events.emit(turn.host, events.Notice(review_hint(onyx, turn), is_hint=True))
    return statuses
