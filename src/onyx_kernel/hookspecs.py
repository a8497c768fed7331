"""Every hook that a plugin can implement. These docstrings are the reference.

Mark an implementation with `@hookimpl`, and take only the arguments that you need. Plugins are
called in name order, except that `tryfirst` and `trylast` are honoured. Wrappers and
`firstresult` work as in pluggy.

A failure has one of two results. In a *deciding* hook it denies, and such a hook takes no wrapper.
In any other, it costs that plugin's contribution, and the user gets a warning that names the
plugin. Either way the traceback goes to `onyx.log`, in `ONYX_HOME`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import pluggy

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
    from contextlib import AbstractContextManager
    from pathlib import Path

    import click

    from onyx_kernel._egress import Confinement, Connection, Launch
    from onyx_kernel._onyx import Onyx
    from onyx_kernel._prompt import Prompt, Request
    from onyx_kernel._reports import Check, Completion, Event, StatusItem
    from onyx_kernel._settings.setting import Setting
    from onyx_kernel._suggester import Suggester
    from onyx_kernel._tool import Tool, ToolCall
    from onyx_kernel._turn import Turn
    from onyx_kernel._verdict import Verdict
    from onyx_kernel.contracts import BackendOffer
    from onyx_kernel.replies import CallFormat, ReasoningFormat

hookspec = pluggy.HookspecMarker("onyx")
hookimpl = pluggy.HookimplMarker("onyx")

DECIDING = (
    "allows_feature",
    "filter_reply",
    "guard_prompt",
    "hide_paths",
    "on_egress",
    "on_tool_call",
)


@hookspec
def on_prompt(onyx: Onyx, prompt: Prompt) -> None:
    """Add context to a prompt, or edit it, in place.

    Called once for each question: not again for the requests that carry tool results. If you
    raise, your edits are undone.
    """


@hookspec
def guard_prompt(onyx: Onyx, prompt: Prompt) -> Verdict | None:
    """Deciding. See the final text of every request, tool results included.

    Redact with `prompt.rewrite`. To stop the request, return a denial or raise `Refused`.
    Afterwards text is only cut, to fit the window. A raw prompt comes as `Purpose.SUGGESTION`.
    """


@hookspec
def filter_reply(onyx: Onyx, request: Request, lines: Iterator[str]) -> Iterable[str] | None:
    """Deciding. Change a reply before it is shown, saved or applied: yield the text to use.

    `lines` gives each line, with its line end, as the model finishes it. Join them if you need the
    whole reply, which then no longer streams. Raise `Refused` to stop the reply. Not called for
    tool calls, summaries, commit messages, code completions or replies held to a schema.
    """


@hookspec
def on_completion(onyx: Onyx, request: Request, completion: Completion) -> None:
    """Observe a reply that has ended, also one that failed or was cancelled."""


@hookspec
def on_tool_call(onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn) -> Verdict | None:
    """Deciding. Allow, ask about or deny a tool call. The strictest answer wins.

    With no answer, a tool that only reads runs, and any other asks. The model is told the
    reason for a refusal, and the turn goes on.
    """


@hookspec
def around_tool_call(
    onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn
) -> AbstractContextManager[object] | None:
    """Return a context manager to enter around a tool's run, once the call has been allowed."""


@hookspec
def on_egress(onyx: Onyx, egress: Connection | Launch) -> Verdict | Confinement | None:
    """Deciding. Called before every connection, redirect, proxy and child process.

    Any denial wins, and silence allows. For a `Launch` you may return a `Confinement`; those of
    all plugins combine. When a setting changes, you are asked again about each open connection
    and running child, and it is stopped if it may no longer have the network. So is a child before
    each request and tool call.
    """


@hookspec
def hide_paths(onyx: Onyx, folder: Path) -> Callable[[str, bool], str | None] | None:
    """Deciding. Hide files from the model on every route, as `.onyxnoai` does.

    `folder` is the project's root, or a folder above or inside it with `.onyx` or `.claude`.
    Return a function that takes a path from there and whether it is a folder, and gives a reason
    to hide it, or `None`. Called at each use of the workspace: be quick, and use `read_config`.
    """


@hookspec
def allows_feature(onyx: Onyx, feature: str) -> Verdict | None:
    """Deciding. Return a denial to block a feature, or `None` to allow it."""


@hookspec
def on_event(onyx: Onyx, event: Event) -> None:
    """Observe what happens. Events hold metadata only."""


@hookspec
def on_start(onyx: Onyx) -> None:
    """Every plugin has loaded. Each command waits for this, so be quick."""


@hookspec
def forget_session(onyx: Onyx, session: str) -> None:
    """A session has been deleted. Drop its text from whatever you have cached."""


@hookspec
def before_attended_command(onyx: Onyx, name: str) -> None:
    """A person is about to run `onyx NAME` in a terminal, so you may ask them something first.

    Never called in a script, with `--json`, for a slash command, in an editor or when embedded.
    """


@hookspec
def status_items(onyx: Onyx) -> Iterable[StatusItem]:
    """Return pills for `onyx status` and status lines. Be quick, and contact no server."""


@hookspec
def run_checks(onyx: Onyx) -> Iterable[Check]:
    """Return your lines of `onyx doctor`. Download nothing, and contact no server.

    Also runs when Onyx is blocked. Don't catch `Refused`: it is shown as not checked. Any other
    exception is shown as a failed check.
    """


@hookspec(firstresult=True)
def find_owner(kind: Literal["command", "setting"], name: str) -> str | None:
    """Name the plugin that a command or a setting belongs to, whether it is installed or not.

    The user is told to install it, and it wins if another plugin has a command of that name.
    """


@hookspec
def register_hookspecs() -> object:
    """Return a module or class of `@hookspec` functions of your own, or a list of such.

    Call them with `Onyx.collect` or `Onyx.decide`. A failure here counts as a failure to load.
    """


@hookspec
def register_settings() -> Iterable[Setting[Any]]:
    """Return the settings that you own. Called at start-up; a failure counts as one to load."""


@hookspec
def register_commands(onyx: Onyx) -> Iterable[click.Command]:
    """Return click commands. `@click.pass_obj` gives them the `Onyx`.

    They should speak through `onyx.host`, so that they work in every front end. `onyx --help`
    calls this, so import heavy modules inside the command.
    """


@hookspec
def register_fallback_commands(onyx: Onyx, taken: Collection[str]) -> Iterable[click.Command]:
    """Return commands that must never replace another, such as a project's own.

    One whose name is among `taken` is left out.
    """


@hookspec
def register_services(onyx: Onyx) -> Mapping[type, Callable[[], object]]:
    """Map types to factories, for `Onyx.get` and `Onyx.find`.

    A service is built on first use. Its `close()`, if it has one, runs when the kernel closes.
    """


@hookspec
def register_backends(onyx: Onyx) -> Iterable[BackendOffer]:
    """Offer the backends that the current settings make usable. Called before each request."""


@hookspec
def register_reply_formats(onyx: Onyx) -> Iterable[CallFormat | ReasoningFormat]:
    """Return more ways in which models spell reasoning and tool calls. They serve every backend."""


@hookspec
def register_suggesters(onyx: Onyx) -> Iterable[Suggester]:
    """Return what suggests text in an editor. Called often, so keep each one in a service."""


@hookspec
def register_tools(onyx: Onyx, turn: Turn) -> Iterable[Tool]:
    """Return the tools that a model may call in this turn."""
