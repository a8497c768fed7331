"""A plugin whose model answers at once, and keeps no record that could grow."""

from collections.abc import Generator

from onyx_kernel import Finish, RawPrompt
from onyx_kernel.testing import ScriptedBackend

COMPLETION = "_of(" + "items, " * 8 + "last)"


class _Instant(ScriptedBackend):
    def complete(self, prompt: RawPrompt) -> Generator[str | Finish, None, None]:
        if prompt.max_tokens:
            yield f"{COMPLETION}\n"
        yield Finish()


register_backends = _Instant().register_backends
