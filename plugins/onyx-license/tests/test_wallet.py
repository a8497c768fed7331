import keyring
from keyring.backends import fail


def files_holding(device, text):
    return [f for f in device.home.rglob("*") if f.is_file() and text in f.read_text()]


def test_the_token_is_in_the_keyring_and_in_no_file(offline, ring):
    [(service, _)], [token] = ring.held.keys(), ring.held.values()
    assert str(offline.home) in service
    assert files_holding(offline, token) == []


def test_with_no_keyring_it_is_in_a_private_file_and_the_user_is_told(device, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    told = device.license("activate-file", file := device.offline_file()).stderr
    [kept] = files_holding(device, file.read_text().strip())
    assert kept.stat().st_mode & 0o777 == 0o600
    assert str(kept) in told
    assert device.tier == "pro"


def test_a_keyring_that_is_out_of_reach_does_not_drop_the_licence(offline, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    assert offline.tier == "pro"


def test_status_mends_the_stored_terms_from_the_token(offline):
    (offline.home / "license.json").write_text("{")
    assert offline.tier == "pro"
    offline.open().require_feature("plan_mode")


def test_status_drops_terms_whose_token_is_gone(offline, ring):
    ring.held.clear()
    assert (offline.tier, offline.pill) == ("free", "Onyx Free")
