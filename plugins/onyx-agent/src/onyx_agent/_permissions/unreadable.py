"""Keeps what a `Read` rule denies out of listings, searches and automatic context."""

import os
import re
from collections.abc import Callable

from attrs import evolve

from onyx_agent._permissions.files import read_rules
from onyx_agent._permissions.policy import denies_reading
from onyx_agent._permissions.rulebook import Rulebook
from onyx_agent._permissions.rules import Kind
from onyx_kernel import Onyx, Prompt, Turn

_ATTACHED_BY_THE_USER = 100
_PATCH = re.compile(r'^diff --git "?a/(.*?)"? "?b/(.*?)"?\n(?:(?!diff --git ).*\n?)*', re.MULTILINE)


def readable(onyx: Onyx, turn: Turn) -> Callable[[str], bool]:
    """Whether no rule denies reading a path. For listings and search results."""
    book = Rulebook(deny=[rule for rule in read_rules(onyx).deny if rule.kind is Kind.READ])
    return lambda path: not (book.deny and denies_reading(book, turn.workspace.root, path))


def drop_unreadable(onyx: Onyx, prompt: Prompt) -> None:
    """A file that the user attached stays: rules bind the model, and not them."""
    is_readable = readable(onyx, prompt.turn)

    def if_readable(patch: re.Match[str]) -> str:
        return patch[0] if all(map(is_readable, patch.groups())) else ""

    kept = []
    for context in prompt.context:
        path = re.sub(r", lines? [\d-]+.*", "", context.source)
        if context.priority >= _ATTACHED_BY_THE_USER:
            kept.append(context)
        elif not os.path.isfile(prompt.turn.workspace.root / path):
            kept.append(evolve(context, text=_PATCH.sub(if_readable, context.text)))
        elif is_readable(path):
            kept.append(context)
    prompt.context = [context for context in kept if context.text]
