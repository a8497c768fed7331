"""`onyx init`, `onyx primer` and `onyx diff`."""

import click

from onyx_chat._project import settings
from onyx_kernel import Onyx

_TEMPLATE, _AI, _CANCEL = "Use Template", "Use AI to Generate", "Cancel"


@click.command()
@click.option(
    "--ai/--template", default=None, help="Have the model draft ONYX.md, or use a template."
)
@click.pass_obj
def init(onyx: Onyx, ai: bool | None) -> None:
    """Create the project's rules and ignore files. Existing files are kept."""
    from onyx_chat._project.scaffold import scaffold

    if ai is None:
        choice = onyx.host.choose("How should the files be written?", [_TEMPLATE, _AI, _CANCEL])
        if choice == _CANCEL:
            return
        ai = choice == _AI
    for line in scaffold(onyx, onyx.new_turn(), with_model=ai):
        onyx.host.show(line)


@click.command("primer")
@click.option("--refresh", is_flag=True, help="Read the project again first.")
@click.pass_obj
def show_primer(onyx: Onyx, refresh: bool) -> None:
    """Show the project summary that is sent to the model."""
    from onyx_chat._project import primer

    turn = onyx.new_turn()
    snapshot = primer.renew(onyx, turn) if refresh else primer.load(onyx, turn, may_renew=False)
    if shown := snapshot.context(primer.FULL_SIZE):
        onyx.host.show(shown[0].text)
    else:
        onyx.host.notify("The primer is empty. After adding files, run `onyx primer --refresh`.")
    if not onyx.settings[settings.PRIMER]:
        onyx.host.notify(f"It is not sent, since {settings.PRIMER.key} is false.")


@click.command("diff")
@click.pass_obj
def show_diff(onyx: Onyx) -> None:
    """Show the uncommitted changes as they are sent to the model."""
    from onyx_chat._project.context import uncommitted

    if text := uncommitted(onyx, onyx.new_turn()).text:
        onyx.host.show(text, "diff")
    else:
        onyx.host.notify("There are no uncommitted changes that the model may see.")
    if onyx.settings[settings.GIT_DIFF_MODE] == "off":
        onyx.host.notify(f"Changes are not sent, since {settings.GIT_DIFF_MODE.key} is off.")


COMMANDS = (init, show_primer, show_diff)
