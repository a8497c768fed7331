"""A server's model, as the kernel's `Backend` and `RawBackend`."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing

import httpx2

from onyx_external import _ollama, _openai, _raw
from onyx_external._json import Json, at
from onyx_external._profile import Kind, Profile
from onyx_external._server import Server
from onyx_external._tokens import estimate_tokens
from onyx_external._wire import Piece, Thinking
from onyx_kernel import Finish, Model, OnyxError, RawPrompt, Request, ToolCall, Turn


class ExternalBackend:
    """Serves one request. `forget` discards the profile, so that the next learns it afresh."""

    def __init__(self, server: Server, profile: Profile, forget: Callable[[], object]) -> None:
        self.profile = profile
        self._server = server
        self._forget = forget
        self._protocol = _ollama if profile.kind is Kind.OLLAMA else _openai
        self._counted: dict[str, int] = {}
        # Counting shows the server text that is then cut, or only previewed: not for one elsewhere.
        self._exact = profile.kind is Kind.LLAMA_SERVER and not profile.model.remote
        self._hides_tools = profile.kind is Kind.LLAMA_SERVER and not self.model.has_tool_template

    @property
    def model(self) -> Model:
        return self.profile.model

    def count_tokens(self, text: str) -> int:
        if self._exact and text not in self._counted:
            # Counted as plain text, a control token's spelling never comes out too low.
            asked = {"model": self.model.name, "content": text, "parse_special": False}
            if isinstance(tokens := at(self._server.probe("/tokenize", asked), "tokens"), list):
                self._counted[text] = len(tokens)
            else:
                self._exact = False
        return self._counted.get(text) or estimate_tokens(text)

    def stream(self, request: Request) -> Generator[str | ToolCall | Finish, None, None]:
        host, name = request.prompt.turn.host, self.model.name
        if request.prompt.tools and not request.prompt.steps and self._hides_tools:
            host.notify(
                f"llama-server does not show tools to {name}, whose template has none."
                " The local engine does."
            )
        exchange = self._pieces(
            self._protocol.PATH, self._protocol.body(request, self.profile), request.prompt.turn
        )
        with ExitStack() as waiting, closing(exchange) as pieces:
            waiting.enter_context(host.progress(f"Waiting for {name}"))
            silent, thinking = True, False
            for piece in pieces:
                if not isinstance(piece, Thinking):
                    waiting.close()
                    silent = False
                    yield piece
                elif silent and not thinking:  # Later, a progress line would erase reply text.
                    waiting.close()
                    waiting.enter_context(host.progress(f"{name} is thinking"))
                    thinking = True

    def complete(self, prompt: RawPrompt) -> Generator[str | Finish, None, None]:
        may_charge = self.profile.kind is Kind.GENERIC or self.profile.forwards_to
        if may_charge and not prompt.max_tokens:
            yield Finish("length")
            return
        body = self._protocol.raw_body(prompt, self.profile)
        with closing(self._pieces(self._protocol.RAW_PATH, body, prompt.turn)) as pieces:
            yield from _raw.restored(prompt, pieces)

    def _pieces(self, path: str, body: Json, turn: Turn) -> Generator[Piece, None, None]:
        self._server.check_forwarding(self.profile.forwards_to)
        try:
            with self._server.reporting(), self._server.streaming(path, body) as reply:
                if self.profile.kind is Kind.OLLAMA:
                    yield from _ollama.pieces(reply.iter_bytes())
                else:
                    yield from _openai.pieces(event.data for event in httpx2.EventSource(reply))
        except OnyxError:
            # The server may have been restarted with another model or window.
            if not turn.cancellation.cancelled:
                self._forget()
            raise
