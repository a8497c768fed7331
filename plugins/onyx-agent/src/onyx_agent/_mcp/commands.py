"""`onyx mcp`."""

import json
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from attrs import asdict

from onyx_agent._mcp import sources
from onyx_agent._mcp.definition import parse_entry, server_name
from onyx_agent._mcp.presets import PRESETS
from onyx_agent._mcp.servers import Servers
from onyx_kernel import Onyx, OnyxError, Refused

_name = click.argument("name")
_project = click.option("--project", is_flag=True, help="Write the project's .onyx/mcp.json.")


@click.group(invoke_without_command=True)
@click.pass_context
def mcp(context: click.Context) -> None:
    """Add and manage MCP servers."""
    if context.invoked_subcommand is None:
        context.invoke(list_servers)


@mcp.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def list_servers(onyx: Onyx, as_json: bool) -> None:
    """List the servers and their states, without starting them."""
    statuses = onyx.get(Servers).statuses()
    if as_json:
        onyx.host.show(json.dumps([asdict(status) for status in statuses]), "json")
        return
    if not statuses:
        onyx.host.show(f"There are no MCP servers. `onyx mcp add` knows {', '.join(PRESETS)}.")
    width = max((len(status.name) for status in statuses), default=0)
    for status in statuses:
        tools = f"  ({_count(len(status.tools))})" if status.tools else ""
        detail = f"\n  {status.detail}" if status.detail else ""
        onyx.host.show(f"{status.name:{width}}  {status.state:8}  {status.target}{tools}{detail}")


@mcp.command()
@click.argument("name", required=False)
@click.argument("command", nargs=-1)
@click.option("--transport", type=click.Choice(["stdio", "http", "sse"], case_sensitive=False))
@click.option(
    "-e", "--env", multiple=True, metavar="NAME=VALUE", help="Set an environment variable."
)
@click.option("-H", "--header", multiple=True, metavar="'NAME: VALUE'", help="Send a header.")
@_project
@click.pass_obj
def add(
    onyx: Onyx,
    name: str | None,
    command: tuple[str, ...],
    transport: str | None,
    env: tuple[str, ...],
    header: tuple[str, ...],
    project: bool,
) -> None:
    """Add a server.

    \b
    onyx mcp add filesystem|git|sqlite|fetch
    onyx mcp add NAME -- COMMAND [ARGUMENT]...
    onyx mcp add NAME URL
    """
    from onyx_agent._mcp.server import Server

    name = name or _choose_preset(onyx)
    if not command and name.lower() in PRESETS:
        name = name.lower()
        command = tuple(shlex.split(PRESETS[name].command))
    if not command:
        raise click.UsageError(f"Give a command or a URL, or one of: {', '.join(PRESETS)}.")
    if len(command) > 1 and "://" in command[0]:
        raise click.UsageError("A URL takes no arguments.")
    entry: dict[str, Any] = {"url" if "://" in command[0] else "command": command[0]}
    entry |= {"args": list(command[1:]), "type": transport}
    try:
        pairs = {"env": _pairs(env, "="), "headers": _pairs(header, ":")}
        definition = parse_entry(name, entry | pairs)
    except ValueError as error:
        raise click.UsageError(f"Could not add {name}: {error}.") from None
    server = Server(onyx, definition, onyx.workspace.root, None)
    if isinstance(obstacle := server.obstacle(), Refused):
        raise server.named(obstacle, "was not added")
    if not sources.save(onyx, [definition], project=project):
        raise OnyxError(f"To replace it, first run `onyx mcp remove {definition.name}`.")
    onyx.host.notify(f"It starts when needed. `onyx mcp restart {definition.name}` tries it now.")


@mcp.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@_project
@click.pass_obj
def import_servers(onyx: Onyx, file: Path, project: bool) -> None:
    """Import the servers in another program's file. Existing names are skipped."""
    onyx.get(Servers).import_file(onyx.folder / file.expanduser(), project=project)


