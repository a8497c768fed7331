"""A saved conversation, as the updates that draw it again. Pure."""

import re
from collections.abc import Iterable, Iterator

from acp import schema

from onyx_editor._acp import cards
from onyx_kernel import Message

# A question is saved as it was sent, after the files and passages that came with it.
_CONTEXT = re.compile(r"\A(?:[^\n]+:\n(`{3,})\n.*?\n\1\n\n)*", re.DOTALL)


def replayed(history: Iterable[Message]) -> Iterator[object]:
    for message in history:
        if message.answers:
            result = {"status": "completed", "content": [cards.note(message.text)]}
            yield cards.card_of(message.answers, None).model_copy(update=result)
        elif message.role == "user":
            yield schema.UserMessageChunk(content=cards.text(_CONTEXT.sub("", message.text)))
        elif message.text:
            yield schema.AgentMessageChunk(content=cards.text(message.text))
