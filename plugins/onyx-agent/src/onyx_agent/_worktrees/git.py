"""Git for worktrees. It always runs in the user's checkout, whose git folder no agent can write."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from attrs import evolve

from onyx_chat import Repository
from onyx_kernel import Onyx, Turn

_MOST_SECONDS = 1800
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Onyx"), ("EMAIL", "onyx@localhost"))
}
EVERY_FILE = ("-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false")


def checkout_of(onyx: Onyx, turn: Turn | None = None) -> Repository:
    turn = evolve(turn or onyx.new_turn(), workspace=onyx.workspace)
    return Repository(onyx, turn, _MOST_SECONDS)


def current_branch(git: Repository) -> str | None:
    return git.ask("symbolic-ref", "-q", "HEAD").strip().removeprefix("refs/heads/") or None


def commit_of(git: Repository, tree: str, parent: str) -> str:
    """A commit on no branch."""
    arguments = ("--no-gpg-sign", "-m", "A worktree's files", "-p", parent, tree)
    return git.change("commit-tree", *arguments, env=_AUTHOR).strip()


@contextmanager
def spare_index(git: Repository, files: Path) -> Iterator[Callable[..., str]]:
    """Runs git on `files`, with an index that starts empty and is thrown away."""
    options = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false", f"--work-tree={files}")
    with tempfile.TemporaryDirectory(prefix="onyx-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        yield partial(git.change, *EVERY_FILE, *options, env=env)


def fields(output: str) -> list[str]:
    """The items that a command with `-z` printed."""
    return output.split("\0")[:-1]


def joined(items: Iterable[str]) -> str:
    """Input for a command with `-z`."""
    return "".join(f"{item}\0" for item in items)
