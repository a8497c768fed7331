"""A plugin whose model answers at once, and keeps no record that could grow."""

from collections.abc import Generator

from onyx_kernel import Finish, RawPrompt
from onyx_kernel.testing import ScriptedBackend

COMPLETION = "_of(" + "items, " * 8 + "last)"


class _Instant(ScriptedBackend):
    def complete(self, prompt: RawPrompt) -> Generator[str | Finish, None, None]:
        if prompt.max_tokens and not str(prompt.parts[-1]).endswith(f"{COMPLETION[1:]}\n"):
            yield f"{COMPLETION}\n"
        yield Finish()


register_backends = _Instant().register_backends
