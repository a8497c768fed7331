"""`onyx apply`."""

from __future__ import annotations

import sys
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click
from attrs import evolve

from onyx_chat import events
from onyx_chat._commands.stdin import read_stdin
from onyx_chat._conversation.chat import Chat
from onyx_chat._conversation.session import Exchange
from onyx_kernel import Onyx, OnyxError, Refused, Turn

if TYPE_CHECKING:
    from collections.abc import Iterator

    from onyx_chat._apply.staging import Staged
    from onyx_chat._conversation.conversation import Conversation


@click.command()
@click.argument("block", type=click.IntRange(1), required=False)
@click.option("--file", "files", multiple=True, help="The file that the reply is about.")
@click.option("--force", is_flag=True, help="Apply it even if it looks destructive.")
@click.pass_obj
def apply(onyx: Onyx, block: int | None, files: tuple[str, ...], force: bool) -> None:
    """Turn a reply's code blocks into pending changes, or only block number BLOCK.

    The reply is read from a pipe. In a chat, or with no pipe, it is the session's last.
    """
    from onyx_chat._apply.staging import review_hint, stage_reply

    with _reply(onyx) as (turn, exchange):
        origin = exchange.origin
        if files:
            located = (onyx.workspace.locate(onyx.folder / file) for file in files)
            origin = evolve(origin, mentioned=tuple(located))
        # The user asks for it, so it is staged even in Plan, and only staged even in Auto.
        asked = evolve(turn, mode="ask")
        staged = stage_reply(onyx, asked, exchange.reply, origin, block, force=force)
        exchange.note = staged.note
    if staged.changes:
        events.emit(onyx.host, events.Notice(review_hint(onyx, turn), is_hint=True))
    _check(onyx, staged)


@contextmanager
def _reply(onyx: Onyx) -> Iterator[tuple[Turn, Exchange]]:
    """The session's last reply comes with the files as the model saw them, even by a pipe."""
    piped = None if onyx.find(Chat) or sys.stdin.isatty() else read_stdin()
    conversation = Chat.of(onyx).conversation
    if piped is not None and not _is_last_reply(conversation, piped):
        yield onyx.new_turn(), Exchange(question="", reply=piped)
        return
    with conversation.reopened() as (turn, exchange):
        place = turn.workspace if piped is None else onyx.workspace
        yield evolve(turn, workspace=place), exchange


def _is_last_reply(conversation: Conversation, text: str) -> bool:
    with suppress(OnyxError):  # There is none, or it cannot be read.
        return conversation.last().reply.strip() == text.strip()
    return False


def _check(onyx: Onyx, staged: Staged) -> None:
    """The user asked for this, so anything left unstaged is a failure."""
    for path in staged.unchanged:
        onyx.host.notify(f"Nothing to change in {path}.")
    if staged.refusals and staged.changes:
        raise OnyxError("Only part of the reply was staged.")
    if staged.refusals:
        by_policy = any(refusal.by_policy for refusal in staged.refusals)
        raise (Refused if by_policy else OnyxError)("Nothing was staged.")
    if not (staged.changes or staged.unchanged):
        raise OnyxError(
            "Nothing was staged: no code block is an edit of a known file."
            " Open the block with ```language:path, or name its file with --file."
        )


COMMANDS = (apply,)
