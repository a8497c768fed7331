"""Real bubblewrap. Every socket and file here is the test's own."""

import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from onyx_kernel import Confinement, Launch, Refused, hookimpl
from onyx_sandbox._linux import bubblewrap, relays

OFFLINE = Confinement(network=False)
STUBBORN = "setsid sleep 600 & echo started; sleep 600"


@pytest.fixture
def onyx(scratch, program, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(program("bwrap")), prepend=os.pathsep)
    scratch.installed = ["onyx-sandbox"]
    return scratch.open()


def start(onyx, script, confinement=OFFLINE, **options):
    launch = Launch(["sh", "-c", script], "test", cwd=onyx.workspace.root, **options)
    return onyx.spawn(launch, confine=confinement)


def shell(onyx, script, env=None, **limits):
    child = start(onyx, f"exec 2>&1; {script}", Confinement(**limits), env=env or {})
    out, complaint = child.communicate(timeout=30)
    assert not complaint
    return out.decode()


def ends(pipe):
    """Whether every process that holds the other end is gone."""
    while select.select([pipe], [], [], 10)[0]:
        if not os.read(pipe.fileno(), 1024):
            return True
    return False


IN_OWN_NETWORK = """
import socket, sys
from onyx_kernel import Confinement, Launch, Onyx
with socket.create_server(("127.0.0.1", 0)) as listener, Onyx(installed=["onyx-sandbox"]) as onyx:
    code = f"import socket; socket.create_connection({listener.getsockname()})"
    for network in (True, False):
        launch = Launch([sys.executable, "-c", code], "test")
        print(onyx.spawn(launch, confine=Confinement(network=network)).wait())
"""


def test_a_child_with_no_network_cannot_reach_a_listener(onyx):
    argv = ["bwrap", "--unshare-net", "--dev-bind", "/", "/", sys.executable, "-c", IN_OWN_NETWORK]
    result = subprocess.run(argv, cwd=onyx.workspace.root, capture_output=True, text=True)
    assert result.stdout.split() == ["0", "1"], result.stderr


def test_a_child_with_no_network_cannot_reach_an_open_unix_socket(onyx):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path := f"{folder}/my agent")
        listener.listen()
        code = f"import socket; socket.socket(socket.AF_UNIX).connect('{path}'); print('reached')"
        script = f'"{sys.executable}" -c "{code}"'
        assert shell(onyx, script, network=True) == "reached\n"
        assert "Error: [Errno" in shell(onyx, script, network=False)
        assert "Error: [Errno" in shell(onyx, script, sockets=False)


def test_children_reach_one_another_only_on_a_loopback_of_the_same_name(onyx):
    python = f"{sys.executable} -uc 'import socket, sys; "
    listen = 'held = socket.create_server(("127.0.0.1", 8000)); print(); sys.stdin.read()\''
    server = start(onyx, python + listen, Confinement(network=False, loopback="a"))
    server.stdout.readline()
    connect = (
        python + 'socket.create_connection(("127.0.0.1", 8000)); print(socket.if_nameindex())\''
    )
    assert "'lo')" in shell(onyx, connect, network=False, loopback="a", writable=())
    assert "refused" in shell(onyx, connect, network=False, loopback="b")


def test_a_resolvers_folder_is_hidden_from_onyxs_own_programs_too(onyx, scratch, monkeypatch):
    scratch.write({"resolve/socket": ""})
    monkeypatch.setattr(relays, "_RESOLVERS", [scratch.root / "resolve"])
    assert start(onyx, "test -e resolve/socket", foreign=False).wait() == 1


def test_only_writable_paths_can_be_written(onyx, scratch):
    scratch.write({"out/old": "", "kept": "1"})
    (scratch.root / "out/link").symlink_to("../kept")
    writable = (scratch.root / "out", scratch.root / "missing")
    said = shell(onyx, "echo 2 >out/new; echo 2 >kept; echo 2 >out/link", writable=writable)
    assert said.count("Read-only file system") == 2
    assert [(scratch.root / name).read_text() for name in ("out/new", "kept")] == ["2\n", "1"]
    assert not (scratch.root / "missing").exists()


@pytest.mark.parametrize("limit_writing", [True, False])
def test_a_read_only_path_stays_as_it_is_inside_a_writable_one(onyx, scratch, limit_writing):
    scratch.write({"rules": "1", "hooks/a": "1"})
    said = shell(
        onyx,
        "(echo 2 >rules; mv rules x; echo 2 >hooks/b; rm hooks/a) 2>/dev/null; cat rules; : >free",
        read_only=tuple(scratch.root / name for name in ("rules", "hooks", "missing")),
        writable=(scratch.root,) if limit_writing else None,
    )
    assert said == "1"
    assert {path.name for path in scratch.root.rglob("*")} == {"rules", "hooks", "a", "free"}


