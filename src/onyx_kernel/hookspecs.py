"""The hooks that a plugin can implement. These docstrings become the reference.

Mark an implementation with `@hookimpl`, and take only the arguments that you need. Plugins are
called in name order, after the built-in one. `tryfirst`, `trylast`, wrappers and `firstresult` work
as in pluggy.

If your code raises in a hook that *fails closed*, the action is denied. Such a hook takes no
wrapper. In any other hook your result is dropped, and the user gets a warning that names your
plugin. Either way, the traceback goes to `$ONYX_HOME/onyx.log`.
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
"""Declares a hook of your own. Return its module from `register_hookspecs`."""
hookimpl = pluggy.HookimplMarker("onyx")
"""Marks a function as a plugin's implementation of the hook of the same name."""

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

    Called once for each question, and not again for the requests that carry tool results. If you
    raise, your edits are undone.
    """


@hookspec
def guard_prompt(onyx: Onyx, prompt: Prompt) -> Verdict | None:
    """Redact or block the final text of each request, tool results included. Fails closed.

    Redact with `prompt.rewrite`. To block the request, return a denial or raise `Refused`. After
    this hook, text is only truncated to fit the context window. A code completion arrives with
    `Purpose.SUGGESTION`.
    """


@hookspec
def filter_reply(onyx: Onyx, request: Request, lines: Iterator[str]) -> Iterable[str] | None:
    """Change a reply before it is shown, saved or applied: yield the text to use. Fails closed.

    `lines` gives each line, with its line end, as the model finishes it. You can join them, but the
    reply then no longer streams. Raise `Refused` to stop it. Reasoning, tool calls, summaries,
    commit messages, code completions and replies with a JSON Schema are not filtered.
    """


@hookspec
def on_completion(onyx: Onyx, request: Request, completion: Completion) -> None:
    """Observe a chat reply or a code completion that has ended, failed or been cancelled."""


@hookspec
def on_tool_call(onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn) -> Verdict | None:
    """Allow, deny or ask the user about a tool call. The strictest verdict wins. Fails closed.

    If no plugin answers, a read-only tool runs and any other asks. After a denial, the model is
    told the reason and the turn goes on.
    """


@hookspec
def around_tool_call(
    onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn
) -> AbstractContextManager[object] | None:
    """Return a context manager to enter while an allowed tool call runs."""


@hookspec
def on_egress(onyx: Onyx, egress: Connection | Launch) -> Verdict | Confinement | None:
    """Allow or deny a connection, redirect, proxy or child process. Fails closed.

    Return a denial to block it, or `None` to allow it. For a `Launch` you can return a
    `Confinement`, which combines with those of other plugins.

    Within a second of a change of settings, you are asked again, from another thread, about each
    open request and each child that has network access. It is stopped if it may no longer have
    that. Children are also checked before each model request and tool call.
    """


@hookspec
def hide_paths(onyx: Onyx, folder: Path) -> Callable[[str, bool], str | None] | None:
    """Hide files from the model everywhere, as `.onyxnoai` does. Fails closed.

    `folder` is the project's root, or a folder above or inside it that has `.onyx` or `.claude`.
    Return a function of `(relative_path, is_folder)` that gives a reason to hide the path, or
    `None`. Called at every file access, so be quick. Read your own rule files with `read_config`.
    """


@hookspec
def allows_feature(onyx: Onyx, feature: str) -> Verdict | None:
    """Return a denial to block a feature, or `None` to allow it. Fails closed."""


@hookspec
def on_event(onyx: Onyx, event: Event) -> None:
    """Observe an `Event`. Events hold metadata, and never the text of a prompt or a file."""


@hookspec
def on_start(onyx: Onyx) -> None:
    """Called once all plugins have loaded. Every command waits for it, so be quick."""


@hookspec
def forget_session(onyx: Onyx, session: str) -> None:
    """Drop a session's text from your caches: it was deleted, or has read a file now hidden."""


@hookspec
def before_attended_command(onyx: Onyx, name: str) -> None:
    """Called before a person runs `onyx NAME` in a terminal, so you can ask them something.

    Not called in scripts, editors or embedding programs, with `--json`, or for slash commands.
    """


@hookspec
def status_items(onyx: Onyx) -> Iterable[StatusItem]:
    """Return items for `onyx status` and status bars. Be quick, and contact no server."""


@hookspec
def run_checks(onyx: Onyx) -> Iterable[Check]:
    """Return your checks for `onyx doctor`. Download nothing, and contact no server.

    Also runs when Onyx is blocked. Don't catch `Refused`: it is shown as not checked. Any other
    exception is shown as a failed check.
    """


@hookspec(firstresult=True)
def find_owner(kind: Literal["command", "setting"], name: str) -> str | None:
    """Return the name of the plugin that owns a command or a setting, installed or not.

    If it is missing, the user is told to install it. If two plugins register the command, it wins.
    """


@hookspec
def register_hookspecs() -> object:
    """Return a module or class of your own `@hookspec` functions, or a list of those.

    Call them with `Onyx.collect` or `Onyx.decide`. If you raise, your plugin fails to load.
    """


@hookspec
def register_settings() -> Iterable[Setting[Any]]:
    """Return your settings. Called at start-up. If you raise, your plugin fails to load."""


@hookspec
def register_commands(onyx: Onyx) -> Iterable[click.Command]:
    """Return click commands. Each becomes both `onyx NAME` and `/NAME`.

    `@click.pass_obj` passes the `Onyx`. Print through `onyx.host`, so that the command works in
    every front end. `onyx --help` calls this hook, so import heavy modules inside the command.
    """


@hookspec
def register_fallback_commands(onyx: Onyx, taken: Collection[str]) -> Iterable[click.Command]:
    """Return commands that must not replace another, such as those that a project defines.

    One whose name is in `taken` is ignored.
    """


@hookspec
def register_services(onyx: Onyx) -> Mapping[type, Callable[[], object]]:
    """Return a mapping from types to factories, for `Onyx.get` and `Onyx.find`.

    A service is built on first use. If it has a `close()`, that runs when Onyx closes.
    """


@hookspec
def register_backends(onyx: Onyx) -> Iterable[BackendOffer]:
    """Return the model backends that the current settings allow. Called before each request."""


@hookspec
def register_reply_formats(onyx: Onyx) -> Iterable[CallFormat | ReasoningFormat]:
    """Return more formats of reasoning and tool calls, to be parsed on every backend."""


@hookspec
def register_suggesters(onyx: Onyx) -> Iterable[Suggester]:
    """Return providers of completions and next edits. Called often, so keep state in a service."""


@hookspec
def register_tools(onyx: Onyx, turn: Turn) -> Iterable[Tool]:
    """Return the tools that the model may call in this turn."""
