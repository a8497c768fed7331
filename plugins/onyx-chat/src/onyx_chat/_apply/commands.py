"""`onyx apply`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from onyx_chat._apply.origin import Origin
from onyx_chat._commands.stdin import read_stdin
from onyx_kernel import Onyx, OnyxError, Refused

if TYPE_CHECKING:
    from collections.abc import Mapping

    from onyx_chat._apply.staging import Staged


@click.command()
@click.argument("block", type=click.IntRange(1), required=False)
@click.option("--file", "files", multiple=True, help="A file that the reply is about.")
@click.option("--force", is_flag=True, help="Stage even what looks destructive.")
@click.pass_obj
def apply(onyx: Onyx, block: int | None, files: tuple[str, ...], force: bool) -> None:
    """Stage the code blocks of a model's reply, read from stdin, or only the one numbered BLOCK."""
    origin = Origin(mentioned=tuple(onyx.workspace.locate(onyx.folder / file) for file in files))
    apply_text(onyx, read_stdin(), origin, only=block, force=force)


def apply_text(
    onyx: Onyx,
    text: str,
    origin: Origin | None = None,
    bases: Mapping[str, str] | None = None,
    only: int | None = None,
    *,
    force: bool = False,
) -> Staged:
    """`stage_reply` at the user's own request, where anything left unstaged is a failure."""
    from onyx_chat._apply.staging import stage_reply

    turn = onyx.new_turn()
    staged = stage_reply(onyx, turn, text, origin or Origin(), bases or {}, only, force=force)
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
    return staged


COMMANDS = (apply,)
