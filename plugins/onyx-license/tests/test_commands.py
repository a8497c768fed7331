import os
import pty
import re
import subprocess
import sys

import pytest


def test_the_machine_id_is_all_that_is_printed(device, other_device):
    printed = device.license("machine-id").output
    assert re.fullmatch(r"[0-9a-f]{64}\n", printed)
    assert (
        device.license("machine-id").output == printed != other_device.license("machine-id").output
    )


def test_a_script_is_told_what_is_missing_and_is_never_prompted(device, shop):
    result = device.license("activate", shop.code, stdin=f"{shop.email}\n")
    assert (result.exit_code, "Missing --email" in result.stderr) == (2, True)


def test_a_terminal_is_asked_for_each_in_turn(device, server, shop):
    ours, theirs = pty.openpty()
    env = {"ONYX_HOME": str(device.home), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    command = [sys.executable, "-P", "-m", "onyx_kernel", "activate"]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, cwd=device.root, env=os.environ | env, **streams) as child:
        os.close(theirs)

        def answer(prompt, text):
            shown = b""
            while prompt not in shown:
                shown += os.read(ours, 1024)
            os.write(ours, f"{text()}\n".encode())

        answer(b"Activation code", shop.code.lower)
        answer(b"Purchase email", shop.email.upper)
        answer(b"Verification code", shop.mailed)
        assert child.wait() == 0
    os.close(ours)
    assert device.tier == "pro"


def test_an_active_device_is_offered_its_devices(online):
    online.host.answers = ["Manage devices"]
    onyx = online.open()
    onyx.commands()["activate"].main([], obj=onyx, standalone_mode=False)
    assert "(this device)" in online.host.shown[-1]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "No such file"),
        (lambda file: file.write_text(file.read_text()[:200]), "no complete licence"),
        (lambda file: file.write_text(file.read_text().replace(".ey", ".ex")), "damaged"),
        (lambda file: file.write_bytes(b"\0" * 70_000), "too large"),
    ],
)
def test_a_bad_file_names_the_cause_and_costs_no_licence(offline, spoil, cause):
    spoil(file := offline.offline_file())
    result = offline.license("activate-file", file)
    assert (result.exit_code, cause in result.stderr, offline.tier) == (1, True, "pro")


def test_an_expired_file_is_refused_and_a_new_one_renews(offline, later):
    later(365)
    assert "expired" in offline.license("activate-file", "pro.onyxlicense").stderr
    offline.license("activate-file", offline.offline_file())
    assert offline.tier == "pro"


def test_init_keeps_its_secrets_private_and_never_overwrites_a_key(device):
    assert device.license("issuer", "init", "shop").exit_code == 0
    key, database = device.root / "shop/private.key", device.root / "shop/licenses.db"
    assert [file.stat().st_mode & 0o777 for file in (key, database)] == [0o600, 0o600]
    assert "/private.key" in (device.root / "shop/.gitignore").read_text().split()
    before = key.read_bytes()
    database.unlink()
    (device.root / "shop/issuer.json").unlink()
    assert device.license("issuer", "init", "shop").exit_code == 1
    assert key.read_bytes() == before


def test_revoking_and_releasing_take_a_code_or_an_address(online, shop):
    assert online.license("issuer", "release", shop.path, shop.code.lower()).exit_code == 0
    assert online.license("refresh").exit_code == 3
    revoke = ["issuer", "revoke", shop.path, "--email", shop.email]
    assert [online.license(*revoke).exit_code for _ in range(2)] == [0, 1]
    assert "revoked" in online.license("activate", shop.code, "--email", shop.email).stderr
