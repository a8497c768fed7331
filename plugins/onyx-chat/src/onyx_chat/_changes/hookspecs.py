"""The hooks of the edit pipeline. Mark an implementation with `@hookimpl(optionalhook=True)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onyx_kernel import hookspec

if TYPE_CHECKING:
    from onyx_chat._changes.change import Edit
    from onyx_kernel import Onyx, Turn, Verdict


@hookspec
def on_edit(onyx: Onyx, edit: Edit, turn: Turn) -> Verdict | None:
    """Format or block an edit before it is staged or written, whatever made it. Fails closed.

    To format it, assign to `edit.new`. Return a denial to block it, or an "ask" verdict to hold it
    for the user's review in any mode.
    """


@hookspec
def after_edit(onyx: Onyx, edit: Edit, turn: Turn) -> str | None:
    """Return text to add to the result of a tool that edited a file, such as a linter's output."""