@mcp.command()
@_name
@click.pass_obj
def remove(onyx: Onyx, name: str) -> None:
    """Remove a server, and forget its login."""
    server = onyx.get(Servers).named(name)[0]
    source = next(s.source for s in onyx.get(Servers).statuses() if s.name == server.name)
    if Path(source) not in (sources.own_file(onyx), sources.own_file(onyx, project=True)):
        raise OnyxError(
            f"{server.name} comes from {source}, which Onyx does not edit."
            f" Remove it there, or run `onyx mcp stop {server.name}`."
        )
    with sources.editing(onyx, Path(source)) as entries:
        for written in [key for key in entries if server_name(key) == server.name]:
            del entries[written]
    server.records.forget()
    with suppress(OnyxError):  # Its URL cannot be worked out.
        server.log_out()
    onyx.host.show(f"Removed {server.name} from {source}.")


@mcp.command()
@_name
@click.pass_obj
def restart(onyx: Onyx, name: str) -> None:
    """Restart a server, and reload its tools."""
    _restart(onyx, name, log_in=False)


@mcp.command()
@_name
@click.pass_obj
def stop(onyx: Onyx, name: str) -> None:
    """Stop a server, and leave it out of this project until you restart it."""
    for server in onyx.get(Servers).named(name):
        server.records.update(stopped=True)
        server.close()
    onyx.host.show(f"Stopped {name}. `onyx mcp restart {name}` brings it back.")


@mcp.command()
@_name
@click.option("-n", "count", type=click.IntRange(1), default=100, help="How many lines.")
@click.pass_obj
def logs(onyx: Onyx, name: str, count: int) -> None:
    """Print a server's recent log."""
    lines = onyx.get(Servers).named(name)[0].log.tail(count)
    onyx.host.show("\n".join(lines) or f"{name} has not run in this project.")


@mcp.command()
@_name
@click.pass_obj
def login(onyx: Onyx, name: str) -> None:
    """Connect to a server, and log in with your browser if it asks."""
    _restart(onyx, name, log_in=True)


@mcp.command()
@_name
@click.pass_obj
def logout(onyx: Onyx, name: str) -> None:
    """Forget a server's tokens."""
    for server in onyx.get(Servers).named(name):
        server.log_out()
    onyx.host.show(f"Onyx holds no tokens for {name}.")


@mcp.command(hidden=True)
@click.argument("session")
@click.argument("servers")
@click.pass_obj
def attach(onyx: Onyx, session: str, servers: str) -> None:
    """Give SESSION these SERVERS, a JSON list of entries that each have a name."""
    try:
        entries = {str(entry["name"]): entry for entry in json.loads(servers)}
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise click.UsageError(f"SERVERS must be a JSON list of named entries ({error}).") from None
    onyx.get(Servers).attach_entries(session, entries)


def _restart(onyx: Onyx, name: str, *, log_in: bool) -> None:
    first, *others = onyx.get(Servers).named(name)
    if first.definition.disabled:
        raise OnyxError(f'{first.name} is disabled. Remove "disabled" from its definition.')
    if obstacle := first.obstacle():
        raise first.named(obstacle, "cannot start")
    for server in (first, *others):
        restarts = server.records.read().restarts + 1
        server.records.update(stopped=False, restarts=restarts, failed_at=0)
        server.close()
    with onyx.host.progress(f"Starting {first.name}"):
        first.start(onyx.new_turn(mode="ask"), log_in=log_in)
    tools = [tool.name for tool in first.records.read().tools or ()]
    onyx.host.show(f"{first.name} works, and has {_count(len(tools))}: {', '.join(tools)}")


def _choose_preset(onyx: Onyx) -> str:
    options = {f"{name}: {preset.summary}": name for name, preset in PRESETS.items()}
    chosen = onyx.host.choose("Which server?", [*options, "another"])
    if chosen not in options:
        raise click.UsageError("Name the server: `mcp add NAME -- COMMAND` or `mcp add NAME URL`.")
    return options[chosen]


def _pairs(written: tuple[str, ...], separator: str) -> dict[str, str]:
    split = [pair.partition(separator) for pair in written]
    if not all(name.strip() and found for name, found, _ in split):
        raise ValueError(f"write NAME{separator}VALUE")
    return {name.strip(): value.strip() for name, _, value in split}


def _count(tools: int) -> str:
    return f"{tools} tool{'' if tools == 1 else 's'}"


COMMANDS: tuple[click.Command, ...] = (mcp,)
