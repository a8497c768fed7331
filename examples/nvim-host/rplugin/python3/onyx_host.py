"""Onyx inside Neovim's own Python host: `:OnyxAsk QUESTION` asks about the current buffer.

Install pynvim beside Onyx, name that Python in `g:python3_host_prog`, add `examples/nvim-host` to
'runtimepath', and run `:UpdateRemotePlugins`. `g:onyx_settings` may hold settings.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import pynvim
from attrs import evolve

from onyx_chat import Conversation
from onyx_kernel import Host, Onyx, OnyxError, Turn, printable


class Split(Host):
    """A scratch window. It cannot ask, so whatever needs permission is refused."""

    def __init__(self, nvim: pynvim.Nvim) -> None:
        self._nvim = nvim
        self._buffer = nvim.api.create_buf(False, True)
        nvim.api.open_win(self._buffer, False, {"split": "below"})

    def stream(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            self._append(piece)
        self._append("\n")

    def notify(self, message: str) -> None:
        self._append(f"> {message}\n")

    def _append(self, text: str) -> None:
        """Only the host's main thread may speak to Neovim."""
        lines = printable(text).split("\n")
        self._nvim.async_call(self._buffer.api.set_text, -1, -1, -1, -1, lines)


@pynvim.plugin
class OnyxPlugin:
    def __init__(self, nvim: pynvim.Nvim) -> None:
        self._nvim = nvim
        self._worker = ThreadPoolExecutor(1)  # Other remote plugins share the main thread.
        self._onyx: Onyx | None = None
        self._turns: list[Turn] = []

    @pynvim.command("OnyxAsk", nargs="1")
    def ask(self, arguments: list[str]) -> None:
        if not self._onyx:
            settings = self._nvim.vars.get("onyx_settings") or {}
            self._onyx = Onyx(self._nvim.funcs.getcwd(), settings=settings)
        buffer = self._nvim.current.buffer
        path, text = buffer.name, "\n".join([*buffer[:], ""])
        self._turns.append(turn := evolve(self._onyx.new_turn(), host=Split(self._nvim)))
        self._worker.submit(self._answer, self._onyx, turn, arguments[0], path, text)

    @pynvim.shutdown_hook
    def close(self) -> None:
        for turn in self._turns:
            turn.cancellation.cancel()
        if self._onyx:
            self._onyx.close()

    def _answer(self, onyx: Onyx, turn: Turn, question: str, path: str, text: str) -> None:
        try:
            if path:
                # The model reads the unsaved text. `locate` refuses a file that is hidden from it.
                name = turn.workspace.locate(path)
                turn = evolve(turn, workspace=turn.workspace.overlaid({name: text}))
                question = f'@"{turn.workspace.root / name}" {question}'
            Conversation(onyx).ask(question, turn=turn)
        except OnyxError as error:
            turn.host.notify(str(error))
        finally:
            self._nvim.async_call(self._nvim.command, "doautocmd <nomodeline> User OnyxAnswered")
