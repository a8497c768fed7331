"""`onyx complete`."""

import json

import click

from onyx_fim._position import offset_of, parse_position
from onyx_fim._settings import ENABLED
from onyx_kernel import Buffer, Onyx, Refused


@click.command()
@click.argument("position", metavar="FILE:LINE:COL")
@click.option("--json", "as_json", is_flag=True, help='Print {"text": ...}.')
@click.pass_obj
def complete(onyx: Onyx, position: str, as_json: bool) -> None:
    """Print the code to insert at a position. Lines and columns count from 1."""
    from onyx_fim._completer import Completer

    name, line, column = parse_position(position)
    path = onyx.workspace.locate(onyx.folder / name)
    if not onyx.settings[ENABLED]:
        origin = onyx.settings.origin(ENABLED)
        raise Refused(f"Completion is off: {ENABLED.key} is false in {origin}.")
    text = onyx.workspace.read(path)
    buffer, turn = Buffer(path, text, offset_of(text, line, column, name)), onyx.new_turn()
    completer = onyx.get(Completer)
    completer.prompter.gather(buffer, turn, search=True)
    stages = [suggestion.text for suggestion in completer.suggest(buffer, turn, invoked=True)]
    turn.cancellation.check()
    if as_json:
        onyx.host.show(json.dumps({"text": stages[-1] if stages else ""}), "json")
    elif stages:
        onyx.host.show(stages[-1])
    else:
        onyx.host.notify("The model has nothing to add there.")
