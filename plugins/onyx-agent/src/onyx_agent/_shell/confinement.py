"""What a command may see and change, by who stands behind it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from attrs import evolve, frozen

from onyx_agent._modes.mode import Mode, mode_of
from onyx_agent._permissions.files import read_rules
from onyx_agent._permissions.grants import Grants, outside_paths
from onyx_agent._permissions.parts import Command
from onyx_agent._permissions.policy import why_no_sandbox
from onyx_agent._permissions.read_only import git_subcommand
from onyx_agent._permissions.rules import Kind
from onyx_agent._permissions.wrappers import parts_of
from onyx_agent._shell import isolation, settings
from onyx_agent._shell.git_guard import GitAccess, guarding, hide_history, keeping_refs_sound
from onyx_agent._shell.survey import Survey
from onyx_agent._worktrees.layout import git_writable_paths, shared_git_folder, shell_home
from onyx_chat import Repository
from onyx_kernel import Confinement, Launch, Onyx, OnyxError, Refused, Turn, replace_file

# These print no file, and some would go wrong with placeholders for the hidden ones.
_MOVE_HISTORY = {
    *("add", "am", "cherry-pick", "checkout", "commit", "fetch", "fsck", "gc", "merge", "mv"),
    *("pull", "push", "rebase", "reset", "restore", "revert", "rm", "stash", "status", "switch"),
    *("bisect", "branch", "bundle", "clone", "prune", "repack", "submodule", "tag", "worktree"),
}
_SHOWS_TEXT = re.compile(r"-[a-z]*[pvi][a-z]*|--(patch|verbose|interactive)|show|list|run|foreach")
_PRINT_FILES = ("archive", "blame", "cat-file", "diff", "format-patch", "grep", "show")
_GIT_SETTINGS = r"^(user\.(name|email)|core\.(autocrlf|eol|excludesfile)|safe\.|filter\.lfs\.)"
_MOST_UNRELATED = 8
_KEYS = ("~/.ssh", "~/.aws", "~/.netrc")


@frozen(kw_only=True)
class Order:
    """A command line, and who stands behind it."""

    line: str
    mode: Mode | None
    """`None` for a line that the user typed."""
    grants: Grants
    in_background: bool = False

    @property
    def is_unattended(self) -> bool:
        return self.mode in (Mode.AUTO, Mode.PLAN)


@contextmanager
def confined(
    onyx: Onyx, turn: Turn, order: Order, launch: Launch
) -> Iterator[tuple[Launch, Confinement | None]]:
    """Hold this for the life of the command. With no sandbox, there is no confinement."""
    if not _has_sandbox(onyx, order.mode):
        yield launch, None
        return
    root, grants = turn.workspace.root, order.grants
    survey = _survey(onyx, is_isolated=order.is_unattended)
    for_git = git_writable_paths(root)
    if for_git:
        survey.add_git_folder(for_git[0])
    if order.mode is None:
        survey.read_only.clear()
    if order.is_unattended:
        _isolate(onyx, turn, survey, launch, grants)
    if order.mode is Mode.AUTO:
        survey.writable += [root, *grants.writable, isolation.home_folder()]
        survey.writable += () if order.in_background else for_git
    with ExitStack() as guards:
        if order.mode is Mode.AUTO and not order.in_background and for_git:
            guards.enter_context(keeping_refs_sound(onyx, turn, for_git))
        for checkout, access in _git_accesses(survey, root, order):
            guards.enter_context(guarding(onyx, turn, survey, checkout, access))
        confinement = evolve(
            _confinement(survey, limits_writing=order.is_unattended),
            network=grants.network if order.is_unattended else not grants.forbids_network,
            sockets=not order.is_unattended,
        )
        yield evolve(launch, env={**launch.env, **survey.env}), confinement


def confinement_for(onyx: Onyx, turn: Turn) -> Confinement | None:
    """For an MCP server. The user set it up, so it keeps the network and its own settings."""
    if not _has_sandbox(onyx, mode := mode_of(onyx, turn)):
        return None
    survey = _survey(onyx)
    for checkout in _repositories(survey, turn.workspace.root):
        hide_history(onyx, turn, survey, checkout)
    if mode is Mode.AUTO:
        survey.hidden += [Path(os.path.expanduser(name)) for name in _KEYS]
        survey.writable.append(turn.workspace.root)
    return _confinement(survey, limits_writing=mode is Mode.AUTO)


def hidden_paths(onyx: Onyx) -> set[Path]:
    return set(_survey(onyx, is_isolated=True).hidden)


def _has_sandbox(onyx: Onyx, mode: Mode | None) -> bool:
    """False only where there is none at all: one that fails for this command refuses it."""
    obstacle = why_no_sandbox(onyx)
    if obstacle and mode is Mode.AUTO and not onyx.settings[settings.UNCONFINED_AUTO]:
        raise Refused(
            f"Auto mode runs commands only in a sandbox. {obstacle}"
            f" Or accept the risk, and set {settings.UNCONFINED_AUTO.key}."
        )
    return not obstacle


def _survey(onyx: Onyx, *, is_isolated: bool = False) -> Survey:
    """With the project around this one, unless it lies in a folder that is replaced anyway."""
    root = onyx.workspace.root
    denied = outside_paths(read_rules(onyx).deny, Kind.READ)
    survey = Survey(hidden=[path for path in denied if not root.is_relative_to(path)])
    survey.add(onyx.workspace)
    covered = isolation.private_folders() if is_isolated else []
    for view in onyx.workspace.neighbours():
        if not any(map(view.root.is_relative_to, covered)):
            survey.add(view, but_for=root)
    onyx.home.mkdir(parents=True, exist_ok=True)  # Or the command could make it, with trust inside.
    if root.is_relative_to(onyx.home):
        survey.hidden += [onyx.home / "projects", onyx.home / "settings.json"]
    else:
        survey.hidden.append(onyx.home)
    return survey


def _confinement(survey: Survey, *, limits_writing: bool) -> Confinement:
    return Confinement(
        writable=tuple(survey.writable) if limits_writing else None,
        read_only=tuple(p for p in survey.read_only if os.path.exists(p) or p in survey.stand_ins),
        hidden=tuple(survey.hidden),
        pinned=tuple(sorted(survey.pinned)),
        stand_ins=survey.stand_ins,
        logs_writes=True,
    )


def _isolate(onyx: Onyx, turn: Turn, survey: Survey, launch: Launch, grants: Grants) -> None:
    """Replaces the home folder, and lets the project, the toolchains and the grants through."""
    project, root, home = onyx.workspace.root, turn.workspace.root, isolation.home_folder()
    granted = [*grants.readable, *grants.writable]
    private = [
        folder
        for folder in isolation.private_folders()
        if not any(map(folder.is_relative_to, [root, *granted]))
    ]
    env = {**os.environ, **launch.env}
    environments = (
        str(folder / name / "bin") for folder in (root, project) for name in (".venv", "venv")
    )
    env["PATH"] = os.pathsep.join([env.get("PATH", ""), *environments])
    needed = {
        root,
        project,
        *granted,
        *isolation.toolchains(env, private, offline=not grants.network),
    }
    if (root / ".git").exists():
        needed.add(shared_git_folder(root))
    survey.stand_ins |= dict.fromkeys(private)
    if home in private:
        survey.stand_ins[home] = _spare_home(onyx, turn)
    shown: list[Path] = []
    for path in sorted(needed - set(private)):
        is_covered = any(map(path.is_relative_to, private)) or path in granted
        if is_covered and os.path.exists(path) and not any(map(path.is_relative_to, shown)):
            shown.append(path)
    survey.stand_ins |= {path: path for path in shown}
    survey.hidden += [
        path
        for path in isolation.private_paths(launch.withheld)
        if not any(p.is_relative_to(path) or path.is_relative_to(p) for p in (project, *granted))
        and not any(p.is_relative_to(path) for p in (*needed, *private))
    ]


def _spare_home(onyx: Onyx, turn: Turn) -> Path:
    """It lasts as long as the worktree, so that caches do. It has git's harmless settings."""
    is_checkout = turn.workspace.root == onyx.workspace.root
    home = shell_home(onyx, "plan" if is_checkout else turn.workspace.root.name)
    if not home.exists():
        home.mkdir(parents=True, exist_ok=True)
        with suppress(OnyxError):  # There may be no repository.
            found = Repository(onyx, turn).ask("config", "-z", "--get-regexp", _GIT_SETTINGS)
            sections = []
            for key, _, value in (row.partition("\n") for row in found.split("\0")[:-1]):
                section, _, name = key.rpartition(".")
                if name == "excludesfile" and os.path.isfile(source := os.path.expanduser(value)):
                    replace_file(home / ".gitignore_global", Path(source).read_bytes())
                    value = "~/.gitignore_global"
                sections.append(f"[{section}]\n{name} = {json.dumps(value, ensure_ascii=False)}\n")
            replace_file(home / ".gitconfig", os.fsencode("".join(sections)))
    return home


