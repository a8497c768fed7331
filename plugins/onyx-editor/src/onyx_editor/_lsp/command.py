"""`onyx lsp`."""

from contextvars import Context
from functools import partial

import click

from onyx_editor._editor_onyx import EditorOnyx
from onyx_editor._stdio import claim_stdio


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # Some clients add it.
@click.pass_context
def lsp(context: click.Context) -> None:
    """Serve an editor, by the Language Server Protocol."""
    streams = claim_stdio()
    from onyx_editor._lsp.server import Server

    settings = context.find_root().params.get("settings")
    build = partial(EditorOnyx, home=context.obj.home, settings=settings, owns_process=True)
    # A command acts for the Onyx of the current folder. The editor's project may be another.
    context.exit(Context().run(Server(build, context.obj.folder).serve, *streams))
