import json
import shutil

import pytest

from onyx_kernel import Refused
from onyx_license._client import machine

PRO = ["plan_mode", "auto_mode", "extra_mcp_servers", "memory", "whole_codebase", "compare"]


def allowed(device, features=PRO):
    onyx, found = device.open(), []
    for feature in features:
        try:
            onyx.require_feature(feature)
            found.append(feature)
        except Refused:
            pass
    return found


def test_with_no_issuer_nothing_is_gated(device):
    (device.home / "settings.json").unlink()
    assert allowed(device) == PRO
    assert device.pill is None
    assert json.loads(device.license("status", "--json").stdout)["gated"] is False


def test_the_free_tier_lacks_only_the_pro_features(device):
    assert allowed(device, [*PRO, "activity_log_retention", "new"]) == [
        "activity_log_retention",
        "new",
    ]
    assert device.pill == "Onyx Free"


def test_neither_a_gate_nor_the_pill_asks_the_keyring(offline, ring):
    ring.calls = 0
    assert allowed(offline) == PRO
    assert offline.pill == "PRO"
    assert ring.calls == 0


def test_an_expired_file_drops_to_free_and_says_where_to_renew(offline, later):
    later(days=365)
    with pytest.raises(Refused, match=r"expired on .* https://shop\.example/offline"):
        offline.open().require_feature("plan_mode")
    assert (offline.tier, offline.pill) == ("free", "Onyx Free")


def test_editing_the_stored_terms_unlocks_nothing(offline):
    stored = json.loads((file := offline.home / "license.json").read_text())
    stored["license"]["expires"] += 1
    file.write_text(json.dumps(stored))
    assert allowed(offline) == []


def test_a_copy_of_the_whole_home_on_another_machine_is_free(offline, tmp_path, monkeypatch):
    (other := tmp_path / "machine-id").write_text("0" * 32)
    monkeypatch.setattr(machine, "_ID_FILES", [other])
    assert (allowed(offline), offline.tier) == ([], "free")


def test_so_is_a_copy_in_another_folder(offline, other_device):
    shutil.copytree(offline.home, other_device.home, dirs_exist_ok=True)
    assert (allowed(other_device), other_device.tier) == ([], "free")
