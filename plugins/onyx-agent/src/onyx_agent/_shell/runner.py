"""Runs a command line, in the foreground or the background, and reports on it."""

import math
import os
import re
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import islice

from attrs import evolve

from onyx_agent._modes.mode import mode_of
from onyx_agent._permissions.grants import grants_for
from onyx_agent._shell import settings
from onyx_agent._shell.bash import find_bash
from onyx_agent._shell.config_guard import watching_rules
from onyx_agent._shell.confinement import Order, confined, hidden_paths
from onyx_agent._shell.git_guard import finish_interrupted_runs
from onyx_agent._shell.hints import hidden_file_hint, missing_grants
from onyx_agent._shell.isolation import home_folder, withheld_variables
from onyx_agent._shell.jobs import MOST_BYTES, Job, Jobs
from onyx_agent._worktrees.environment import worktree_environment
from onyx_kernel import Excerpt, Launch, Onyx, OnyxError, Refused, ToolCall, ToolOutput, Turn, plain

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
    "PYTHONUNBUFFERED": "1",  # Or nothing would show until it ends.
}
# Onyx's own keys, and what would make bash or git do other than what was judged.
_WITHHELD = (
    *("ONYX_", "BASH_ENV", "BASH_FUNC_", "BASHOPTS", "SHELLOPTS", "CDPATH"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
)
_START_SECONDS, _NEWS_SECONDS = 2, 10
_MOST_NAMES = 2_000
_MOST_FILES_READ = 20


def run_command(onyx: Onyx, call: ToolCall, turn: Turn, line: str) -> ToolOutput:
    order = Order(line=line, mode=mode_of(onyx, turn), grants=grants_for(onyx, line))
    with watching_rules(onyx, turn):
        return _run(onyx, call, turn, order, onyx.settings[settings.TIMEOUT])


def run_for_user(onyx: Onyx, call: ToolCall, turn: Turn, line: str) -> ToolOutput:
    """Only hidden files are kept from it, since the model will read what it prints."""
    order = Order(line=line, mode=None, grants=grants_for(onyx, line).unrestricted())
    return _run(onyx, call, turn, order, math.inf)


def start_job(onyx: Onyx, call: ToolCall, turn: Turn, line: str) -> ToolOutput:
    (jobs := onyx.get(Jobs)).check_room(turn.session)
    grants = grants_for(onyx, line)
    order = Order(line=line, mode=mode_of(onyx, turn), grants=grants, in_background=True)
    number = jobs.add(turn.session, line, _start(onyx, turn, order))
    return _check_on(onyx, call, turn, number, _START_SECONDS)


def read_job(onyx: Onyx, call: ToolCall, turn: Turn, number: int, *, stop: bool) -> ToolOutput:
    jobs = onyx.get(Jobs)
    if number not in (own := jobs.of(turn.session)):
        running = ", ".join(f"{n} ({line[:40]})" for n, (line, _) in own.items()) or "none"
        raise OnyxError(
            f"There is no background command {number}. The running ones are: {running}."
        )
    line, job = own[number]
    if job.confinement and not hidden_paths(onyx) <= set(job.confinement.hidden):
        jobs.end(number)
        raise Refused("A file has been hidden since it started, so it was stopped. Start it again.")
    if not stop:
        return _check_on(onyx, call, turn, number, _NEWS_SECONDS)
    jobs.end(number)
    return _report(turn, line, job, f"Stopped background command {number}.", failed=False)


def _run(onyx: Onyx, call: ToolCall, turn: Turn, order: Order, seconds: float) -> ToolOutput:
    with closing(_start(onyx, turn, order)) as job:
        job.follow(partial(turn.host.tool_output, call), turn.cancellation, seconds)
        is_late = job.status is None
    turn.cancellation.check()
    if is_late and not job.is_flooded:
        cause = f"It timed out after {seconds:g} seconds, and was stopped."
        return _report(turn, order.line, job, cause, failed=True)
    return _report(turn, order.line, job, _failure(job), failed=bool(_failure(job)))


def _check_on(onyx: Onyx, call: ToolCall, turn: Turn, number: int, seconds: float) -> ToolOutput:
    line, job = onyx.get(Jobs).of(turn.session)[number]
    with watching_rules(onyx, turn):
        job.follow(
            partial(turn.host.tool_output, call), turn.cancellation, seconds, until_news=True
        )
    turn.cancellation.check()
    if job.status is None:
        return _report(turn, line, job, f"Background command {number} is running.", failed=False)
    onyx.get(Jobs).end(number)
    status = f"Background command {number} has ended. {_failure(job) or 'It succeeded.'}"
    return _report(turn, line, job, status, failed=bool(_failure(job)))


def _start(onyx: Onyx, turn: Turn, order: Order) -> Job:
    finish_interrupted_runs(onyx)
    onyx.get(Jobs).end_homeless()
    with ExitStack() as guards:
        launch = _launch(onyx, turn, order)
        launch, limits = guards.enter_context(confined(onyx, turn, order, launch))
        if limits and (order.in_background or onyx.get(Jobs).of(turn.session)):
            limits = evolve(limits, loopback=f"shell {turn.session}")  # To reach its own server.
        turn.cancellation.check()
        return Job(onyx, launch, limits, guards)


def _launch(onyx: Onyx, turn: Turn, order: Order) -> Launch:
    bash = find_bash()
    env = {**_NO_TERMINAL, **worktree_environment(onyx, turn.workspace.root)}
    withheld = [n for n in os.environ if n.startswith(_WITHHELD) and n != "ONYX_HOME"]
    withheld += filter(order.grants.forbids, os.environ)
    if order.is_unattended:
        withheld += withheld_variables(order.grants)
        env["HOME"] = str(home_folder())
    return Launch(
        [bash, "-c", _TETHER, bash, order.line],
        "shell",
        cwd=turn.workspace.root,
        env=env,
        withheld=tuple(dict.fromkeys(withheld)),
    )


def _failure(job: Job) -> str:
    if job.is_flooded:
        return f"It was stopped after {MOST_BYTES >> 20} MB of output."
    return f"Exit status {job.status}." if job.status else ""


def _report(turn: Turn, line: str, job: Job, status: str, *, failed: bool) -> ToolOutput:
    output, limits = job.take(), job.confinement
    named, hidden = _named_files(turn, f"{line}\n{output}")
    hints: list[str] = []
    if limits is None and (withheld := hidden & _named_files(turn, line)[1]):
        output = f"[The output is withheld, since {min(withheld)} is hidden from the model.]"
    if limits and limits.writable is not None:
        hints += missing_grants(line, output if failed else _errors(output), job.launch, limits)
        for hint in hints:
            turn.host.notify(hint)
    if limits and failed:
        hints += filter(None, [hidden_file_hint(output, turn.workspace.root, limits)])
    text = "\n".join(filter(None, [status, output, *(f"[{hint}]" for hint in hints)]))
    opened = sorted(_named_files(turn, line)[0])[:_MOST_FILES_READ]
    excerpts = [_origin(turn, n, output) if n in opened else Excerpt(n) for n in sorted(named)]
    return ToolOutput(text or "It succeeded, and printed nothing.", excerpts, failed=failed)


def _origin(turn: Turn, name: str, output: str) -> Excerpt:
    """`cat a.py` is a read too, so a later save of the user's must be merged and not reverted."""
    with suppress(OnyxError):
        text = turn.workspace.read(name)
        excerpt = Excerpt.of(name, text)
        return excerpt if plain(text).strip() in plain(output) else excerpt.cut()
    return Excerpt(name)


def _errors(output: str) -> str:
    """A line such as `curl ... | tail` succeeds whatever curl does."""
    return "\n".join(re.findall(r"(?im)^(?:[\w./-]+: |.*\berr(?:or|no)\b).*", output))


def _named_files(turn: Turn, text: str) -> tuple[set[str], set[str]]:
    """The visible files that it names, whose text it may well hold, and the hidden ones."""
    root, visible, hidden = turn.workspace.root, set(), set()
    words = re.findall(r"[\w./@+-]+", text) + re.findall(r"""["']([^"'\n]+)["']""", text)
    names = dict.fromkeys(n for word in words for n in (word, re.sub("^[ab]/", "", word)))
    for name in islice(names, _MOST_NAMES):
        with suppress(OSError):
            if os.path.isfile(path := root / name) and path.resolve().is_relative_to(root):
                try:
                    visible.add(turn.workspace.locate(path))
                except Refused:
                    hidden.add(name)
    return visible, hidden
