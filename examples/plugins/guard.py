"""A guard: no model reads an internal host's name, or anything marked confidential."""

import re

from onyx_kernel import Prompt, Refused, hookimpl

INTERNAL_HOST = re.compile(r"(?<![\w-])[\w-]+\.corp\.example\b", re.IGNORECASE)


def cleared(text: str) -> str:
    if "company confidential" in text.lower():
        raise Refused("The prompt holds text that is marked confidential.")
    return INTERNAL_HOST.sub("<internal host>", text)


@hookimpl
def guard_prompt(prompt: Prompt) -> None:
    prompt.rewrite(cleared)  # The question, the history, all context and every tool result.
