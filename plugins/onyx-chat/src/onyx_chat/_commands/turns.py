"""Commands about the turns of the current conversation."""

import click

from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.sessions import Sessions
from onyx_chat._settings import REASONING
from onyx_kernel import Onyx, OnyxError


@click.command()
@click.pass_obj
def retry(onyx: Onyx) -> None:
    """Ask the last question again."""
    Conversation.latest(onyx).retry()


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.pass_obj
def amend(onyx: Onyx, text: tuple[str, ...]) -> None:
    """Edit the last question, and ask it again."""
    Conversation.latest(onyx).retry(" ".join(text))


@click.command("continue")
@click.pass_obj
def continue_reply(onyx: Onyx) -> None:
    """Continue a reply or task that was cut off or stopped."""
    Conversation.latest(onyx).continue_reply()


@click.command()
@click.argument("block", type=click.IntRange(1), required=False)
@click.pass_obj
def copy(onyx: Onyx, block: int | None) -> None:
    """Copy the last reply, or its code block number BLOCK."""
    from onyx_chat._apply.blocks import code_blocks
    from onyx_chat._terminal.clipboard import copy_to_clipboard

    text = Conversation.latest(onyx).last().reply
    if block:
        if block > len(blocks := code_blocks(text)):
            raise OnyxError(f"There is no code block {block}: the reply has {len(blocks)}.")
        text = blocks[block - 1].text
    onyx.host.notify(copy_to_clipboard(onyx, text))


@click.command()
@click.pass_obj
def trimmed(onyx: Onyx) -> None:
    """Show the repeated text that was cut from the last reply."""
    if not (text := Conversation.latest(onyx).last().trimmed):
        raise OnyxError("Nothing was trimmed from the last reply.")
    onyx.host.show(text)


@click.command()
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False), required=False)
@click.pass_obj
def think(onyx: Onyx, state: str | None) -> None:
    """Turn the model's reasoning on or off for this session."""
    with Sessions(onyx).editing(Conversation.latest(onyx).id) as session:
        is_on = onyx.settings[REASONING] == "on" if session.reasoning is None else session.reasoning
        session.reasoning = state == "on" if state else not is_on
    onyx.host.notify(f"Reasoning is {'on' if session.reasoning else 'off'} for this session.")


@click.command()
@click.pass_obj
def thoughts(onyx: Onyx) -> None:
    """Show the model's reasoning for the last turn."""
    steps = Conversation.latest(onyx).last().steps
    if not (text := "\n\n".join(filter(None, (step.message.reasoning for step in steps)))):
        raise OnyxError("The model did not reason in the last turn.")
    onyx.host.show(text)


@click.command()
@click.pass_obj
def summarize(onyx: Onyx) -> None:
    """Replace the earlier turns with a summary."""
    onyx.host.show(Conversation.latest(onyx).summarize(), "markdown")


@click.command()
@click.argument("text", nargs=-1)
@click.pass_obj
def context(onyx: Onyx, text: tuple[str, ...]) -> None:
    """Show what fills the context window, in tokens."""
    from onyx_chat._project.inventory import found

    request = Conversation.latest(onyx).preview(" ".join(text))
    model = onyx.model(request.prompt.turn)
    lines = [
        f"{part.tokens:>7,}  {part.source}"
        + (f" ({part.tokens_dropped:,} more were cut)" if part.tokens_dropped else "")
        for part in request.usage
    ]
    total = sum(part.tokens for part in request.usage)
    share = f"{total / model.window:.0%} of the window of {model.window:,} tokens ({model.name})"
    onyx.host.show("\n".join([*lines, f"{total:>7,}  in all: {share}"]))
    if files := found(onyx, request.prompt.turn):
        onyx.host.show("\n".join(["", *files]))


COMMANDS = (retry, amend, continue_reply, copy, trimmed, think, thoughts, summarize, context)