@pytest.mark.parametrize("confinement", [None, OFFLINE])
def test_a_withheld_variable_is_not_inherited(onyx, monkeypatch, confinement):
    monkeypatch.setenv("TOKEN", "secret")
    child = start(onyx, "echo ${TOKEN-unset}", confinement, withheld=("TOKEN",))
    assert child.communicate()[0] == b"unset\n"


@pytest.mark.parametrize("may_write", [True, False])
def test_temporary_space_is_writable_and_private(onyx, scratch, may_write):
    writable = (scratch.root,) if may_write else ()
    made = shell(onyx, "mktemp", writable=writable).strip()
    assert made.startswith("/tmp/" if may_write else "/dev/shm/")
    assert not os.path.exists(made)


def test_a_shell_can_build_and_commit(onyx, scratch, program):
    scratch.write({"a.c": "int main(void) { return 0; }", ".env": "secret"})
    git = f"{program('git')} -c user.name=a -c user.email=a@example.org"
    script = (
        f"{program('cc')} a.c && ./a.out && yes | head -1"
        f" && {git} init -qb main && {git} add -A && {git} commit -qm first && {git} ls-files"
    )
    limits = {"network": False, "writable": (scratch.root,), "hidden": (scratch.root / ".env",)}
    # Whether git passes over a hidden file by itself depends on its version.
    scratch.write({".gitignore": ".env"})
    assert shell(onyx, script, **limits).split() == ["y", ".gitignore", "a.c", "a.out"]


@pytest.mark.parametrize("others", [0, 2000])
@pytest.mark.parametrize("limit_writing", [True, False])
def test_hidden_files_and_folders_cannot_be_read_or_changed(onyx, scratch, others, limit_writing):
    secrets = [".env", "keys/a", "target", "-odd\n name"]
    crowd = [f"many/{number}.pem" for number in range(others)]
    scratch.write(dict.fromkeys(secrets + crowd, "secret") | {"open": "visible"})
    links = {"to-env": ".env", "hidden-link": "target", "loop": "loop", "null": "/dev/null"}
    for name, target in links.items():
        (scratch.root / name).symlink_to(target)
    names = [".env", "keys", "keys/a", "-odd\n name", "hidden-link", "loop", "null", "gone", *crowd]
    said = shell(
        onyx,
        "cat .env keys/a to-env target ./-odd* many/*; echo x >.env; echo x >keys/b;"
        " rm -rf .env keys; cat open /dev/null",
        hidden=tuple(scratch.root / name for name in names),
        writable=(scratch.root,) if limit_writing else None,
    )
    assert "secret" not in said
    assert said.count("cat: ") == 5 + max(others, 1)
    assert said.endswith("visible")
    assert {(scratch.root / name).read_text() for name in secrets} == {"secret"}
    assert not any((scratch.root / name).exists() for name in ("gone", "keys/b"))


@pytest.mark.parametrize("others", [0, 400])
def test_a_stand_in_covers_a_folder_but_for_what_is_let_through(onyx, scratch, others):
    crowd = [f"home/bin/{number}" for number in range(others)]
    scratch.write(dict.fromkeys(["home/token", "home/bin/key", "state/x", *crowd], "secret"))
    scratch.write({"home/bin/tool": "tool", "state/spare/own": "own"})
    home, spare = scratch.root / "home", scratch.root / "state/spare"
    said = shell(
        onyx,
        "cd home; (cat token bin/* own ../state/x; echo >bin/new; echo >new) 2>/dev/null",
        stand_ins={home: spare, home / "bin": home / "bin"},
        writable=(home,),
        hidden=tuple(scratch.root / n for n in ("home/token", "home/bin/key", "state", *crowd)),
    )
    assert said == "toolown"
    assert sorted(os.listdir(spare)) == ["bin", "new", "own"]
    assert not (home / "bin/new").exists()


def test_a_pinned_folder_stays_put_while_files_move_in_and_out(onyx, scratch):
    scratch.write({"a/b/file": ""})
    move = f"{sys.executable} -c \"import os; os.rename('a/b/file', 'file')\""
    pinned = (scratch.root / "a", scratch.root / "a/b")
    assert shell(onyx, f"mv a x; mv a/b y; {move}", pinned=pinned).count("busy") == 2
    assert sorted(os.listdir(scratch.root)) == ["a", "file"]


def test_too_many_hidden_paths_are_refused(onyx, scratch, monkeypatch):
    monkeypatch.setattr(bubblewrap, "MOST_HIDDEN", 2)
    scratch.write(dict.fromkeys("abc", ""))
    with pytest.raises(Refused, match="paths are too many to hide: the limit is 2"):
        shell(onyx, ":", hidden=tuple(scratch.root.iterdir()))


