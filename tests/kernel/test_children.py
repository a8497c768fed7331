import os
import sys
from pathlib import Path

import pytest
from attrs import evolve

from onyx_kernel import Confinement, Launch, OnyxError, Refused, Sandbox, Verdict

A, B, INNER = Path("/a"), Path("/b"), Path("/a/inner")


def python(code, **options):
    return Launch([sys.executable, "-S", "-c", code], "test", **options)


def test_a_child_gets_its_own_folder_and_environment(scratch):
    code = "import os; print(os.getcwd(), os.environ['ONLY_HERE'], input())"
    child = scratch.open().spawn(python(code, cwd=scratch.root, env={"ONLY_HERE": "1"}))
    assert child.communicate(b"hi\n")[0].decode().split() == [str(scratch.root), "1", "hi"]
    assert "ONLY_HERE" not in os.environ


@pytest.mark.parametrize("policy", [lambda: Verdict("deny"), lambda: 1 / 0])
def test_a_denied_child_is_not_started(scratch, plugin, policy):
    with pytest.raises(Refused, match="plugin1"):
        scratch.open(plugin(on_egress=policy)).spawn(python("pass"))


def test_closing_stops_a_child_and_its_own_children(scratch):
    onyx = scratch.open()
    child = onyx.spawn(Launch(["sh", "-c", "sleep 600 & echo; wait"], "test"))
    child.stdout.readline()
    with open(os.dup(child.stdout.fileno()), "rb") as shared_pipe:
        onyx.close()
        assert shared_pipe.read() == b""
    assert child.returncode is not None


def test_a_missing_program_or_folder_is_named(scratch):
    missing = scratch.root / "missing"
    for launch in (Launch([str(missing)], "test"), python("pass", cwd=missing)):
        with pytest.raises(OnyxError, match=r"Could not start .*/missing"):
            scratch.open().spawn(launch)


@pytest.mark.parametrize("argv", ["git status", []])
def test_a_command_line_must_be_a_list(argv):
    with pytest.raises(ValueError, match="must be a list"):
        Launch(argv, "test")


def test_the_sandbox_gets_the_confinements_of_the_caller_and_every_plugin(scratch, plugin):
    given = []

    class Box:
        def confine(self, launch, confinement):
            given.append(confinement)
            return evolve(launch, argv=["box", *launch.argv])

    onyx = scratch.open(
        plugin(on_egress=lambda: Confinement(network=False, required=False)),
        plugin(on_egress=lambda: Confinement(hidden=(B,))),
        plugin(register_services=lambda: {Sandbox: Box}),
    )
    approved = onyx.approve(Launch(["git"], ""), confine=Confinement(writable=(A,), required=False))
    assert approved.argv == ("box", "git")
    hidden = B, scratch.home / "sockets"
    assert given == [Confinement(network=False, writable=(A,), hidden=hidden, required=True)]


def test_without_a_sandbox_a_required_confinement_refuses_and_a_preferred_one_runs(scratch):
    onyx, launch = scratch.open(), python("pass")
    assert onyx.approve(launch, confine=Confinement(required=False)) == launch
    with pytest.raises(Refused, match="onyx-sandbox"):
        onyx.approve(launch, confine=Confinement())


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        (None, None, None),
        (None, (A,), (A,)),
        (None, (), ()),
        ((A,), (A,), (A,)),
        ((A,), (B,), ()),
        ((A, B), (INNER,), (INNER,)),
        ((A,), (A / ".." / "b",), ()),
    ],
)
def test_a_child_may_write_only_where_both_confinements_let_it(first, second, both):
    one, other = Confinement(writable=first), Confinement(writable=second)
    assert (one & other).writable == (other & one).writable == both


def test_a_child_can_be_run_to_its_end(scratch):
    code = "import sys; print(len(sys.stdin.read())); sys.exit('oh')"
    done = scratch.open().run(python(code), seconds=60, stdin=b"x" * 500_000)
    assert (done.status, done.stdout, done.stderr) == (1, b"500000\n", b"oh\n")


def test_a_run_ends_at_its_limit_of_time_or_of_output(scratch):
    onyx = scratch.open()
    with pytest.raises(OnyxError, match=r"sh was stopped after 0\.2 seconds"):
        onyx.run(Launch(["sh", "-c", "sleep 900 & sleep 900"], "test"), seconds=0.2)
    done = onyx.run(python("while True: print('x')"), seconds=60, max_bytes=4)
    assert (done.stdout, done.truncated) == (b"x\nx\n", True)
