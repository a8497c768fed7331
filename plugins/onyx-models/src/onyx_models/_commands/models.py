"""The commands parse, call and show."""

import json
from pathlib import Path

import click

from onyx_kernel import EmbeddingModels, MissingPlugin, Onyx
from onyx_models._settings import SERVER_URL

_ROLES = ("chat", "completion", "nextEdit", "draft", "embeddings")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group(invoke_without_command=True)
@click.pass_context
def models(context: click.Context) -> None:
    """Find, download and choose models."""
    if context.invoked_subcommand is None:
        context.invoke(list_models)


@models.command("list")
@_as_json
@click.pass_obj
def list_models(onyx: Onyx, as_json: bool) -> None:
    """List the models on this machine, Ollama's and LM Studio's too."""
    from onyx_models._commands import tables
    from onyx_models._store import library, roles

    rows = tables.installed_rows(library.listed(onyx), roles.active(onyx))
    if as_json or rows:
        onyx.host.show(*((json.dumps(rows), "json") if as_json else (tables.installed(rows),)))
    if not rows:
        onyx.host.notify("There is no model here yet. See `onyx models browse`.")
    if url := roles.server(onyx):
        onyx.host.notify(f"Questions go to the server at {url}.")


@models.command()
@_as_json
@click.pass_obj
def browse(onyx: Onyx, as_json: bool) -> None:
    """Show the catalog, and what suits this machine. It needs no network."""
    from onyx_models import _catalog, _hardware
    from onyx_models._commands import tables
    from onyx_models._store import fit

    rows = tables.catalog_rows(onyx, machine := _hardware.machine(onyx))
    if as_json:
        onyx.host.show(json.dumps(rows), "json")
        return
    parts = (fit.summary(machine), tables.offered(rows), _catalog.QUANTIZATION_GUIDE)
    onyx.host.show("\n\n".join(parts))
    onyx.host.notify("\n`onyx models use NAME` downloads one and switches to it.")


@models.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--sort",
    type=click.Choice(("popular", "name", "vram", "context"), case_sensitive=False),
    default="popular",
    help="vram and context put the largest first.",
)
@click.option("--limit", type=click.IntRange(1, 200), default=30, help="How many to fetch.")
@_as_json
@click.pass_obj
def search(onyx: Onyx, words: tuple[str, ...], sort: str, limit: int, as_json: bool) -> None:
    """Search the model hub for GGUF models."""
    from onyx_models._commands import tables
    from onyx_models._store import hub_search

    hits = hub_search.search(onyx, onyx.new_turn(), " ".join(words), sort, limit)
    rows = tables.hit_rows(onyx, hits)
    if as_json:
        onyx.host.show(json.dumps(rows), "json")
    elif rows:
        onyx.host.show(tables.found(rows))
        onyx.host.notify("`onyx models pull NAME` takes the Q4 file, and NAME:Q8_0 another.")
    else:
        onyx.host.notify("The hub has no GGUF model of that name.")


@models.command()
@click.argument("name")
@_as_json
@click.pass_obj
def pull(onyx: Onyx, name: str, as_json: bool) -> None:
    """Download a catalog model, OWNER/REPO, OWNER/REPO:Q8_0 or OWNER/REPO/FILE.gguf."""
    from onyx_models._commands.tables import show_one
    from onyx_models._store import hub_search, selection

    turn = onyx.new_turn()
    model = selection.fetched(onyx, turn, hub_search.resolve(onyx, turn, name), ask=not as_json)
    show_one(onyx, model, as_json)


@models.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--name", help="What to call it.")
@_as_json
@click.pass_obj
def add(onyx: Onyx, file: Path, name: str | None, as_json: bool) -> None:
    """Add a GGUF file of your own. It stays where it is."""
    from onyx_models._commands.tables import show_one
    from onyx_models._store import library

    model = library.add(onyx, onyx.folder / file.expanduser(), (name or "").strip() or None)
    show_one(onyx, model, as_json)


@models.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(_ROLES, case_sensitive=False),
    help="By default, the one that the model was made for.",
)
@_as_json
@click.pass_obj
def use(onyx: Onyx, name: str, role: str | None, as_json: bool) -> None:
    """Switch to a model or a file. One in the catalog is downloaded if need be."""
    from onyx_models._commands.switch import switch
    from onyx_models._commands.tables import show_one

    if role == "embeddings":
        if as_json:
            raise click.UsageError("Leave out --json, then run `onyx embeddings list --json`.")
        if not (embedders := onyx.find(EmbeddingModels)):
            raise MissingPlugin("That", "onyx-rag")
        embedders.use(name)
        return
    model = switch(onyx, name.strip(), role, ask=not as_json, lasting=is_lasting())
    if as_json:
        show_one(onyx, model, as_json)


@models.command()
@click.argument("name")
@_as_json
@click.pass_obj
def remove(onyx: Onyx, name: str, as_json: bool) -> None:
    """Delete a model that Onyx downloaded, or forget a file that you added."""
    from onyx_models._commands import removal

    paths = removal.remove(onyx, onyx.new_turn(), name.strip(), ask=not as_json)
    deleted = [str(path) for path in paths]
    if as_json:
        onyx.host.show(json.dumps({"name": name, "deleted": deleted}), "json")
    else:
        said = "\n".join(f"Deleted {path}." for path in deleted)
        onyx.host.show(said or f"Forgot {name}. Its file is untouched.")


@models.command()
@click.argument("url", required=False)
@click.option("--model", help="The server's model to use.")
@_as_json
@click.pass_obj
def connect(onyx: Onyx, url: str | None, model: str | None, as_json: bool) -> None:
    """Use Ollama, LM Studio or another OpenAI-compatible server, and list its models."""
    from onyx_models._commands import server

    server.servers(onyx)
    if not (url := url or onyx.settings.get(SERVER_URL)):
        raise click.UsageError(f"Give the server's address. {server.USUAL_ADDRESSES}")
    server.connect(onyx, url, model, as_json=as_json)


def is_lasting() -> bool:
    """Whether Onyx goes on after the running command, as it does in a chat or an editor."""
    return click.get_current_context().find_root().command.name != "onyx"
