"""The exact words given to each system's sandbox."""

from pathlib import Path

import pytest

from onyx_kernel import Confinement, Launch, OnyxError
from onyx_sandbox import _macos
from onyx_sandbox._linux.arguments import Layout, options
from onyx_sandbox._platforms import sandbox_for

ALWAYS = "--unshare-pid --unshare-ipc --cap-drop ALL"


def test_bubblewrap_with_no_network_leaves_files_and_devices_alone():
    words = options(Layout(network=False))
    assert " ".join(words) == f"{ALWAYS} --unshare-net --dev-bind / / --proc /proc"


def test_bubblewrap_mounts_parents_first_keeps_gpus_and_hides_last():
    layout = Layout(
        writable=(Path("/tmp/p/out"),),
        hidden_files=(Path("/tmp/p/.env"),),
        hidden_folders=(Path("/keys"),),
        needed=(Path("/tmp/p/src"), Path("/usr/bin")),
        gpus=(Path("/dev/dri"),),
    )
    assert " ".join(options(layout)) == (
        f"{ALWAYS} --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp --tmpfs /dev/shm"
        " --dev-bind-try /dev/dri /dev/dri --ro-bind-try /tmp/p /tmp/p"
        " --bind-try /tmp/p/out /tmp/p/out --perms 0000 --tmpfs /keys --remount-ro /keys"
        " --ro-bind /dev/null /tmp/p/.env --setenv TMPDIR /tmp"
    )


def test_a_path_stays_out_of_the_macos_profile():
    odd = '/p/a")) (allow default) ;\n'
    limits = Confinement(network=False, writable=(Path("/p"),), hidden=(Path(odd),))
    limits &= Confinement(read_only=(Path("/p/rules"),))
    assert _macos.options(limits) == [
        "-p",
        """(version 1)
(allow default)
(deny appleevent-send lsopen job-creation)
(deny network*)
(deny mach-lookup (global-name "com.apple.dnssd.service" "com.apple.nsurlsessiond"))
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-read* file-write* (subpath (param "WRITABLE_0")))
(deny file-write* (subpath (param "READ_ONLY_0")))
(deny file-read* file-write* (subpath (param "HIDDEN_0")))
(deny network-outbound (remote unix-socket (subpath (param "HIDDEN_0"))))""",
        "-DWRITABLE_0=/p",
        "-DREAD_ONLY_0=/p/rules",
        f"-DHIDDEN_0={odd}",
    ]


def test_macos_closes_a_replaced_folder_and_points_variables_at_its_stand_in(scratch, monkeypatch):
    monkeypatch.setattr(_macos, "_PROGRAM", __file__)
    home, tools = Path("/Users/a"), Path("/Users/a/bin")
    limits = Confinement(stand_ins={tools: tools, home: Path("/spare")})
    sandbox = sandbox_for(scratch.open(), "darwin")
    launch = sandbox.confine(Launch(["ls"], "test", env={"HOME": str(home)}), limits)
    sandbox.close()
    assert launch.env == {"HOME": "/spare"}
    assert launch.argv[2].splitlines()[-3:] == [
        '(deny file-read-data file-write* (subpath (param "PLACE_0")))',
        '(allow file-read* (subpath (param "PLACE_1")))',
        '(allow file-read* file-write* (subpath (param "SOURCE_0")))',
    ]


def test_macos_gets_a_temporary_folder_that_goes_at_close(scratch, monkeypatch):
    monkeypatch.setattr(_macos, "_PROGRAM", __file__)
    sandbox = sandbox_for(scratch.open(), "darwin")
    launch = sandbox.confine(Launch(["git", "log"], "test"), Confinement(writable=()))
    temporary = Path(launch.env["TMPDIR"]).resolve()
    assert launch.argv[3:] == (f"-DWRITABLE_0={temporary}", "--", "git", "log")
    assert temporary.is_dir()
    sandbox.close()
    assert not temporary.exists()


def test_another_system_is_told_what_to_use(scratch):
    with pytest.raises(OnyxError, match="WSL 2"):
        sandbox_for(scratch.open(), "win32").confine(Launch(["git"], "test"), Confinement())
