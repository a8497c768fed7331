"""Commands about the turns of the current conversation."""

import click

from onyx_chat._conversation.current import Current
from onyx_kernel import Onyx, OnyxError


@click.command()
@click.pass_obj
def retry(onyx: Onyx) -> None:
    """Ask the last question again."""
    onyx.get(Current).conversation.retry()


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.pass_obj
def amend(onyx: Onyx, text: tuple[str, ...]) -> None:
    """Edit the last question, and ask it again."""
    onyx.get(Current).conversation.retry(" ".join(text))


@click.command("continue")
@click.pass_obj
def continue_reply(onyx: Onyx) -> None:
    """Ask for the rest of a reply that was cut off."""
    onyx.get(Current).conversation.continue_reply()


@click.command()
@click.argument("block", type=click.IntRange(1), required=False)
@click.pass_obj
def copy(onyx: Onyx, block: int | None) -> None:
    """Copy the last reply, or its code block number BLOCK."""
    from onyx_chat._apply.blocks import code_blocks
    from onyx_chat._terminal.clipboard import copy_to_clipboard

    text = onyx.get(Current).last_exchange().reply
    if block:
        if block > len(blocks := code_blocks(text)):
            raise OnyxError(f"There is no code block {block}: the reply has {len(blocks)}.")
        text = blocks[block - 1].text
    onyx.host.notify(copy_to_clipboard(onyx, text))


@click.command()
@click.pass_obj
def trimmed(onyx: Onyx) -> None:
    """Show what the loop guard cut from the last reply."""
    if not (text := onyx.get(Current).last_exchange().trimmed):
        raise OnyxError("Nothing was trimmed from the last reply.")
    onyx.host.show(text)


@click.command()
@click.pass_obj
def summarize(onyx: Onyx) -> None:
    """Replace the earlier turns with a summary."""
    onyx.host.show(onyx.get(Current).conversation.summarize(), "markdown")


@click.command()
@click.argument("text", nargs=-1)
@click.pass_obj
def context(onyx: Onyx, text: tuple[str, ...]) -> None:
    """Show what the next prompt would hold, in tokens."""
    request = onyx.get(Current).conversation.preview(" ".join(text))
    model = onyx.model(request.prompt.turn)
    lines = [
        f"{part.tokens:>7,}  {part.source}"
        + (f" ({part.tokens_dropped:,} more were cut)" if part.tokens_dropped else "")
        for part in request.usage
    ]
    total = sum(part.tokens for part in request.usage)
    share = f"{total / model.window:.0%} of the window of {model.window:,} tokens ({model.name})"
    onyx.host.show("\n".join([*lines, f"{total:>7,}  in all: {share}"]))


COMMANDS = (retry, amend, continue_reply, copy, trimmed, summarize, context)
