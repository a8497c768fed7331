"""Runs git, in a way that lets nothing in the repository name a program to run."""

import os
import tempfile
import threading
from collections.abc import Mapping
from functools import cached_property

from onyx_kernel import Confinement, Launch, Onyx, OnyxError, Turn

_MOST_OUTPUT = 32 << 20
_OPTIONS = (
    *("--no-pager", "--no-optional-locks", "--literal-pathspecs", "--work-tree=."),
    *("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=4m"),
)
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "LANGUAGE": "en",  # `_GITS_OWN_WORDS` must not be translated.
    "ONYX_NO_FILTER": "",
    "ONYX_NO_MERGE": "exit 1",  # An empty driver would pass for a merge that went well.
}
_GITS_OWN_WORDS = ("warning:", "error:", "hint:")
_READING = Confinement(network=False, writable=(), required=False)
_WRITING = Confinement(network=False, required=False)


def is_repository(turn: Turn) -> bool:
    return (turn.workspace.root / ".git").exists()


class Repository:
    """The repository at the root of a turn's workspace. Each command gets `seconds` to finish.

    Hooks, filters and merge drivers never run, and nothing is fetched.
    """

    def __init__(self, onyx: Onyx, turn: Turn, seconds: float = 60) -> None:
        if not is_repository(turn):
            raise OnyxError(f"{turn.workspace.root} is not in a git repository.")
        self.workspace = turn.workspace
        self._onyx = onyx
        self._cancellation = turn.cancellation
        self._seconds = seconds

    def ask(self, *arguments: str) -> str:
        """What the command prints, up to 32 MB. Use only commands that change nothing."""
        return self._read([*self._without_drivers, *arguments])

    def change(self, *arguments: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
        """Run a command that may write. Once it has begun, not even Ctrl-C leaves it half done."""
        self._cancellation.check()
        launch = self._launch([*self._without_drivers, *arguments], env or {})
        with self._onyx.spawn(launch, confine=_WRITING) as child:
            timer = threading.Timer(self._seconds, child.kill)
            timer.start()
            try:
                output, errors = child.communicate(stdin.encode(errors="surrogateescape"))
            except KeyboardInterrupt:
                assert child.stdin
                child.stdin.close()
                child.communicate()
                raise
            finally:
                timer.cancel()
        self._check(child.returncode, errors, harmless=())
        return output.decode(errors="surrogateescape")

    def commit(self, name: str) -> str | None:
        """The id of the commit that `name` stands for, whatever text it is."""
        found = self.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")
        return found.strip() if found.strip().isalnum() else None

    def _head_or_empty_tree(self) -> str:
        return self.commit("HEAD") or self.ask("hash-object", "-t", "tree", "--stdin").strip()

    @cached_property
    def _without_drivers(self) -> list[str]:
        """Git has no switch for them all, so each is replaced. `-c` would split a name at `=`."""
        pattern = r"^filter\.|^merge\..*\.driver$"
        keys = self._read(["config", "-z", "--name-only", "--get-regexp", pattern]).split("\0")
        return [f"--config-env={key}=ONYX_NO_{key.split('.')[0].upper()}" for key in keys if key]

    def _launch(self, arguments: list[str], env: Mapping[str, str]) -> Launch:
        root = self.workspace.root
        env = {**env, **_ENVIRONMENT, "GIT_CEILING_DIRECTORIES": str(root.parent)}
        return Launch(["git", *_OPTIONS, *arguments], "git", cwd=root, env=env, foreign=False)

    def _read(self, arguments: list[str]) -> str:
        launch = self._launch(arguments, {})
        with tempfile.TemporaryFile() as errors:
            with self._onyx.spawn(launch, confine=_READING, stderr=errors) as child:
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
            self._cancellation.check()
            errors.seek(0)
            self._check(status, errors.read(4096), harmless=_GITS_OWN_WORDS)
        return output.decode(errors="surrogateescape")

    def _check(self, status: int, errors: bytes, harmless: tuple[str, ...]) -> None:
        complaint = errors.decode(errors="replace").strip()[:500]
        if status < 0:
            raise OnyxError(f"git was stopped. It may take {self._seconds:g} seconds at most.")
        # From git, 1 is a plain "no". It is also how a sandbox ends that could not start git.
        if status > 1 or (status == 1 and complaint and not complaint.startswith(harmless)):
            raise OnyxError(f"git failed in {self.workspace.root}: {complaint}")
