"""The kernel object."""

from __future__ import annotations

import copy
import os
import sys
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, cast

from attrs import evolve

from onyx_kernel import _offers, _scope
from onyx_kernel._asyncio import in_thread
from onyx_kernel._doors import children, completion, egress, generation, stream, tools
from onyx_kernel._doors.hiding import policy_of
from onyx_kernel._doors.verdicts import answers, enforce
from onyx_kernel._doors.watchdog import Watch, Watchdog
from onyx_kernel._egress import Confinement, Connection, Launch
from onyx_kernel._errors import Cancelled, OnyxError, Refused
from onyx_kernel._host import Host
from onyx_kernel._isolation import call_isolated
from onyx_kernel._log import LoggingHost
from onyx_kernel._plugins import KERNEL, Plugin, Plugins, discover
from onyx_kernel._prompt import Prompt
from onyx_kernel._reports import Check, Event, StatusItem
from onyx_kernel._settings.setting import AI_DISABLED, DISABLED_PLUGINS
from onyx_kernel._settings.store import Settings
from onyx_kernel._suggester import Buffer
from onyx_kernel._turn import Cancellation, Turn
from onyx_kernel._verdict import Verdict
from onyx_kernel._workspace.project import Project, Trust, find_root
from onyx_kernel._workspace.view import Workspace

if TYPE_CHECKING:
    import subprocess
    from collections.abc import AsyncGenerator, Callable, Collection, Mapping, Sequence

    import click
    import httpx2

    from onyx_kernel._prompt import Request
    from onyx_kernel._raw_prompt import RawPrompt, Role
    from onyx_kernel._suggester import Suggester
    from onyx_kernel._tool import Tool, ToolCall, ToolResult
    from onyx_kernel.contracts import Backend, BackendOffer, Model, RawBackend

P = ParamSpec("P")
T = TypeVar("T")


