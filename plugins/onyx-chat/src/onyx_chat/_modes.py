"""What a conversation needs from the plugin that gives it modes and worktrees."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from attrs import frozen

from onyx_kernel import (
    Host,
    MissingPlugin,
    Onyx,
    StatusItem,
    ToolCall,
    ToolResult,
    Turn,
    Verdict,
    Workspace,
)

MODES: Mapping[str, str] = {
    "plan": "Plan mode: reads and proposes, but changes nothing.",
    "ask": "Ask mode: asks before new files and commands. Edits wait for your review.",
    "edit": "Edit mode: creates files without asking. Edits wait for your review.",
    "auto": "Auto mode: works unattended, in a worktree, until you `/worktree apply`.",
}
"""What each mode lets the agent do, by its name."""


@frozen
class EditRuling:
    """What the mode and the rules say about editing one path."""

    verdict: Verdict
    """On "deny" the edit is refused, and on "ask" it waits for review."""
    creates: bool = False
    """A new file may go straight to disk."""
    changes: bool = False
    """So may a change to an existing file."""


class Modes(Protocol):
    """A service that onyx-agent supplies. A `session` of `None` has chosen nothing."""

    def mode(self, session: str | None) -> str:
        """`plan`, `ask`, `edit` or `auto`."""

    def choose(self, turn: Turn, *, worktree: bool) -> None:
        """Give the turn's session the turn's mode, and a worktree if asked and it has none.

        For Auto with no worktree, it offers the user one.
        """

    def workspace(self, session: str | None, worktree: str | None = None) -> Workspace:
        """The worktree of that id, else the session's, else the checkout."""

    def working(self, turn: Turn) -> AbstractContextManager[Turn]:
        """The turn in its session's worktree. Its `mode` is `None` only if none was ever named."""

    def run_for_user(self, call: ToolCall, turn: Turn) -> ToolResult:
        """Run the user's own `command`, unasked. Hidden files stay out of what it prints."""

    def judge_edit(self, turn: Turn, path: str, *, approved: bool = False) -> EditRuling:
        """`approved` is for the edit of a tool call that has been allowed."""

    def branch(self, session: str | None) -> str | None:
        """That of the session's worktree, if it has one."""

    def pill(self, session: str | None) -> StatusItem: ...

    def offer_leftovers(self, host: Host) -> None:
        """Ask what to do with the worktrees that earlier runs have left."""


def required_modes(onyx: Onyx) -> Modes:
    if modes := onyx.find(Modes):
        return modes
    raise MissingPlugin("A mode or a worktree", "onyx-agent")