def test_a_child_has_no_capabilities_and_sees_no_other_process(onyx):
    said = shell(onyx, "grep CapEff /proc/self/status; echo /proc/[0-9]*")
    assert said.split() == ["CapEff:", "0" * 16, "/proc/1", "/proc/2"]


def test_a_child_that_may_write_anywhere_keeps_every_device(onyx):
    assert sorted(shell(onyx, "ls -A /dev", network=False).split()) == sorted(os.listdir("/dev"))


def test_a_childs_variables_reach_it_alone_and_no_command_line(onyx):
    env = {"TOKEN": "a b\n=c", "EMPTY": "", "LD_PRELOAD": ""}
    approved = onyx.approve(Launch(["true"], "test", env=env), confine=OFFLINE)
    assert not env.keys() & approved.env.keys()
    assert env["TOKEN"] not in " ".join(approved.argv)
    said = shell(onyx, 'printf %s "$TOKEN${EMPTY-unset}"; env | grep ONYX_CONFINED', env)
    assert said == env["TOKEN"]


def test_the_exit_status_comes_through(onyx):
    assert start(onyx, "exit 7").wait() == 7
    assert start(onyx, "kill -TERM $$").wait() == 128 + signal.SIGTERM


def test_a_missing_program_is_an_error_and_no_exit_status(onyx):
    with pytest.raises(Refused, match="There is no program absent"):
        onyx.spawn(Launch(["absent"], "test"), confine=OFFLINE)


@pytest.mark.parametrize("moment", [0, 0.015, 0.03, 0.06, 10])
def test_a_kill_at_any_moment_ends_all_that_the_child_started(onyx, scratch, moment):
    scratch.write({str(number): "" for number in range(100)})  # They draw the set-up out.
    child = start(onyx, STUBBORN, Confinement(hidden=tuple(scratch.root.iterdir())))
    select.select([child.stdout], [], [], moment)
    child.kill()
    assert ends(child.stdout)


def test_a_background_job_ends_with_its_shell(onyx):
    assert ends(start(onyx, "setsid sleep 600 &").stdout)


def test_a_child_outlives_the_thread_that_started_it(onyx):
    def start_and_greet():
        child = start(onyx, "echo started; cat")
        child.stdout.readline()
        return child

    with ThreadPoolExecutor() as pool:
        child = pool.submit(start_and_greet).result()
    with pytest.raises(subprocess.TimeoutExpired):
        child.wait(0.2)
    assert child.communicate(b"alive")[0] == b"alive"


def test_no_child_outlives_a_killed_onyx(onyx):
    code = (
        "import subprocess; from onyx_kernel import *; onyx = Onyx(installed=['onyx-sandbox']);"
        f"launch = onyx.approve(Launch(['sh', '-c', {STUBBORN!r}], ''), confine=Confinement());"
        "subprocess.run(launch.argv)"
    )
    argv = [sys.executable, "-c", code]
    with subprocess.Popen(argv, cwd=onyx.workspace.root, stdout=subprocess.PIPE) as host:
        assert host.stdout.readline() == b"started\n"
        host.kill()
        assert ends(host.stdout)


def test_the_probe_goes_through_the_door_once(onyx, scratch):
    purposes = []

    class AirGap:
        @hookimpl
        def on_egress(self, egress):
            purposes.append(egress.purpose)
            return OFFLINE

    guarded = scratch.open(AirGap())
    assert [start(guarded, ":").wait() for _ in range(2)] == [0, 0]
    assert purposes == ["test", "sandbox", "test"]


def fake_bwrap(folder, monkeypatch):
    folder.mkdir(exist_ok=True)
    (folder / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (folder / "bwrap").chmod(0o755)
    monkeypatch.setattr(bubblewrap, "_SYSTEM_FOLDERS", ())


def test_a_project_cannot_supply_its_own_bwrap(onyx, scratch, monkeypatch, tmp_path):
    fake_bwrap(scratch.root, monkeypatch)
    (tmp_path / "link").symlink_to(scratch.root)
    monkeypatch.chdir(scratch.root)
    monkeypatch.setenv("PATH", f".::{scratch.root}:{tmp_path / 'link'}")
    with pytest.raises(Refused, match="Install bubblewrap"):
        start(onyx, ":")


def test_without_namespaces_required_is_refused_and_preferred_runs(onyx, monkeypatch, tmp_path):
    fake_bwrap(tmp_path / "bin", monkeypatch)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    with pytest.raises(Refused, match=r"No permissions.*user namespaces"):
        start(onyx, ":")
    assert start(onyx, "exit 7", Confinement(network=False, required=False)).wait() == 7
