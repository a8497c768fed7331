"""Stages the one code block that the user has picked, from any turn."""

from collections.abc import Iterator

from attrs import evolve

from onyx_chat._apply.blocks import code_blocks
from onyx_chat._apply.origin import Origin
from onyx_chat._apply.staging import stage_reply
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.session import Session
from onyx_kernel import OnyxError, fenced


def stage_block(conversation: Conversation, code: str, info: str, path: str | None) -> None:
    with conversation.working() as own:
        session = conversation.opened(own)
        # The user asks for it, so it is staged even in Plan, and only staged even in Auto.
        turn = evolve(own, mode="ask", id=session.last.id if session.last else own.id)
        readings = [*_places(session, code)][-1:] or [(fenced(code, info), 1, Origin())]
        if path and turn.workspace.is_visible(path):
            reply, number, origin = readings[0]
            readings.append((reply, number, evolve(origin, mentioned=(path,))))
        for reply, number, origin in readings:
            staged = stage_reply(conversation.onyx, turn, reply, origin, number)
            if staged.changes or staged.refusals or staged.unchanged:
                break
        if session.last:
            conversation.save(turn, session)
    if staged.unchanged:
        turn.host.notify(f"Nothing to change in {', '.join(staged.unchanged)}.")
    elif not staged.changes:
        advice = "" if staged.refusals else " Open the file that the block is for, and try again."
        raise OnyxError(f"Nothing was staged.{advice}")


def _places(session: Session, code: str) -> Iterator[tuple[str, int, Origin]]:
    """In its reply, the words before a block may name its file."""
    for exchange in session.exchanges:
        said = (s.message.text for s in exchange.steps if s.message.role == "assistant")
        for reply in (*said, exchange.reply):
            for number, block in enumerate(code_blocks(reply) if "``" in reply else (), 1):
                if block.text.split() == code.split():
                    yield reply, number, exchange.origin