def _git_accesses(survey: Survey, root: Path, order: Order) -> Iterator[tuple[Path, GitAccess]]:
    commands = [p for p in parts_of(order.line) if isinstance(p, Command) and not p.only_wraps]
    names_git = any(command.program == "git" for command in commands)
    if order.mode and _fetches_and_prints(commands):
        raise Refused("Fetch in a command of its own, so that hidden files can be left out first.")
    may_write = order.mode is not Mode.PLAN and not order.in_background
    only_moves = names_git and all(_opens_no_file(c) or _moves_history(c) for c in commands)
    for checkout in _repositories(survey, root, order.line):
        is_open = not order.is_unattended or checkout.is_relative_to(root)
        access = GitAccess(
            writes=may_write and is_open,
            real_objects=may_write and only_moves and not order.is_unattended,
            skips_hidden=is_open and (names_git or order.mode is Mode.AUTO),
            without_logins=order.is_unattended,
        )
        yield checkout, access


def _repositories(survey: Survey, root: Path, line: str = "") -> list[Path]:
    """One checkout of each. A worktree shares the project's, and the one in use counts.

    In a folder of many unrelated ones, such as the home folder, filtering each would take minutes.
    There, the history of those that the line does not name is hidden whole.
    """
    found: dict[Path, Path] = {}
    for checkout in sorted(survey.checkouts, key=lambda folder: (folder != root, folder)):
        found.setdefault(shared_git_folder(checkout), checkout)
    found = {shared: found[shared] for shared in found if (shared / "objects").is_dir()}
    if root not in survey.checkouts and len(found) > _MOST_UNRELATED:
        survey.hidden += [shared / "objects" for shared in found if found[shared].name not in line]
        return [checkout for checkout in found.values() if checkout.name in line]
    return list(found.values())


def _opens_no_file(command: Command) -> bool:
    is_filter = all(re.fullmatch(r"-n|-?\d+", word.text) for word in command.words[1:])
    return command.program in ("cd", "echo") or (command.program in ("head", "tail") and is_filter)


def _fetches_and_prints(commands: list[Command]) -> bool:
    names = [git_subcommand(command) for command in commands]
    logs = (command for command in commands if git_subcommand(command) == "log")
    has_patches = any(word.text in ("-p", "--patch") for log in logs for word in log.words)
    prints = has_patches or any(name in _PRINT_FILES for name in names)
    return prints and ("fetch" in names or "pull" in names)


def _moves_history(command: Command) -> bool:
    shows = any(_SHOWS_TEXT.fullmatch(word.text) for word in command.words)
    return git_subcommand(command) in _MOVE_HISTORY and not shows
