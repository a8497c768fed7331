"""`onyx review`, `commit`, `commit-message` and `pr-description`."""

import click

from onyx_chat._conversation.conversation import Conversation
from onyx_chat._git import settings
from onyx_kernel import Onyx

_format = click.option(
    "--format",
    "style",
    type=click.Choice(settings.COMMIT_FORMAT.choices, case_sensitive=False),
    help=f"Overrides {settings.COMMIT_FORMAT.key}.",
)


@click.command()
@click.option("--base", metavar="BRANCH", help="Review this branch's commits since BRANCH.")
@click.pass_obj
def review(onyx: Onyx, base: str | None) -> None:
    """Review the uncommitted changes, or the branch."""
    from onyx_chat._git.review import review
    from onyx_chat._project.rules import standing_rules

    turn = onyx.new_turn()
    done = review(onyx, turn, base and base.strip(), standing_rules(onyx, turn, onyx.host.notify))
    if conversation := onyx.find(Conversation):
        conversation.add_turn(f"Review {done.subject}.", done.text, done.excerpts)


@click.command()
@_format
@click.option("--no-verify", is_flag=True, help="Skip git's hooks.")
@click.pass_obj
def commit(onyx: Onyx, style: str | None, no_verify: bool) -> None:
    """Commit the staged changes with a generated message."""
    from onyx_chat._git.commit import commit

    if not style and onyx.settings.origin(settings.COMMIT_FORMAT) != "default":
        style = onyx.settings[settings.COMMIT_FORMAT]
    conventional = style == "conventional" if style else None
    commit(onyx, onyx.new_turn(), conventional=conventional, hooks=not no_verify)


@click.command("commit-message")
@_format
@click.pass_obj
def commit_message(onyx: Onyx, style: str | None) -> None:
    """Draft a commit message for the staged changes."""
    from onyx_chat._git.commit_message import draft_commit_message

    conventional = (style or onyx.settings[settings.COMMIT_FORMAT]) == "conventional"
    onyx.host.show(draft_commit_message(onyx, onyx.new_turn(), conventional=conventional))


@click.command("pr-description")
@click.option("--base", metavar="BRANCH", help=f"Overrides {settings.PR_BASE.key}.")
@click.pass_obj
def pr_description(onyx: Onyx, base: str | None) -> None:
    """Draft a pull request description for this branch."""
    from onyx_chat._git.pr_description import draft_pr_description

    base = base or onyx.settings[settings.PR_BASE]
    onyx.host.show(draft_pr_description(onyx, onyx.new_turn(), base.strip()))


COMMANDS = (review, commit, commit_message, pr_description)
