import json

import pytest

from onyx_kernel import OnyxError, Refused
from onyx_license import _issuer_file
from onyx_license._issuer_file import configured_issuer, read_issuer

GOOD = {"public_key": "ab" * 32, "url": "https://shop.example/pro/"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_is_read_however_it_was_saved(tmp_path, encoding):
    (file := tmp_path / "issuer.json").write_text(
        json.dumps(GOOD, indent=1), encoding, newline="\r\n"
    )
    assert read_issuer(file).url == "https://shop.example/pro"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(GOOD | {"url": "http://shop.example"}), "https://"),
        (json.dumps(GOOD | {"url": "https://shop.example:port"}), "Port"),
        (json.dumps(GOOD | {"public_key": "ab"}), "64 hex digits"),
        (json.dumps(GOOD | {"version": 2}), "version 1"),
        ("[]", "one JSON object"),
        (" " * 20_000, "16,384 bytes"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, text, cause):
    (file := tmp_path / "issuer.json").write_text(text)
    with pytest.raises(OnyxError, match=cause):
        read_issuer(file)


def test_a_file_that_cannot_be_read_keeps_pro_locked(offline, shop):
    shop.issuer_file.unlink()
    with pytest.raises(Refused, match="No such file"):
        offline.open().require_feature("plan_mode")


def test_even_a_trusted_workspace_cannot_name_the_issuer(device, shop):
    device.write({".onyx/settings.json": '{"onyx.license.issuerFile": ""}'})
    assert device.run("trust").exit_code == 0
    assert configured_issuer(device.open()) == shop.folder.issuer


def test_a_saved_relative_path_does_not_lead_into_the_project(device):
    device.write({"issuer.json": json.dumps(GOOD)})
    device.run("config", "set", "onyx.license.issuerFile", "issuer.json")
    assert str(device.home / "issuer.json") in device.license("status").stderr


def test_no_setting_replaces_an_embedded_issuer(device, tmp_path, monkeypatch):
    (embedded := tmp_path / "embedded.json").write_text(json.dumps(GOOD))
    monkeypatch.setattr(_issuer_file, "EMBEDDED", embedded)
    assert configured_issuer(device.open()).public_key == GOOD["public_key"]
