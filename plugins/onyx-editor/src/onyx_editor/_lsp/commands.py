"""Chat and the command tree, as editor commands. They run one at a time, in order."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from onyx_editor._command_tree import CommandTree
from onyx_editor._editor_onyx import EditorOnyx, Job
from onyx_editor._lsp.buffers import Buffers
from onyx_editor._lsp.host import ChatHost, EditorHost, Screen
from onyx_editor._lsp.lane import Lane
from onyx_editor._lsp.wire import ChatLine, failure
from onyx_kernel import Cancelled, Host, OnyxError, Refused, printable

Work = Callable[[Job], object]


class _Listener(Host):
    text = ""

    def show(self, text: str, syntax: str | None = None) -> None:
        self.text += text


class Commands:
    def __init__(self, onyx: EditorOnyx, screen: Screen, buffers: Buffers) -> None:
        self._onyx, self._screen, self._buffers = onyx, screen, buffers
        self.tree = CommandTree(onyx)
        self.named = {".".join(("onyx", *words)): words for words in self.tree.offered}
        self._lane = Lane()
        self._stops: list[Callable[[], None]] = []
        self._has_chat_view = bool(screen.client.can("experimental", "onyx", "chat"))

    async def run(self, name: str, arguments: Sequence[Any]) -> None:
        if not all(isinstance(argument, str | int) for argument in arguments):
            raise failure(OnyxError(f"{name} takes the words that follow it in a shell."))
        await self.do(lambda job: self.tree.run([*self.named[name], *map(str, arguments)]))

    async def chat(self, line: ChatLine) -> None:
        await self.do(lambda job: self.tree.send(line.text))

    async def history(self, _: object) -> list[dict[str, str]]:
        return await self._lane.run(self._history)

    async def do(self, work: Work) -> None:
        def stop() -> None:
            host.cancellation.cancel()
            job.stop()

        host = (ChatHost if self._has_chat_view else EditorHost)(self._screen, stop)
        job = Job(host, self._buffers)
        self._stops.append(stop)
        try:
            await self._lane.run(lambda: self._do(work, job, host))
            host.cancellation.check()  # A reply that is stopped ends without an error.
        except asyncio.CancelledError:
            stop()
            raise
        except Cancelled:
            host.notify("Stopped.")
        except (Exception, SystemExit) as error:
            raise failure(error) from None
        finally:
            self._stops.remove(stop)

    def stop(self) -> None:
        for stop in list(self._stops):
            stop()

    def output_of(self, *words: str) -> str:
        """What a command that only reads would show. Nothing, if it is absent or fails."""
        listener = _Listener()
        with suppress(OnyxError), self._onyx.doing(Job(listener, self._buffers)):
            self.tree.run(words)
        return listener.text

    def _do(self, work: Work, job: Job, host: EditorHost) -> None:
        host.cancellation.check()
        self._buffers.cancellation = host.cancellation
        with self._onyx.doing(job):
            self._open_chat()
            before = self._pending()
            work(job)
            if (after := self._pending()) != before and isinstance(host, ChatHost):
                host.output("changes", after, "diff")

    def _open_chat(self) -> None:
        with suppress(Refused):  # With AI off, `ai on` must still run.
            self.tree.open_chat()

    def _pending(self) -> str:
        return self.output_of("changes", "diff") if self._has_chat_view else ""

    def _history(self) -> list[dict[str, str]]:
        file = self._screen.new_file(".json")
        with self._onyx.doing(Job(EditorHost(self._screen), self._buffers)):
            self._open_chat()
        self.output_of("export", str(file))
        turns = json.loads(file.read_bytes())["exchanges"] if file.exists() else []
        file.unlink(missing_ok=True)
        said = [
            item for t in turns for item in [("question", t["question"]), ("reply", t["reply"])]
        ]
        pending = [("changes", diff)] if (diff := self._pending()) else []
        return [{"kind": kind, "text": printable(text)} for kind, text in [*said, *pending]]
