"""`onyx memory`. What was saved can be read and deleted whatever the licence."""

import json

import click

from onyx_agent._memory.notes import INDEX, Memory
from onyx_kernel import Onyx


@click.group(invoke_without_command=True)
@click.pass_context
def memory(context: click.Context) -> None:
    """Show the agent's saved notes about this project."""
    if context.invoked_subcommand is None:
        saved, host = Memory(context.obj), context.obj.host
        if notes := saved.notes():
            files = [(INDEX, saved.index()), *((note.name, note.text) for note in notes)]
            host.show("\n".join(f"== {name} ==\n{text}" for name, text in files))
        else:
            host.notify("The agent has saved no notes about this project.")


@memory.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.pass_obj
def list_(onyx: Onyx, as_json: bool) -> None:
    """List the notes."""
    if as_json:
        rows = [{"name": note.name, "summary": note.summary} for note in Memory(onyx).notes()]
        onyx.host.show(json.dumps(rows), "json")
    else:
        onyx.host.show(Memory(onyx).read(INDEX))


@memory.command()
@click.argument("name")
@click.pass_obj
def show(onyx: Onyx, name: str) -> None:
    """Print one note."""
    onyx.host.show(Memory(onyx).read(name))


@memory.command()
@click.argument("name")
@click.pass_obj
def delete(onyx: Onyx, name: str) -> None:
    """Delete one note."""
    onyx.host.notify(f"Deleted {Memory(onyx).delete(name)}.")


COMMANDS = (memory,)
