"""Commands about whole sessions."""

import json
import os
from pathlib import Path

import click
from attrs import asdict

from onyx_chat._conversation.chat import Chat
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.sessions import Sessions
from onyx_chat._conversation.transfer import export_session, import_session
from onyx_kernel import Onyx, OnyxError


@click.command()
@click.pass_obj
def new(onyx: Onyx) -> None:
    """Start a new session. The current one stays saved."""
    _open(onyx, Conversation(onyx))


@click.command()
@click.argument("session", metavar="ID")
@click.pass_obj
def resume(onyx: Onyx, session: str) -> None:
    """Resume a saved session. A prefix of its id is enough."""
    _open(onyx, Conversation(onyx, session))


@click.group(invoke_without_command=True)
@click.pass_context
def sessions(context: click.Context) -> None:
    """List or delete this project's saved sessions."""
    if not context.invoked_subcommand:
        context.invoke(list_sessions)


@sessions.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def list_sessions(onyx: Onyx, as_json: bool) -> None:
    """List the sessions, most recently used first."""
    rows = [asdict(session) for session in Conversation.saved(onyx)]
    if as_json:
        onyx.host.show(json.dumps(rows), "json")
    elif rows:
        line = "{id}  {started:.10}  {turns:>3} turn(s)  {title}"
        onyx.host.show("\n".join(map(line.format_map, rows)))
    else:
        onyx.host.notify("This project has no saved session.")


@sessions.command()
@click.argument("session", metavar="ID")
@click.pass_obj
def delete(onyx: Onyx, session: str) -> None:
    """Delete a session."""
    Sessions(onyx).delete(id := Sessions(onyx).find(session))
    onyx.host.notify(f"Deleted the session {id}.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--force", is_flag=True, help="Overwrite FILE.")
@click.pass_obj
def export(onyx: Onyx, file: Path | None, force: bool) -> None:
    """Save this session as a .md file to read, or a .json file to import."""
    conversation = Conversation.latest(onyx)
    conversation.last()
    path = onyx.folder / (file or Path(f"onyx-chat-{conversation.id}.md")).expanduser()
    if os.path.lexists(path) and not force and not onyx.host.confirm(f"Overwrite {path}?"):
        raise OnyxError(f"{path} exists. Choose another name, or pass --force.")
    with conversation.working() as turn:
        export_session(onyx, conversation.opened(turn), path)
    onyx.host.notify(f"Saved {path}.")


@click.command("import")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.pass_obj
def import_(onyx: Onyx, file: Path) -> None:
    """Open an exported .json file as a new session."""
    _open(onyx, Conversation(onyx, import_session(onyx, onyx.folder / file.expanduser())))


def _open(onyx: Onyx, conversation: Conversation) -> None:
    if chat := onyx.find(Chat):
        chat.conversation = conversation
    with Sessions(onyx).editing(conversation.id) as session:  # This makes it the latest.
        onyx.host.notify(f"Session {conversation.id}: {session.title}")
    if not chat:
        onyx.host.notify("It is now the latest session. Open it with `onyx chat --continue`.")


COMMANDS = (new, resume, sessions, export, import_)
