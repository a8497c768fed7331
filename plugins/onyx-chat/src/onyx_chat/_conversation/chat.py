"""What every front end talks to: one conversation, with its host, buffers, mode and approvals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import click
from attrs import evolve

from onyx_chat import events
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._checkpoints.saves import Saves
from onyx_chat._conversation import slash
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.prefill import Prefill
from onyx_chat._conversation.session import Focus, new_id
from onyx_chat._modes import MODES, required_modes
from onyx_chat._project.attachments import ATTACHED
from onyx_chat._project.notices import Notices
from onyx_kernel import (
    Cancellation,
    Context,
    Documents,
    Host,
    MissingPlugin,
    Onyx,
    OnyxError,
    Request,
    StatusItem,
    ToolCall,
    Turn,
    Workspace,
    command_list,
)


class Chat:
    """A conversation with slash commands and events, for a front end. By default, a new one.

    `on_event` is called with each of `onyx_chat.events`; without it, output goes to `onyx.host`.
    `documents` are an editor's buffers, and `services` are visible only to this chat. Several chats
    can run at once, each in its own thread.
    """

    has_terminal = False
    """Whether a command may read the keyboard itself, or run until Ctrl-C."""

    def __init__(
        self,
        onyx: Onyx,
        conversation: Conversation | None = None,
        *,
        on_event: events.Listener | None = None,
        documents: Documents | None = None,
        services: Mapping[type, Callable[[], object]] | None = None,
    ) -> None:
        self.bypass = False
        """Whether approvals are skipped. It is never stored."""
        self.is_enabled = onyx.find(Notices) is not None
        """False if the plugin onyx-chat is disabled. Other plugins' commands still run."""
        self._documents, self._saves = documents, onyx.find(Saves)
        self._attachments: list[Context] = []
        self._turns: list[Cancellation] = []
        self._depth = 0
        self._stop_first_turn = False
        """A stop came before the job had begun a turn."""
        own: dict[type, Callable[[], object]] = {
            Chat: lambda: self,
            Conversation: lambda: self.conversation,
            **(services or {}),
        }
        if self.is_enabled:
            own[PendingChanges] = lambda: self.conversation.changes
        host = events.EventHost(on_event) if on_event else None
        self.onyx = onyx.view(host=host, new_turn=self._begun, services=own)
        """This chat's view of `Onyx`, which its commands, tools and hooks are given."""
        self._quiet = self.onyx.view(host=Host(), new_turn=self._placed)
        self._prefill = Prefill(self._quiet)
        self.conversation = conversation or Conversation(onyx)

    @classmethod
    def of(cls, onyx: Onyx) -> Self:
        """For a command: the chat that it was typed in, or in a shell the latest session."""
        return onyx.find(cls) or cls(onyx, Conversation.latest(onyx))

    @property
    def conversation(self) -> Conversation:
        """`/new`, `/resume` and `/import` replace it."""
        return self._conversation

    @conversation.setter
    def conversation(self, conversation: Conversation) -> None:
        self._conversation, conversation.onyx = conversation, self.onyx

    @property
    def mode(self) -> str | None:
        return self.conversation.mode

    @property
    def workspace(self) -> Workspace:
        """Its worktree or else the checkout, with the editor's buffers."""
        return self._quiet.new_turn().workspace

    @property
    def changes(self) -> PendingChanges:
        """The pending changes in `workspace`. Using them emits no event."""
        return PendingChanges(self._quiet, self._quiet.new_turn())

    def send(
        self,
        line: str,
        attachments: Sequence[Context] = (),
        *,
        cancellation: Cancellation | None = None,
    ) -> events.Answer | None:
        """Ask a question, run a `/command`, or run a `!command` and attach its output."""
        if words := self.parse(line):
            self.run(words, attachments, cancellation=cancellation)
            return None
        if line.startswith("!") and line[1:].strip():
            with self._job(cancellation):
                self._attachments.append(self._output_of(line[1:].strip()))
            return None
        answer = self.ask(line, attachments, cancellation=cancellation)
        return self.offer_plan(answer, cancellation=cancellation) or answer

    def ask(
        self,
        question: str,
        attachments: Sequence[Context] = (),
        *,
        cancellation: Cancellation | None = None,
        mode: str | None = None,
        on_request: Callable[[Request], object] | None = None,
    ) -> events.Answer:
        """Send `question` as it is. `mode` is for this turn alone."""
        if not self.is_enabled:
            raise MissingPlugin("Chat", "onyx-chat")
        if not question.strip():
            raise OnyxError("The question is empty.")
        with self._job(cancellation):
            attached, self._attachments = [*self._attachments, *attachments], []
            turn = self.onyx.new_turn(mode=mode)
            return self.conversation.ask(
                question, attachments=attached, turn=turn, on_request=on_request
            )

    def offer_plan(
        self, answer: events.Answer, *, cancellation: Cancellation | None = None
    ) -> events.Answer | None:
        """In Plan mode, ask whether to carry out the plan that `answer` holds, and do so."""
        if self.mode != "plan" or answer.finish_reason != "stop":
            return None
        modes = {f"Yes, in {mode.title()} mode": mode for mode in MODES if mode != "plan"}
        chosen = self.onyx.host.choose("Carry out this plan?", ["Not yet", *modes])
        if not (mode := modes.get(chosen or "")):
            return None
        with self._job(cancellation):
            self.conversation.choose_mode(mode, worktree=mode == "auto")
        return self.ask("Carry out the plan.", cancellation=cancellation)

    def prefill(self, draft: str = "", focus: Focus | None = None) -> None:
        """From any thread: say what the user has typed so far, so that its answer starts sooner.

        It returns at once. Only the local engine is told, and nothing is stored or logged.
        """
        if self.is_enabled:
            self._prefill.typed(draft, focus)

    def buffer_changed(self, file: Path) -> None:
        """From any thread: say that an editor has opened, edited or reloaded this real path."""
        if self._saves:
            self._saves.changed(file)

    def buffer_saved(self, file: Path, text: str) -> None:
        """From any thread: say that the user has saved it, so that `rewind` leaves that alone.

        It counts for any chat of the project, in any process. Call `buffer_changed` too.
        """
        if self._saves:
            with suppress(OnyxError):  # The file is hidden, or no text.
                self._saves.saved(file, text)

    def steer(self, text: str) -> None:
        """From any thread: send a message that the model reads at the running turn's next step."""
        self.conversation.steering.append(text)

    def unsent(self) -> list[str]:
        """Take back the `steer` messages that came too late for their turn."""
        waiting = self.conversation.steering
        return [waiting.popleft() for _ in range(len(waiting))]

    def stop(self) -> None:
        """From any thread: stop the running turn, as Ctrl-C does.

        A turn that a command starts afterwards, to clean up, still runs.
        """
        self._stop_first_turn = not self._turns
        for cancellation in list(self._turns):
            cancellation.cancel()

    def commands(self) -> dict[str, click.Command]:
        """The slash commands, by name."""
        own = [click.Command("help", callback=self._help, help="List the commands.")]
        own += [self._switch(mode) for mode in MODES if self.is_enabled]
        return slash.offered(self._quiet, own, has_terminal=self.has_terminal)

    def parse(self, line: str) -> list[str]:
        """The words of a `/command`, for `run`, or none for a question. Prose follows a `--`."""
        return slash.slash_words(line, self.commands)

    def run(
        self,
        words: Sequence[str],
        attachments: Sequence[Context] = (),
        *,
        cancellation: Cancellation | None = None,
    ) -> None:
        """Run a command, given the words that would follow `onyx` in a shell.

        `attachments` go with the question that it asks, if it asks one.
        """
        self._attachments += attachments
        try:
            with self._job(cancellation):
                slash.run(self.onyx, self.commands(), words, has_terminal=self.has_terminal)
        finally:
            self._attachments = [item for item in self._attachments if item not in attachments]

    def stage_block(self, code: str, info: str = "", path: str | None = None) -> None:
        """Propose one code block. `info` follows its fence, and `path` is for one with no file."""
        from onyx_chat._conversation.picked_block import stage_block

        stage_block(self.conversation, code, info, path)

    def mentions(self, typed: str) -> list[str]:
        """What could stand in place of `typed`, the text after an `@`. From any thread."""
        from onyx_chat._project.mentions import completions

        return completions(self._quiet, self._quiet.new_turn(), typed)

    def status(self) -> list[StatusItem]:
        """`onyx.status()`, with this conversation's mode, pending changes and use of the window."""
        items = self._quiet.status()
        with suppress(OnyxError):
            if last := self.conversation.outline().context:
                use = f"Context: {last.tokens / last.window:.0%} of {last.model}"
                items.append(StatusItem("context", use))
        return items

    @contextmanager
    def _job(self, cancellation: Cancellation | None) -> Iterator[None]:
        """A command may ask a question, so jobs nest."""
        self._stop_first_turn &= bool(self._depth)
        self._depth += 1
        try:
            with (
                (cancellation or Cancellation()).interrupting(self.stop),
                self._prefill.paused(self.onyx.host),
            ):
                yield
        finally:
            self._depth -= 1
            self._turns = self._turns if self._depth else []

    def _placed(self, turn: Turn) -> Turn:
        workspace = self.conversation.workspace
        if self._documents:
            workspace = workspace.through(self._documents)
        return evolve(turn, workspace=workspace, session=turn.session or self.conversation.id)

    def _begun(self, turn: Turn) -> Turn:
        if self._depth:
            self._turns.append(turn.cancellation)
            if self._stop_first_turn:
                self._stop_first_turn = False
                turn.cancellation.cancel()
        return self._placed(turn)

    def _output_of(self, line: str) -> Context:
        call = ToolCall("shell", {"command": line}, new_id())
        with self.conversation.working() as turn:
            turn.host.tool_started(call)
            result = required_modes(self.onyx).run_for_user(call, turn)
            turn.host.tool_ended(call, result)
        turn.host.notify("Its output will be sent with your next message.")
        source = f"I ran `{' '.join(line.split())[:200]}`"
        return Context(
            source, result.text, priority=ATTACHED, excerpts=result.excerpts, keep_end=True
        )

    def _switch(self, mode: str) -> click.Command:
        def switch(text: tuple[str, ...], worktree: bool) -> None:
            self.conversation.choose_mode(mode, worktree=worktree)
            self.onyx.host.notify(MODES[mode])
            if text:
                self.offer_plan(self.ask(" ".join(text)))

        move = click.Option(["--worktree"], is_flag=True, help="Move this session into a worktree.")
        parameters = [click.Argument(["text"], nargs=-1), move]
        about = f"{MODES[mode]} Any TEXT is sent as a question."
        return click.Command(mode, callback=switch, params=parameters, help=about)

    def _help(self) -> None:
        self.onyx.host.show(command_list(self.commands()))
