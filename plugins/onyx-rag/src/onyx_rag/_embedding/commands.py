"""`onyx embeddings`."""

import json

import click

from onyx_kernel import Onyx
from onyx_rag._embedding import catalog


@click.group()
def embeddings() -> None:
    """Choose the model that searches by meaning."""


@embeddings.command("list")
@click.option("--all", "show_all", is_flag=True, help="Also those too large for this machine.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.pass_obj
def list_models(onyx: Onyx, show_all: bool, as_json: bool) -> None:
    """List the models that this machine can run. * marks the one in use."""
    from onyx_rag._embedding.folder import EmbeddingsFolder

    folder = EmbeddingsFolder(onyx)
    chosen = folder.chosen()
    active = catalog.find(chosen) or catalog.EmbeddingModel(name=chosen, weights=chosen)
    offered = [m for m in catalog.CATALOG if show_all or catalog.suits_this_machine(m)]
    rows, lines = [], []
    for model in dict.fromkeys([*offered, active]):
        is_here = not model.repository or bool(folder.installed(model.name))
        row = {"name": model.name, "active": model == active, "installed": is_here}
        rows.append(row | {"about": model.about, "size": model.megabytes * 10**6})
        state = "installed" if is_here else f"{model.megabytes:,} MB"
        lines.append(
            f"{'*' if model == active else ' '} {model.name:<24}{state:>10}  {model.about}"
        )
    if as_json:
        onyx.host.show(json.dumps(rows), "json")
    else:
        onyx.host.show("\n".join(line.rstrip() for line in lines))


@embeddings.command()
@click.argument("name")
@click.pass_obj
def use(onyx: Onyx, name: str) -> None:
    """Switch to a listed model, or to a GGUF file."""
    from onyx_rag._embedding.folder import EmbeddingsFolder

    EmbeddingsFolder(onyx).use(name)
