"""What a command may see and change."""

import os
from pathlib import Path

from onyx_agent._modes.mode import Mode, mode_of
from onyx_agent._permissions.files import read_rules
from onyx_agent._permissions.patterns import outside_path
from onyx_agent._permissions.rules import Kind
from onyx_agent._permissions.unreadable import readable
from onyx_agent._shell import settings
from onyx_agent._shell.survey import Survey
from onyx_agent._worktrees.access import git_writable_paths
from onyx_kernel import Confinement, Launch, Onyx, OnyxError, Refused, Sandbox, Turn

_HIDDEN_WHEN_UNATTENDED = ("~/.ssh", "~/.aws", "~/.netrc")


def confinement_for(onyx: Onyx, turn: Turn) -> Confinement | None:
    """`None` only where there is no sandbox at all: one that fails for this command refuses it."""
    is_auto = mode_of(onyx, turn) is Mode.AUTO
    if obstacle := _why_no_sandbox(onyx):
        if is_auto and not onyx.settings[settings.UNCONFINED_AUTO]:
            raise Refused(
                f"Auto mode runs commands only in a sandbox. {obstacle}"
                f" Or accept the risk, and set {settings.UNCONFINED_AUTO.key}."
            )
        return None
    root = turn.workspace.root
    survey = Survey(hidden=_denied_outside(onyx))
    survey.add(onyx.workspace, readable(onyx, turn))
    onyx.home.mkdir(parents=True, exist_ok=True)  # Or the command could make it, with trust inside.
    if root.is_relative_to(onyx.home):
        survey.hidden += [onyx.home / "projects", onyx.home / "settings.json"]
    else:
        survey.hidden.append(onyx.home)
    for_git = git_writable_paths(root)
    if for_git:
        survey.add_git_folder(for_git[0])
    if is_auto:
        survey.hidden += [Path(os.path.expanduser(name)) for name in _HIDDEN_WHEN_UNATTENDED]
    return Confinement(
        writable=(root, *for_git) if is_auto else None,
        read_only=tuple(path for path in survey.read_only if os.path.exists(path)),
        hidden=tuple(survey.hidden),
    )


def _why_no_sandbox(onyx: Onyx) -> str | None:
    if not (sandbox := onyx.find(Sandbox)):
        return "Install onyx-sandbox."
    try:
        sandbox.confine(Launch([onyx.python], "shell"), Confinement())
    except OnyxError as error:
        return str(error)
    return None


def _denied_outside(onyx: Onyx) -> list[Path]:
    """For rules such as `Read(~/.kube/**)`. Any other glob would mean searching the whole disk."""
    rules = (rule for rule in read_rules(onyx).deny if rule.kind is Kind.READ)
    paths = filter(None, (outside_path(rule.pattern.removesuffix("/**")) for rule in rules))
    return [path for path in paths if not onyx.workspace.root.is_relative_to(path)]
