import os
import subprocess
import sys
import threading

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail, null

from onyx_kernel import Onyx, OnyxError
from onyx_kernel.vault import Vault


class Ring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.held, self.calls, self.unlocked = {}, 0, threading.Event()
        self.unlocked.set()
        self.written = threading.Event()

    def _enter(self):
        self.calls += 1
        self.unlocked.wait()

    def get_password(self, service, name):
        self._enter()
        return self.held.get((service, name))

    def set_password(self, service, name, secret):
        self._enter()
        self.held[service, name] = secret
        self.written.set()

    def delete_password(self, service, name):
        self._enter()
        del self.held[service, name]


@pytest.fixture
def ring(monkeypatch):
    ring = Ring()
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring)
    yield ring
    ring.unlocked.set()


def test_a_secret_goes_to_the_keyring_and_to_no_file(scratch, ring):
    Vault(scratch.open()).set("token", "s3cret")
    assert Vault(scratch.open()).get("token") == "s3cret"
    assert "s3cret" not in (scratch.home / "vault.json").read_text()
    assert not scratch.host.notices
    Vault(scratch.open()).delete("token")
    assert not ring.held
    assert Vault(scratch.open()).get("token") is None


def test_a_secret_that_was_never_stored_does_not_touch_the_keyring(scratch, ring):
    vault = Vault(scratch.open())
    vault.set("other", "x")
    ring.calls = 0
    assert vault.get("token") is None
    vault.delete("token")
    assert ring.calls == 0


def test_each_home_has_its_own_secrets(scratch, ring, tmp_path):
    vault = Vault(scratch.open())
    vault.set("token", "first")
    with Onyx(scratch.root, home=tmp_path / "other", installed=()) as other:
        Vault(other).set("token", "second")
    assert vault.get("token") == "first"


@pytest.mark.parametrize("backend", [fail.Keyring, null.Keyring])
def test_with_no_working_keyring_it_goes_to_a_private_file(scratch, monkeypatch, backend):
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend())
    vault, file = Vault(scratch.open()), scratch.home / "vault.json"
    vault.set("other", "x")
    file.chmod(0o644)
    vault.set("token", "s3cret")
    assert vault.get("token") == "s3cret"
    assert file.stat().st_mode & 0o777 == 0o600
    assert str(file) in scratch.host.notices[-1]
    vault.delete("token")
    assert "s3cret" not in file.read_text()


def test_a_keyring_that_hangs_costs_a_bounded_wait_and_its_late_copy_is_deleted(scratch, ring):
    ring.unlocked.clear()
    Vault(scratch.open(), wait=0.05).set("token", "s3cret")
    assert "did not answer" in scratch.host.notices[0]
    vault = Vault(scratch.open())
    assert vault.get("token") == "s3cret"
    ring.unlocked.set()
    assert ring.written.wait(10)
    vault.delete("token")
    assert not ring.held


def test_a_secret_in_a_locked_keyring_is_an_error_and_not_an_absence(scratch, ring):
    Vault(scratch.open()).set("token", "s3cret")
    ring.unlocked.clear()
    with pytest.raises(OnyxError, match="Unlock it"):
        Vault(scratch.open(), wait=0.05).get("token")


def test_a_secret_leaves_the_file_once_the_keyring_works(scratch, ring, monkeypatch):
    vault = Vault(scratch.open())
    with monkeypatch.context() as patch:
        patch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
        vault.set("token", "old")
    vault.set("token", "new")
    assert vault.get("token") == "new"
    assert "old" not in (scratch.home / "vault.json").read_text()


def test_a_hung_keyring_does_not_keep_the_process_alive(scratch):
    script = (
        "import keyring, threading; from onyx_kernel import Onyx;"
        "from onyx_kernel.vault import Vault;"
        "keyring.set_password = lambda *_: threading.Event().wait();"
        "Vault(Onyx(installed=()), wait=0.05).set('token', 'x')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=scratch.root, check=True, timeout=60)
    assert os.path.exists(scratch.home / "vault.json")
