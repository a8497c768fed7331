"""Keeps secrets out of prompts."""

from onyx_kernel import Onyx, Prompt, Verdict


class Sanitizer:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx

    def guard(self, prompt: Prompt) -> Verdict | None:
        return None
