"""Asks git questions, in a way that lets nothing in the repository name a program to run."""

import os
import tempfile
import threading
from functools import cached_property

from onyx_kernel import Confinement, Launch, Onyx, OnyxError, Turn

_MOST_OUTPUT = 32 << 20
_OPTIONS = (
    *("--no-pager", "--no-optional-locks", "--literal-pathspecs", "--work-tree=."),
    *("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=4m"),
)
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "ONYX_EMPTY": ""}
_READ_ONLY = Confinement(network=False, writable=(), required=False)


def is_repository(turn: Turn) -> bool:
    return (turn.workspace.root / ".git").exists()


class Repository:
    """The repository at the root of a turn's workspace. Each command gets `seconds` to finish."""

    def __init__(self, onyx: Onyx, turn: Turn, seconds: float = 60) -> None:
        if not is_repository(turn):
            raise OnyxError(f"{turn.workspace.root} is not in a git repository.")
        self.workspace = turn.workspace
        self._onyx = onyx
        self._cancellation = turn.cancellation
        self._seconds = seconds

    def ask(self, *arguments: str) -> str:
        """What the command prints, up to 32 MB. Use only commands that change nothing."""
        return self._run([*self._without_filters, *arguments])

    def commit(self, name: str) -> str | None:
        """The id of the commit that `name` stands for, whatever text it is."""
        found = self.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")
        return found.strip() if found.strip().isalnum() else None

    def head_or_empty_tree(self) -> str:
        return self.commit("HEAD") or self.ask("hash-object", "-t", "tree", "--stdin").strip()

    @cached_property
    def _without_filters(self) -> list[str]:
        """Git has no switch for all filters, so each is emptied. `-c` would split a name at `=`."""
        keys = self._run(["config", "-z", "--name-only", "--get-regexp", r"^filter\."])
        return [f"--config-env={key}=ONYX_EMPTY" for key in keys.split("\0") if key]

    def _run(self, arguments: list[str]) -> str:
        root = self.workspace.root
        env = {**_ENVIRONMENT, "GIT_CEILING_DIRECTORIES": str(root.parent)}
        launch = Launch(["git", *_OPTIONS, *arguments], "git", cwd=root, env=env, foreign=False)
        with tempfile.TemporaryFile() as errors:
            with self._onyx.spawn(launch, confine=_READ_ONLY, stderr=errors) as child:
                assert child.stdin
                assert child.stdout
                child.stdin.close()
                timer = threading.Timer(self._seconds, child.kill)
                timer.start()
                try:
                    with self._cancellation.interrupting(child.kill):
                        output = child.stdout.read(_MOST_OUTPUT)
                        status = child.wait() if len(output) < _MOST_OUTPUT else 0
                finally:
                    timer.cancel()
                    child.kill()
            errors.seek(0)
            complaint = errors.read(500).decode(errors="replace").strip()
        self._cancellation.check()
        if status < 0:
            raise OnyxError(f"git was stopped. It may take {self._seconds:g} seconds at most.")
        if status > 1:  # 1 means that it found nothing.
            raise OnyxError(f"git failed in {root}: {complaint}")
        return output.decode(errors="surrogateescape")
