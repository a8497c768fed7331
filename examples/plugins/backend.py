"""A backend that says the question back. Choose it with `-s onyxcode.ai.backend=echo`."""

from collections.abc import Generator

from onyx_kernel import BackendOffer, Finish, Model, Request, hookimpl


class Echo:
    model = Model("echo", window=8192)

    def count_tokens(self, text: str) -> int:
        return len(text) // 3 + 1  # Where you cannot count, guess high.

    def stream(self, request: Request) -> Generator[str | Finish, None, None]:
        # A real one sends request.messages, through onyx.http() or onyx.spawn().
        yield from request.prompt.question.splitlines(keepends=True)
        yield Finish("stop")


@hookimpl
def register_backends() -> list[BackendOffer]:
    return [BackendOffer("echo", lambda turn: Echo(), fallback=True)]
