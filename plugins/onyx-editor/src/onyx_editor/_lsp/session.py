"""One editor's project: which method goes where."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from lsprotocol import types

from onyx_editor._lsp import actions, review
from onyx_editor._lsp.buffers import Buffers, Snapshot
from onyx_editor._lsp.commands import Commands
from onyx_editor._lsp.host import Screen
from onyx_editor._lsp.jobs import Jobs
from onyx_editor._lsp.menu import Menu
from onyx_editor._lsp.protocol import ChatLine, Outcome, Place, State, Trust
from onyx_editor._lsp.state import saved_sessions
from onyx_editor._lsp.suggestions import Suggestions
from onyx_editor._lsp.wire import describe, failure
from onyx_editor._lsp.worker import Worker, in_thread
from onyx_editor._process import start_background_work
from onyx_kernel import Onyx, OnyxError, Suggestion

_CHAT, _STOP = "onyx.chat", "onyx.stop"


class Session:
    def __init__(self, onyx: Onyx, screen: Screen, encoding: str) -> None:
        self._onyx, self._client, self._stoppable = onyx, screen.client, screen.stoppable
        self._buffers = Buffers(screen.client, onyx.workspace, encoding)
        self._suggestions = Suggestions(onyx, screen, self._buffers)
        self._commands = Commands(onyx, screen, self._buffers)
        self._state = self._commands.state
        self._jobs = Jobs(onyx, screen, self._buffers, self._commands)
        self._menu = Menu(self._commands.chat)
        self._actions = actions.Actions(onyx, self._buffers, self._commands, self._suggestions)
        self._chores = Worker()
        with_chat = [_CHAT, *actions.NAMES] if self._commands.chat.is_enabled else []
        self.command_names = sorted([*self._commands.named, *with_chat, _STOP, actions.ACCEPTED])

    def route(self, *, takes_settings: bool) -> None:
        for method, handler in self._standard(takes_settings).items():
            self._client.route(method, handler)
        for method, handler in self._requests().items():
            self._client.answer(method, handler)
        for method, handler in self._notifications().items():
            self._client.listen(method, handler)

    def _standard(self, takes_settings: bool) -> dict[str, Callable[..., Any]]:
        buffers, seen = self._buffers, self._seen
        return {
            types.TEXT_DOCUMENT_DID_OPEN: lambda p: seen("opened", buffers.open(p.text_document)),
            types.TEXT_DOCUMENT_DID_CHANGE: lambda p: seen("edited", buffers.change(p)),
            types.TEXT_DOCUMENT_DID_SAVE: self._saved,
            types.TEXT_DOCUMENT_DID_CLOSE: lambda p: seen(
                "closed", buffers.close(p.text_document.uri)
            ),
            types.TEXT_DOCUMENT_INLINE_COMPLETION: self._complete,
            types.TEXT_DOCUMENT_CODE_ACTION: self._actions.offer,
            types.WORKSPACE_EXECUTE_COMMAND: self._execute,
            types.WORKSPACE_DID_CHANGE_CONFIGURATION: self._set
            if takes_settings
            else lambda _: None,
            types.WINDOW_WORK_DONE_PROGRESS_CANCEL: lambda p: self._stoppable.get(p.token, bool)(),
        }

    def _requests(self) -> dict[str, Callable[..., Any]]:
        commands, chat, reading = self._commands, self._commands.chat, self._reading
        return {
            "onyx/state": self._current_state,
            "onyx/status": lambda: self._chores.run(self._state.pills),
            "onyx/transcript": lambda: reading(self._state.transcript),
            "onyx/history": commands.history,
            "onyx/sessions": lambda: reading(lambda: saved_sessions(chat)),
            "onyx/chat": commands.send,
            "onyx/command": lambda line: commands.command(line.words),
            "onyx/amend": commands.amend,
            "onyx/menu": self._menu.items,
            "onyx/redact": lambda given: in_thread(partial(self._redacted, given.text)),
            "onyx/applyBlock": commands.apply_block,
            "onyx/change": lambda given: in_thread(lambda: review.detail(chat, given.path)),
            "onyx/settle": self._jobs.settle,
            "onyx/run": self._jobs.run,
            "onyx/trust": lambda given: self._chores.run(partial(self._trust, given)),
            "onyx/nextEdit": self._next_edit,
        }

    def _notifications(self) -> dict[str, Callable[..., Any]]:
        return {
            "onyx/didType": self._commands.typed,
            "onyx/steer": self._commands.steer,
            "onyx/stop": self._commands.stop,
            "onyx/didMoveCursor": lambda p: self._suggestions.at(p.text_document.uri, p.position),
            "onyx/didAccept": partial(self._settled, "accepted"),
            "onyx/didDismiss": partial(self._settled, "dismissed"),
            "onyx/didChangeDiagnostics": self._buffers.diagnose,
        }

    def start(self, *, index: bool) -> None:
        def start() -> None:
            try:
                start_background_work(self._onyx, index=index)
            except Exception as error:
                self._onyx.host.notify(describe(error))

        self._chores.run(start)
        self._state.watch()

    def close(self) -> None:
        self._state.close()
        self._commands.stop()
        self._jobs.stop()
        self._suggestions.close()
        self._onyx.close()

    async def _reading(self, read: Callable[[], object]) -> object:
        """Beside a running turn, and not after it."""
        await in_thread(self._commands.open)
        return await in_thread(read)

    async def _current_state(self) -> State | None:
        await self._reading(self._state.refresh)
        return self._state.latest

    def _redacted(self, text: str) -> str:
        return self._onyx.redact([text], self._onyx.new_turn())[0]

    def _trust(self, given: Trust) -> bool:
        """An answer about a subfolder says nothing of the project, and Onyx's own no stands."""
        trust = self._onyx.workspace.trust
        may_grant = given.just_asked or not trust.answered
        if self._onyx.folder == self._onyx.workspace.root and given.trusted != trust.granted:
            if may_grant or not given.trusted:
                trust.record(trusted=given.trusted)
            self._state.refresh()
        return trust.granted

    def _set(self, params: types.DidChangeConfigurationParams) -> None:
        settings, host = self._onyx.settings, self._onyx.host
        try:
            if not isinstance(params.settings, dict):
                raise OnyxError("The editor's settings must be an object. They were not changed.")
            known: Sequence[str] = ()
            with suppress(OnyxError):  # A guard is still turned on while a file is half edited.
                known = settings.warnings
            settings.set_editor(params.settings)
            for warning in (warning for warning in settings.warnings if warning not in known):
                host.notify(warning)
        except OnyxError as error:
            host.notify(str(error))
        self._state.wake()

    def _saved(self, params: types.DidSaveTextDocumentParams) -> None:
        self._buffers.saved(params.text_document.uri)
        if snapshot := self._buffers.get(params.text_document.uri):
            self._commands.chat.buffer_saved(snapshot.file, snapshot.text.string)
        self._state.wake()

    def _seen(self, kind: str, snapshot: Snapshot | None, about: str = "") -> None:
        if snapshot:
            self._suggestions.observe(kind, snapshot, about)
            self._state.touched(snapshot.file)
            if kind in ("opened", "edited"):
                self._commands.chat.buffer_changed(snapshot.file)

    def _settled(self, kind: str, outcome: Outcome) -> None:
        self._seen(kind, self._buffers.get(outcome.text_document.uri), outcome.kind)

    async def _complete(self, params: types.InlineCompletionParams) -> dict[str, object]:
        def growing(found: Suggestion) -> None:
            document = {"uri": uri, "version": snapshot.version}
            self._client.tell("onyx/partialCompletion", {"textDocument": document, **item(found)})

        def item(found: Suggestion) -> dict[str, object]:
            # Neovim would insert each carriage return as text.
            text = found.text.replace("\r\n", "\n") if self._client.name == "Neovim" else found.text
            return {"insertText": text, "range": snapshot.text.range(found.start, found.end)}

        uri = params.text_document.uri
        if not (opened := self._suggestions.at(uri, params.position)):
            return {"items": []}
        snapshot = opened
        found = await self._suggestions.find(
            "completion",
            snapshot,
            invoked=params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked,
            growing=growing if self._client.wants("partial") else None,
        )
        command = {"title": "", "command": actions.ACCEPTED, "arguments": [uri, "completion"]}
        return {"items": [{**item(found), "command": command}] if found else []}

    async def _next_edit(self, place: Place) -> types.TextEdit | None:
        if not (snapshot := self._suggestions.at(place.text_document.uri, place.position)):
            return None
        if not (found := await self._suggestions.find("nextEdit", snapshot, invoked=place.invoked)):
            return None
        return types.TextEdit(snapshot.text.range(found.start, found.end), found.text)

    async def _execute(self, params: types.ExecuteCommandParams) -> None:
        name, arguments = params.command, params.arguments or ()
        if name not in self.command_names:
            raise failure(OnyxError(f"There is no command {name}."))
        if name == _STOP:
            self._commands.stop()
        elif name == actions.ACCEPTED:
            if len(arguments) == 2:
                self._seen("accepted", self._buffers.get(str(arguments[0])), str(arguments[1]))
        elif name == _CHAT:
            await self._commands.send(ChatLine(" ".join(map(str, arguments)).strip() or "/help"))
        elif name in actions.NAMES:
            await self._actions.run(name, arguments)
        else:
            await self._commands.run(name, arguments)
