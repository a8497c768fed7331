"""Commits what is staged, with a drafted message."""

import os
from pathlib import Path

from onyx_chat._git.commit_message import agents_messages, draft_commit_message
from onyx_chat._git.repository import Repository, fields
from onyx_kernel import Launch, Onyx, OnyxError, Turn

_MOST_SECONDS = 1800
_SHOWN_OUTPUT = 4000
_CHECKING_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_SIGNERS = r"^gpg\.(.*\.)?(program|defaultkeycommand)$"
_COMMIT = ("commit", "--quiet", "--cleanup=whitespace", "--file=-")


def commit(onyx: Onyx, turn: Turn, *, conventional: bool | None, hooks: bool) -> None:
    repository = Repository(onyx, turn, _MOST_SECONDS)
    if repository.read.ls_files(unmerged=True):
        raise OnyxError("Some files have conflicts. Resolve them and `git add` them first.")
    runs_hooks = _may_run_programs(onyx, turn, repository, hooks=hooks)
    staged = repository.read.ls_files(stage=True, z=True)
    message = draft_commit_message(onyx, turn, conventional=conventional)
    # This commit takes the place of the agent's own, so their words go on in its body.
    if (earlier := agents_messages(repository)) and earlier not in message:
        subject, _, body = message.partition("\n\n")
        message = "\n\n".join(filter(None, [subject, earlier, body]))
    turn.host.show(message)
    if turn.host.choose("Commit with this message?", ["Yes", "No"]) == "No":
        raise OnyxError("Nothing was committed.")
    if repository.read.ls_files(stage=True, z=True) != staged:
        raise OnyxError("Nothing was committed: the staged changes have changed since. Try again.")
    before, text = repository.commit("HEAD"), message.encode(errors="replace")
    if runs_hooks:
        _commit_as_the_user_would(onyx, turn, text)
    else:
        repository.write.commit(*_COMMIT[1:], istream=text)
    if repository.commit("HEAD") == before:
        raise OnyxError("Nothing was committed. See what `git status` says.")
    made = repository.read.log(max_count=1, no_show_signature=True, format="%h %s")
    turn.host.notify(f"Committed {made}")


def _may_run_programs(onyx: Onyx, turn: Turn, repository: Repository, *, hooks: bool) -> bool:
    """Whether hooks are to run. A hook may guard the commit, so it is never skipped unasked.

    Raises if the repository names a program that the user has not agreed to.
    """
    found = _hooks(repository) if hooks else []
    keys = fields(repository.read.config("--get-regexp", _SIGNERS, z=True, show_scope=True))
    signers = [
        entry.partition("\n")[2]
        for scope, entry in zip(keys[::2], keys[1::2], strict=True)
        if scope in ("local", "worktree")
    ]
    if repository.read.config("commit.gpgSign", type="bool") != "true":
        signers = []
    # In a worktree, the agent may have written the hooks.
    is_trusted = turn.workspace.trust.granted and turn.workspace.root == onyx.workspace.root
    if (programs := ", ".join([*found, *signers])) and not is_trusted:
        question = f"To commit, git would run {programs}."
        if not turn.host.confirm(f"{question} Allow that?"):
            skip = "" if signers else ", or skip the hooks with --no-verify"
            raise OnyxError(f"Nothing was committed. {question} Run `onyx trust`{skip}.")
    return bool(found)


def _hooks(repository: Repository) -> list[str]:
    root = repository.workspace.root
    paths = repository.read.config("core.hooksPath", z=True, get_all=True, type="path")
    # The last is the one that Onyx gives git, so that no hook runs.
    named = fields(paths)[-2:-1] or [f"{repository.read.rev_parse(git_common_dir=True)}/hooks"]
    files = (Path(named[0], name) for name in _CHECKING_HOOKS)
    return [str(file) for file in files if os.access(root / file, os.X_OK)]


def _commit_as_the_user_would(onyx: Onyx, turn: Turn, message: bytes) -> None:
    """Without `Repository`'s options, which the git commands in a hook would inherit."""
    launch = Launch(["git", *_COMMIT], "git", cwd=turn.workspace.root)
    with turn.host.progress("Running git's hooks"):
        done = onyx.run(
            launch, seconds=_MOST_SECONDS, stdin=message, cancellation=turn.cancellation
        )
    said = (done.stdout + done.stderr)[-_SHOWN_OUTPUT:].decode(errors="replace").strip()
    if done.status:
        raise OnyxError(f"Nothing was committed, because git or one of its hooks failed.\n{said}")
    if said:
        turn.host.notify(said)
