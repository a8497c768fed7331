"""Chat: questions about your code, with the files that they mention."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import Any

import click

from onyx_chat import _settings
from onyx_chat._apply import settings as apply_settings
from onyx_chat._changes import hookspecs as edit_hooks
from onyx_chat._changes.history import Journal
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._checkpoints import settings as checkpoint_settings
from onyx_chat._checkpoints.recorder import Recorder
from onyx_chat._checkpoints.saves import Saves
from onyx_chat._commands import apply, ask, changes, git, project, rewind, sessions, turns
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.sessions import Sessions
from onyx_chat._git import settings as git_settings
from onyx_chat._modes import Modes
from onyx_chat._project import hookspecs as project_hooks
from onyx_chat._project import settings as project_settings
from onyx_chat._project.notices import Notices
from onyx_kernel import (
    Check,
    Onyx,
    Prompt,
    Purpose,
    Setting,
    StatusItem,
    Tool,
    ToolCall,
    Turn,
    hookimpl,
)


@hookimpl
def register_hookspecs() -> list[object]:
    return [edit_hooks, project_hooks]


@hookimpl
def register_settings() -> tuple[Setting[Any], ...]:
    owners = (_settings, apply_settings, project_settings, git_settings, checkpoint_settings)
    return tuple(setting for owner in owners for setting in owner.ALL)


@hookimpl
def register_commands() -> list[click.Command]:
    modules = (ask, turns, sessions, apply, changes, project, git, rewind)
    return [command for module in modules for command in module.COMMANDS]


@hookimpl
def register_fallback_commands(onyx: Onyx, taken: Collection[str]) -> list[click.Command]:
    from onyx_chat._commands.markdown import markdown_commands

    return markdown_commands(onyx, taken)


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {
        Journal: lambda: onyx.get(Recorder),
        Notices: Notices,
        Recorder: lambda: Recorder(onyx),
        Saves: lambda: Saves(onyx),
        PendingChanges: lambda: PendingChanges(onyx),
    }


@hookimpl
def on_prompt(onyx: Onyx, prompt: Prompt) -> None:
    from onyx_chat._project.context import project_context

    if prompt.purpose is Purpose.TURN:
        prompt.context += project_context(onyx, prompt)


@hookimpl
def guard_prompt(onyx: Onyx, prompt: Prompt) -> None:
    if prompt.purpose is Purpose.TURN and onyx.settings[project_settings.WHOLE_CODEBASE]:
        onyx.require_feature("whole_codebase")


@hookimpl(trylast=True)  # So that other plugins' questions come before the files are looked at.
def around_tool_call(
    onyx: Onyx, call: ToolCall, tool: Tool, turn: Turn
) -> AbstractContextManager[None]:
    return onyx.get(Recorder).around(call, tool, turn)


@hookimpl
def forget_session(onyx: Onyx, session: str) -> None:
    if session not in Sessions(onyx).ids():  # Not when it has only lost a hidden file.
        onyx.get(Recorder).forget(session)
    onyx.get(PendingChanges).forget(session)


@hookimpl(optionalhook=True)  # onyx-models calls it, to compare models.
def open_question(onyx: Onyx, question: str, turn: Turn) -> object:
    from onyx_chat._conversation.open_question import OpenQuestion

    return OpenQuestion(onyx, question, turn)


@hookimpl
def status_items(onyx: Onyx) -> list[StatusItem]:
    modes, conversation = onyx.find(Modes), onyx.find(Conversation)
    mode = [modes.pill(conversation.id if conversation else None)] if modes else []
    return [*mode, *changes.pending_pills(onyx)]


@hookimpl
def run_checks(onyx: Onyx) -> list[Check]:
    from onyx_chat._git.checkup import checks
    from onyx_chat._project import inventory

    return [*checks(onyx), *inventory.checks(onyx)]
