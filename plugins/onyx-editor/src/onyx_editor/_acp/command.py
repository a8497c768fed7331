"""`onyx acp`."""

from contextvars import Context
from functools import partial

import click

from onyx_editor._editor_onyx import EditorOnyx
from onyx_editor._stdio import claim_stdio


@click.command()
@click.pass_context
def acp(context: click.Context) -> None:
    """Serve an editor, by the Agent Client Protocol."""
    streams = claim_stdio()
    from onyx_editor._acp.agent import serve

    settings = context.find_root().params.get("settings")
    build = partial(EditorOnyx, home=context.obj.home, settings=settings, owns_process=True)
    # A command acts for the Onyx of the current folder. Each session names a folder of its own.
    Context().run(serve, build, context.obj.folder, *streams)
