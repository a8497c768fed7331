"""A server's model, as the kernel's `Backend` and `RawBackend`."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager

import httpx2
from attrs import evolve

from onyx_external import _ollama, _openai, _raw, _wire
from onyx_external._client import Client
from onyx_external._failures import Cause, Fault
from onyx_external._json import Json, at
from onyx_external._profile import Kind, Profile
from onyx_external._tokens import Estimator
from onyx_external._wire import Piece
from onyx_kernel import Finish, Model, OnyxError, RawPrompt, Reasoning, Request, ToolCall, Turn


class ExternalBackend:
    """Serves one request. `remember` keeps a profile for the next, or with `None` discards it."""

    def __init__(
        self,
        client: Client,
        profile: Profile,
        estimator: Estimator,
        remember: Callable[[Profile | None], object],
    ) -> None:
        self.profile = profile
        self._client = client
        self._estimator = estimator
        self._remember = remember
        self._protocol = _ollama if profile.kind is Kind.OLLAMA else _openai
        self._counted: dict[str, int] = {}
        # Counting shows the server text that is then cut, or only previewed: not for one elsewhere.
        self._exact = profile.kind is Kind.LLAMA_SERVER and not profile.model.remote

    @property
    def model(self) -> Model:
        return self.profile.model

    def count_tokens(self, text: str) -> int:
        if self._exact and text not in self._counted:
            # Counted as plain text, a control token's spelling never comes out too low.
            asked = {"model": self.model.name, "content": text, "parse_special": False}
            if isinstance(tokens := at(self._client.probe("/tokenize", asked), "tokens"), list):
                self._counted[text] = len(tokens)
            else:
                self._exact = False
        return self._counted.get(text) or self._estimator.count(text)

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        turn, choices = request.prompt.turn, request.prompt.sampling.choices
        if self.profile.thinks or self.profile.kind is Kind.LLAMA_SERVER:
            yield Reasoning("")  # These servers read the template, and tell reasoning apart.
        with ExitStack() as waiting, self._reporting(turn), closing(self._chat(request)) as pieces:
            waiting.enter_context(turn.host.progress(f"Waiting for {self.model.name}"))
            for piece in _wire.chosen(pieces, choices) if choices else pieces:
                waiting.close()
                if isinstance(piece, Finish) and piece.tokens_in and self._learns_from(request):
                    self._estimator.learn(_wire.spoken(request), piece.tokens_in)
                yield piece

    def complete(self, prompt: RawPrompt) -> Generator[str | Finish, None, None]:
        may_charge = self.profile.kind is Kind.GENERIC or self.profile.forwards_to
        if may_charge and not prompt.max_tokens:
            yield Finish("length")
            return
        path, body = self._protocol.raw_request(prompt, self.profile)
        with self._reporting(prompt.turn), closing(self._exchange(path, body)) as pieces:
            yield from _raw.restored(prompt, pieces)

    def _chat(self, request: Request) -> Generator[Piece, None, None]:
        """Servers tell little of what they take, so a request that one rejects is made plainer."""
        limit, tried = self._limit(request), list[tuple[str, Json]]()
        while True:
            tried.append(self._protocol.request(request, self.profile, limit))
            has_begun = False
            try:
                with closing(self._exchange(*tried[-1])) as pieces:
                    for piece in pieces:
                        has_begun = True
                        yield piece
                return
            except Fault as fault:
                if fault.cause is Cause.BROKEN_CALL and request.prompt.tools:
                    error = "The call could not be read. Write it again, with valid arguments."
                    yield from (ToolCall("unnamed", error=error), Finish("tool_calls"))
                    return
                if fault.cause is Cause.OVERFLOW and self._protocol is _openai:
                    limit = None
                profile = self._plainer(fault.cause)
                if has_begun or self._protocol.request(request, profile, limit) in tried:
                    if fault.cause is Cause.OVERFLOW:
                        self._estimator.overflowed(self.model.window)
                    raise
            if self.model.takes_images and not profile.model.takes_images:
                notice = f"{self.model.name} takes no images, so it is sent only the text."
                request.prompt.turn.host.notify(notice)
            self.profile = profile
            if request.prompt.sampling.schema is None:  # The schema alone may have been at fault.
                self._remember(profile)

    def _plainer(self, cause: Cause | None) -> Profile:
        profile = self.profile
        if cause is Cause.TOOLS:
            return evolve(profile, takes_tools=False)
        if cause is Cause.IMAGES:
            return evolve(profile, model=evolve(profile.model, takes_images=False))
        return evolve(profile, strict=True) if cause is Cause.REQUEST else profile

    def _limit(self, request: Request) -> int | None:
        """vLLM refuses a limit that would pass the window, and Ollama would write on past it."""
        wanted = request.prompt.sampling.max_tokens
        room = max(self.model.window - sum(part.tokens for part in request.usage), 1)
        if self.profile.kind is Kind.OLLAMA:
            return min(wanted or room, room)
        return wanted if wanted and (wanted < room or not self.profile.window_known) else None

    def _learns_from(self, request: Request) -> bool:
        return not (self._exact or request.prompt.sampling.choices) and not any(
            message.images for message in request.messages
        )

    def _exchange(self, path: str, body: Json) -> Generator[Piece, None, None]:
        self._client.check_forwarding(self.profile.forwards_to)
        with self._client.streaming(path, body) as reply:
            if self.profile.kind is Kind.OLLAMA:
                yield from _ollama.pieces(reply.iter_bytes())
            elif reply.headers.get("content-type", "").startswith("application/json"):
                yield from _openai.pieces([reply.read().decode(errors="replace")])
            else:
                yield from _openai.pieces(event.data for event in httpx2.EventSource(reply))

    @contextmanager
    def _reporting(self, turn: Turn) -> Iterator[None]:
        try:
            with self._client.reporting():
                yield
        except OnyxError:
            # The server may have been restarted with another model or window.
            if not turn.cancellation.cancelled:
                self._remember(None)
            raise
