"""A saved conversation, as the updates that draw it again. Pure."""

from collections.abc import Iterable, Iterator

from acp import schema

from onyx_editor._acp import cards
from onyx_kernel import Message


def replayed(transcript: Iterable[Message]) -> Iterator[object]:
    for message in transcript:
        if message.answers:
            result = {"status": "completed", "content": [cards.note(message.text)]}
            yield cards.card_of(message.answers, None).model_copy(update=result)
        elif message.role == "user":
            yield schema.UserMessageChunk(content=cards.text(message.text))
        elif message.text:
            yield schema.AgentMessageChunk(content=cards.text(message.text))
