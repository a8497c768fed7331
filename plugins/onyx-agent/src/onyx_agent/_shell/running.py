"""Runs one command to its end, and leaves nothing of it behind."""

import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress

from onyx_agent._shell import settings
from onyx_agent._shell.confining import confinement_for
from onyx_agent._shell.output import MOST_BYTES, Output
from onyx_agent._shell.steering import watching_rules
from onyx_agent._tools.pending import settle_pending
from onyx_kernel import Confinement, Launch, Onyx, OnyxError, Turn

# The watcher ends the process group when Onyx's pipe closes, as it does even if Onyx is killed.
_TETHER = """exec 3<&0 </dev/null 2>&1
( { read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & )
exec "$0" -c -- "$1" bash 3<&-"""
_NO_TERMINAL = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
}
# Onyx's own keys, and what would make bash or git do other than what was judged.
_WITHHELD = (
    *("ONYX_", "BASH_ENV", "BASH_FUNC_", "BASHOPTS", "SHELLOPTS", "CDPATH"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
)


def run_command(onyx: Onyx, turn: Turn, line: str) -> str:
    """What it printed. If it fails, that is in the `OnyxError`, after the cause."""
    launch = _launch(turn, line)
    settle_pending(onyx, turn)
    confinement = confinement_for(onyx, turn)
    with watching_rules(onyx, turn):
        failure, text = _run(onyx, turn, launch, confinement)
    if failure:
        hint = _hint(turn, confinement, text) if confinement else ""
        raise OnyxError(f"{failure}\n{text}{hint}".rstrip())
    return text or "It succeeded, and printed nothing."


def _launch(turn: Turn, line: str) -> Launch:
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    if not (bash := shutil.which("bash", path=os.pathsep.join(["/bin", *folders]))):
        raise OnyxError("There is no bash to run it with. Install bash.")
    return Launch(
        [bash, "-c", _TETHER, bash, line],
        "shell",
        cwd=turn.workspace.root,
        env=_NO_TERMINAL,
        withheld=tuple(n for n in os.environ if n.startswith(_WITHHELD) and n != "ONYX_HOME"),
    )


def _run(
    onyx: Onyx, turn: Turn, launch: Launch, confinement: Confinement | None
) -> tuple[str | None, str]:
    seconds = onyx.settings[settings.TIMEOUT]
    with onyx.spawn(launch, confine=confinement) as child:
        assert child.stdout
        assert child.stderr
        output, timer = Output(on_flood=child.kill), threading.Timer(seconds, child.kill)
        try:
            output.follow(child.stdout, child.stderr)
            deadline = time.monotonic() + seconds
            timer.start()
            with turn.cancellation.interrupting(child.kill):
                status = child.wait()
            is_late = time.monotonic() >= deadline
        finally:
            timer.cancel()
            child.kill()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)
        text = output.finish()
    turn.cancellation.check()
    if output.is_flooded:
        return f"It was stopped after {MOST_BYTES >> 20} MB of output.", text
    if is_late:
        return f"It timed out after {seconds:g} seconds, and was stopped.", text
    return (f"Exit status {status}." if status else None), text


def _hint(turn: Turn, confinement: Confinement, text: str) -> str:
    """The errors that a sandbox causes do not explain themselves."""
    root = turn.workspace.root
    inside = (path for path in confinement.hidden if path.is_relative_to(root))
    name = next((name for p in inside if (name := p.relative_to(root).as_posix()) in text), None)
    if name is None:
        return ""
    return f"\n[{name} is hidden from you. Leave it out, as in: git add -A -- . ':!{name}']"