class Onyx:
    """Onyx for one project. Use it as a context manager, or call `close`.

    `workspace` is any folder of the project, and `home` replaces `$ONYX_HOME`. `host` shows output
    and asks the user; without one, warnings go to `logging` and every question gets a no. `model`
    names the chat model. `settings` override every settings file.

    `installed` lists the only installed plugins to load, and `plugins` adds modules or objects by
    name. `python` is the interpreter for child processes, if `sys.executable` is not one. With
    `owns_process`, all code in this process counts as Onyx's until it exits. `trace` is called with
    each line of `onyx --trace`.
    """

    def __init__(
        self,
        workspace: str | Path = ".",
        *,
        home: str | Path | None = None,
        host: Host | None = None,
        model: str = "",
        settings: Mapping[str, object] | None = None,
        installed: Collection[str] | None = None,
        plugins: Mapping[str, object] | None = None,
        python: str | None = None,
        owns_process: bool = False,
        trace: Callable[[str], object] | None = None,
        editor_settings: Mapping[str, object] | None = None,
    ) -> None:
        self._plain = self
        self._model_name = model.strip()
        self._own_services: Mapping[type, Callable[[], object]] = {}
        self._adapt_turn: Callable[[Turn], Turn] = lambda turn: turn
        self.folder = Path(workspace).expanduser().resolve()
        """Where Onyx was started. Paths that a user types are relative to this."""
        root = find_root(self.folder)
        self.home = (
            Path(home or os.environ.get("ONYX_HOME") or "~/.onyxcode").expanduser().resolve()
        )
        """Onyx's data folder: `$ONYX_HOME`, or `~/.onyxcode`."""
        self.host = host or LoggingHost()
        self.python = python or sys.executable
        self.owns_process = owns_process
        self._project = Project(self.home, root, lambda message: self.host.notify(message))
        trust = Trust(self._project)
        self.settings = Settings(self.home, root, trust, settings or {})
        self.settings.set_editor(editor_settings or {})
        self.workspace = Workspace(root, trust, root, self._check_ai_on, policy_of(self))

        self._children = children.Children()
        self._closing = ExitStack()
        self._replies: set[stream.Stream] = set()
        self._watchdog = Watchdog(self.settings._resolved, self.scoped)
        self._warned: set[str] = set()
        self._loaded = False
        self._events_while_loading: list[Event] = []
        self._trace = None
        if trace:
            from onyx_kernel._trace import Trace

            self._trace = Trace(trace)
        if owns_process:
            _scope.own_process(self)

        found = discover(installed, plugins or {})
        self._plugins = Plugins(found, self.settings[DISABLED_PLUGINS], self.scoped, self._trace)
        try:
            self._load()
        except BaseException:
            self.close()
            raise

    @property
    def project_home(self) -> Path:
        """A folder for plugins' data about this project. It stays the same if the project moves."""
        return self._project.claim()[0]

    @property
    def former_roots(self) -> tuple[Path, ...]:
        """Where the project was before it moved, oldest first."""
        return tuple(map(Path, self._project.claim()[1].roots[:-1]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """End unfinished replies, close the services, newest first, and stop every child."""
        with ExitStack() as finally_:
            finally_.callback(self._children.close)
            finally_.callback(self.scoped(self._closing.close))
            finally_.callback(self._watchdog.close)
            for reply in list(self._replies):
                with suppress(ValueError):  # Another thread is reading it, and will see it end.
                    reply.close()

    def on_close(self, undo: Callable[[], object]) -> None:
        """Have `close` call `undo`. For what a plugin sets up outside a service."""
        self._closing.callback(undo)

    # Asking a model.

    def ask(
        self, prompt: Prompt | str, *, model: str = "", schema: Mapping[str, Any] | None = None
    ) -> str:
        """Ask the model, and return its whole answer. The arguments are those of `generate`.

        Raises `Cancelled` if the turn is cancelled.
        """
        reply = self.generate(prompt, model=model, schema=schema)
        completion, turn = reply.read(), reply.request.prompt.turn
        if completion.finish_reason == "cancelled":
            raise Cancelled("Cancelled.")
        if completion.finish_reason == "length":
            turn.host.notify("The reply reached its length limit, and was cut off.")
        return completion.text

    async def ask_async(
        self, prompt: Prompt | str, *, model: str = "", schema: Mapping[str, Any] | None = None
    ) -> str:
        """`ask`, without blocking the event loop. Cancelling the task cancels the request."""
        prompt = self._prompt(prompt, model, schema)
        answers: AsyncGenerator[str, None] = in_thread(
            lambda emit: emit(self.ask(prompt)), prompt.turn.cancellation
        )
        return "".join([answer async for answer in answers])

    def stream_async(
        self, prompt: Prompt | str, *, model: str = "", schema: Mapping[str, Any] | None = None
    ) -> AsyncGenerator[str, None]:
        """The answer as it arrives, for `async for`. Cancelling the task cancels the request."""
        prompt = self._prompt(prompt, model, schema)

        def work(emit: Callable[[str], None]) -> None:
            with self.generate(prompt) as reply:
                for piece in reply:
                    emit(piece)

        return in_thread(work, prompt.turn.cancellation)

    def suggest(self, path: str, before: str, after: str = "", *, turn: Turn | None = None) -> str:
        """Return the code to insert between `before` and `after`, or `""` if there is none.

        `path` gives the language. The file need not exist, and is not read.
        """
        buffer = Buffer(self.workspace.locate(path), before + after, len(before))
        if not (completers := [s for s in self.suggesters() if s.kind == "completion"]):
            raise OnyxError("No plugin completes code. Run `onyx plugins install onyx-fim`.")
        turn = turn or self.new_turn()
        for completer in completers:
            stages = self.scoped(list)(completer.suggest(buffer, turn, invoked=True))
            turn.cancellation.check()
            if stages:
                return stages[-1].text
        return ""

    def generate(
        self, prompt: Prompt | str, *, model: str = "", schema: Mapping[str, Any] | None = None
    ) -> generation.Reply:
        """Start a reply. Plugins add context, guards check it, and it is truncated to fit.

        `model` names the chat model for this request. With `schema`, a JSON Schema, the reply is
        JSON that matches it. `prompt` is not changed. To go on after tool calls, append to
        `reply.request.prompt.steps`, and pass that prompt.
        """
        prompt = self._prompt(prompt, model, schema)
        self._check_ai_on()
        self._children.stop_outlawed(self)
        request, backend = self.scoped(generation.prepare)(self, prompt)
        for part in request.usage:
            if part.tokens_dropped:
                prompt.turn.host.notify(
                    f"To fit the context window, {part.tokens_dropped:,} of"
                    f" {part.tokens + part.tokens_dropped:,} tokens were cut from {part.source}."
                )
        return generation.Reply(self, request, backend)

    def complete(self, prompt: RawPrompt) -> completion.RawReply:
        """Continue `prompt` with no chat template. Guards check it, and nothing is added or cut."""
        self._check_ai_on()
        self._children.stop_outlawed(self)
        return self.scoped(completion.begin)(self, prompt)

    def gather(self, prompt: Prompt) -> Prompt:
        """Return a copy of `prompt` with every plugin's context. `generate` then adds no more."""
        self._check_ai_on()
        return self.scoped(generation.gathered)(self, prompt)

    def preview(self, prompt: Prompt) -> Request:
        """Return what `generate` would send. The model is loaded to count tokens, but not asked."""
        self._check_ai_on()
        return self.scoped(generation.prepare)(self, evolve(prompt, is_preview=True))[0]

    def can_prefill(self) -> bool:
        """Whether the chat model is on this machine, and `prefill` would reach it."""
        with suppress(OnyxError):
            offer = self.scoped(generation.ranked_offers)(self)[0]
            return bool(offer.prefills and offer.describe and self.scoped(offer.describe)("chat"))
        return False

    def prefill(self, prompt: Prompt) -> None:
        """If `can_prefill`, cache what `preview` gives, to speed up a prompt that starts so."""
        if self.can_prefill():
            self._check_ai_on()
            with self._while_ai_on(prompt.turn.cancellation):
                self.scoped(generation.prefill)(self, prompt)

    def redact(self, texts: Sequence[str], turn: Turn) -> list[str]:
        """Return `texts` as the guards would send them. Use it before you store project text."""
        self._check_ai_on()
        return generation.redacted(self, texts, turn)

    def call_tool(self, call: ToolCall, turn: Turn) -> ToolResult:
        """Run a tool if the plugins and the user allow it. A denial is a result, not an error."""
        self._check_ai_on()
        self._children.stop_outlawed(self)
        with self._while_ai_on(turn.cancellation):
            return self.scoped(tools.call_tool)(self, call, turn)

    def http(self, purpose: str = "", cancellation: Cancellation | None = None) -> httpx2.Client:
        """Return an HTTP client, which you must close. `on_egress` checks each of its requests.

        A denied request raises `Refused`. Cancelling makes a blocked read raise `Cancelled`.
        """
        from onyx_kernel._doors.http import guarded_client

        watch = partial(egress.watch, self)
        return guarded_client(self.check_connection, watch, purpose, cancellation or Cancellation())

    def check_connection(self, connection: Connection) -> None:
        """Raise `Refused` if `on_egress` denies a connection that another program will make."""
        egress.check_connection(self, connection)

    def spawn(
        self, launch: Launch, *, confine: Confinement | None = None, stderr: IO[bytes] | None = None
    ) -> subprocess.Popen[bytes]:
        """Start a child process on pipes. It must exit when its stdin ends. `close` kills it."""
        approval = egress.approval_of(self, launch, confine)
        child = self.scoped(self._children.start)(approval, stderr)
        if approval.has_network:
            review = partial(self._children.stop_outlawed, self)
            self._watchdog.watch(review, lambda: None, lambda: child.returncode is not None)
        return child

    def run(
        self,
        launch: Launch,
        *,
        seconds: float,
        stdin: bytes = b"",
        confine: Confinement | None = None,
        cancellation: Cancellation | None = None,
        max_bytes: int = 32 << 20,
    ) -> children.Finished:
        """Run a child process to its end. After `seconds`, kill it and raise `OnyxError`."""
        return children.finish(
            lambda stderr: self.spawn(launch, confine=confine, stderr=stderr),
            Path(launch.argv[0]).name,
            stdin,
            seconds,
            max_bytes,
            cancellation or Cancellation(),
        )

    def approve(self, launch: Launch, *, confine: Confinement | None = None) -> Launch:
        """Return `launch` approved and sandboxed, for a library that starts the child itself.

        Onyx cannot stop such a child, so approve it again before each use, and restart it if the
        result has changed. Like `spawn`, this raises the audit event `onyx.approve`, with the
        `Onyx` and the result.
        """
        return egress.approval_of(self, launch, confine).approved

    # Threads.

    @staticmethod
    def current() -> Onyx | None:
        """The `Onyx` whose code is running. `None` in an embedding program's own code."""
        return _scope.current()

    def scoped(self, function: Callable[P, T]) -> Callable[P, T]:
        """Wrap `function` so that `Onyx.current()` is this `Onyx` inside it. For threads."""
        return _scope.scoped(self._plain, function)

    # What plugins supply.

    def new_turn(self, *, session: str | None = None, mode: str | None = None) -> Turn:
        """Start a turn. In a chat, it has that chat's host, session, buffers and worktree."""
        turn = Turn(workspace=self.workspace, host=self.host, session=session, mode=mode)
        return self._adapt_turn(evolve(turn, model_name=self._model_name))

    def view(
        self,
        *,
        host: Host | None = None,
        new_turn: Callable[[Turn], Turn] | None = None,
        services: Mapping[type, Callable[[], object]] | None = None,
    ) -> Self:
        """Return a copy with its own host and services, as each chat has. All else is shared.

        `new_turn` adapts each turn that the copy makes. `services` take precedence over the
        plugins', and are not cached. Only the original needs closing.
        """
        view = copy.copy(self)
        view.host, view._adapt_turn = host or self.host, new_turn or self._adapt_turn
        view._own_services = {**self._own_services, **(services or {})}
        return view

    def model(self, turn: Turn, role: Role = "chat") -> Model:
        """Load and describe the model that would answer."""
        return self._backend(turn, role).model

    def known_model(self, role: Role) -> Model | None:
        """The model for raw prompts, if that can be told without loading or connecting."""
        with suppress(OnyxError):
            return self.scoped(completion.known_model)(self, role)
        return None

    def count_tokens(self, text: str, turn: Turn, role: Role = "chat") -> int:
        """Count tokens with the role's model. For a server, it may be a high estimate."""
        return self.scoped(self._backend(turn, role).count_tokens)(text)

    def tools(self, turn: Turn) -> list[Tool]:
        """The tools on offer, sorted by name so that the prompt's prefix stays cached."""
        return _offers.tools(self, turn)

    def suggesters(self) -> list[Suggester]:
        """Every plugin's providers of completions and next edits."""
        return _offers.suggesters(self)

    def backends(self) -> list[BackendOffer]:
        """The backends that the settings allow, the preferred first. Raises if there are none."""
        return generation.ranked_offers(self)

    def commands(self) -> dict[str, click.Command]:
        """Every plugin's commands, by name. Run one with `obj=onyx`."""
        return _offers.commands(self)

    def status(self) -> list[StatusItem]:
        """The items of `onyx status`."""
        return _offers.gather(self, "status_items", StatusItem)

    def checks(self) -> list[Check]:
        """The checks of `onyx doctor`. A plugin that raises counts as a failed check."""
        return _offers.checks(self)

    @property
    def plugins(self) -> list[Plugin]:
        """The plugins that were found, in name order, without the built-in one."""
        return [plugin for plugin in self._plugins.all if plugin.name != KERNEL]

    def obstacles(self) -> list[str]:
        """Why Onyx is blocked, if it is: a plugin or setting that may enforce privacy failed."""
        broken = [
            f"The plugin {plugin.name} failed to load ({plugin.error}). Onyx stopped because it may"
            f" enforce privacy. Fix it, or add it to {DISABLED_PLUGINS.key}."
            for plugin in self._plugins.all
            if plugin.error
        ]
        return [*broken, *self.settings.unenforced]

    def find(self, kind: type[T]) -> T | None:
        """The service of this type, or `None` if no plugin supplies one."""
        if own := self._own_services.get(kind):
            return cast("T", own())
        return cast("T | None", self.scoped(self._plain._services.find)(kind))

    def get(self, kind: type[T]) -> T:
        """Like `find`, but raises `OnyxError` if no plugin supplies it."""
        if (service := self.find(kind)) is None:
            raise OnyxError(f"No loaded plugin supplies {kind.__name__}.")
        return service

    def require_feature(self, feature: str) -> None:
        """Raise `Refused`, with the plugin's reason, if `allows_feature` denies."""
        self._check_open()
        enforce(answers(self, "allows_feature", (Verdict,), feature=feature), self.host)

    def emit(self, event: Event) -> None:
        """Send an event to every `on_event` hook, and so to the activity log."""
        if not self._loaded:
            self._events_while_loading.append(event)
            return
        if self._trace:
            self._trace.event(event)
        self.collect("on_event", event=event)

    def collect(self, hook: str, **arguments: object) -> list[Any]:
        """Call a hook of your own, and return the results that are not `None`. Failures warn."""
        return [answer for _, answer in call_isolated(self, hook, arguments)]

    def decide(self, hook: str, **arguments: object) -> list[Verdict]:
        """Call a hook of your own that fails closed. A plugin that raises counts as a denial."""
        return answers(self, hook, (Verdict,), **arguments)

    def _load(self) -> None:
        self._project.adopt()
        self.scoped(self._plugins.load)(self.settings._declare)
        self.settings._missing = partial(_offers.missing_owner, self, "setting")
        self._loaded = True
        for event in self._events_while_loading:
            self.emit(event)
        for warning in self.settings.warnings:
            self.host.notify(warning)
        self.collect("on_start")

    def _prompt(self, prompt: Prompt | str, model: str, schema: Mapping[str, Any] | None) -> Prompt:
        if isinstance(prompt, str):
            prompt = Prompt(prompt, self.new_turn())
        if model:
            prompt = evolve(prompt, turn=evolve(prompt.turn, model_name=model.strip()))
        if schema is not None:
            prompt = evolve(prompt, sampling=evolve(prompt.sampling, schema=schema))
        return prompt

    def _backend(self, turn: Turn, role: Role) -> Backend | RawBackend:
        self._check_ai_on()
        if role == "chat":
            return self.scoped(generation.open_backend)(self, turn)
        return self.scoped(completion.open_backend)(self, turn, role)

    @cached_property
    def _services(self) -> _offers.Services:
        return _offers.Services(_offers.factories(self), self._closing)

    def _while_ai_on(self, cancellation: Cancellation) -> Watch:
        """A block that the kill switch cancels, and that then raises `Refused`."""
        return self._watchdog.watch(self._check_ai_on, cancellation.cancel)

    def _check_open(self) -> None:
        if obstacles := self.obstacles():
            raise Refused("\n".join(obstacles))

    def _check_ai_on(self) -> None:
        self._check_open()
        if self.settings[AI_DISABLED]:
            raise Refused(
                f"AI is off in this workspace: {AI_DISABLED.key} is set in"
                f" {self.settings.origin(AI_DISABLED)}. Run `onyx ai on` to turn it on."
            )


def ask(question: str, *, model: str = "", schema: Mapping[str, Any] | None = None) -> str:
    """Open Onyx in the current folder, ask one question, and close it again."""
    with Onyx() as onyx:
        return onyx.ask(question, model=model, schema=schema)
