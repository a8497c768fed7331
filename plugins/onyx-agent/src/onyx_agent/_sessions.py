"""Each session's mode and worktree: the service that onyx-chat knows as `Modes`."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from attrs import evolve

from onyx_agent._modes.choices import Choice, choice_of, save_choice
from onyx_agent._modes.mode import Mode, mode_of, named_mode, parse_mode, require_mode
from onyx_agent._shell.jobs import Jobs
from onyx_agent._worktrees.worktrees import Worktree, Worktrees
from onyx_chat import EditRuling, events
from onyx_kernel import (
    Host,
    Onyx,
    OnyxError,
    StatusItem,
    ToolCall,
    ToolResult,
    Turn,
    Verdict,
    Workspace,
)

if TYPE_CHECKING:
    from collections.abc import Iterator


class SessionModes:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx

    def mode(self, session: str | None) -> str:
        self._worktree(session)
        return (named_mode(self._onyx, self._onyx.new_turn(session=session)) or Mode.ASK).value

    def choose(self, turn: Turn, *, worktree: bool) -> None:
        if not (turn.session and turn.mode):
            raise OnyxError("To choose a mode, give the turn a session and a mode.")
        mode, place = parse_mode(turn.mode), self._worktree(turn.session)
        if mode is Mode.AUTO and not (worktree or place):
            require_mode(self._onyx, mode, has_worktree=True)
            worktree = turn.host.confirm(
                "Auto mode works in a worktree, a separate copy of your last commit. Make one?"
            )
        require_mode(self._onyx, mode, has_worktree=worktree or place is not None)
        if worktree and not place:
            place = self._onyx.get(Worktrees).create(turn)
        save_choice(self._onyx, turn.session, Choice(mode.value, place.id if place else None))

    def workspace(self, session: str | None, worktree: str | None = None) -> Workspace:
        place = self._onyx.get(Worktrees).find(worktree) if worktree else self._worktree(session)
        return self._onyx.workspace.at(place.path) if place else self._onyx.workspace

    @contextmanager
    def working(self, turn: Turn) -> Iterator[Turn]:
        with ExitStack() as held:
            place = self._worktree(turn.session)
            if place:
                held.enter_context(self._onyx.get(Worktrees).using(place))
                turn = evolve(turn, workspace=turn.workspace.at(place.path))
            named = named_mode(self._onyx, turn)
            turn = evolve(turn, mode=named.value if named else None)
            mode = mode_of(self._onyx, turn)
            if place:
                reminder = (
                    f"{mode.value.title()} mode, in worktree {place.id}. Your checkout is"
                    f" untouched until `worktree apply {place.id}`."
                )
                events.emit(turn.host, events.Notice(reminder, is_hint=True))
            yield turn

    def run_for_user(self, call: ToolCall, turn: Turn) -> ToolResult:
        from onyx_agent._shell.runner import run_for_user

        output = run_for_user(self._onyx, call, turn, call.arguments["command"])
        verdict = Verdict("allow", "The user typed it.")
        return ToolResult(output.text, verdict, output.failed, excerpts=output.excerpts)

    def judge_edit(self, turn: Turn, path: str, *, approved: bool = False) -> EditRuling:
        from onyx_agent._permissions.policy import Policy

        policy = Policy.of(self._onyx, turn)
        verdict = policy.write(path)
        if approved and verdict.decision == "ask":
            verdict = Verdict("allow", "The call was approved.")
        is_allowed = verdict.decision == "allow"
        return EditRuling(verdict, is_allowed, is_allowed and policy.mode is Mode.AUTO)

    def branch(self, session: str | None) -> str | None:
        return place.branch if (place := self._worktree(session)) else None

    def pill(self, session: str | None) -> StatusItem:
        mode, place = self.mode(session), self._worktree(session)
        if not place:
            unusable = " (needs --worktree)" if mode == Mode.AUTO.value else ""
            return StatusItem("mode", f"Mode: {mode.title()}{unusable}")
        label = "→ AUTO MODE" if mode == Mode.AUTO.value else f"Mode: {mode.title()}"
        return StatusItem("mode", f"{label} · {place.branch}")

    def offer_leftovers(self, host: Host) -> None:
        self._onyx.get(Worktrees).offer_leftovers(host)

    def _worktree(self, session: str | None) -> Worktree | None:
        """The session's. Once that is gone, so is the mode that was chosen for work in it."""
        chosen = choice_of(self._onyx, session).worktree
        if not (session and chosen):
            return None
        if found := next((w for w in self._onyx.get(Worktrees).list() if w.id == chosen), None):
            return found
        save_choice(self._onyx, session, Choice())
        self._onyx.get(Jobs).end_homeless()
        self._onyx.host.notify(f"Worktree {chosen} is gone. The session is back in your checkout.")
        return None
