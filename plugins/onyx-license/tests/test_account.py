import json

import pytest

from onyx_kernel import Refused, Verdict, hookimpl
from onyx_license._client import server as client
from onyx_license._client.account import Account


class NoNetwork:
    @hookimpl
    def on_egress(self):
        return Verdict("deny", "No network.")


def test_no_activation_is_sent_from_an_active_device(online, shop):
    sent = len(shop.letters)
    assert f"already active on this device, for {shop.email}" in online.activate().stdout
    with pytest.raises(Refused, match="already active"):
        Account(online.open()).send_verification(shop.code, shop.email)
    assert len(shop.letters) == sent


@pytest.mark.parametrize("command", ["refresh", "devices", "deactivate", "recover a@example.com"])
def test_a_closed_network_refuses_and_drops_nothing(online, command):
    assert online.license(*command.split(), plugins=[NoNetwork()]).exit_code == 3
    assert online.tier == "pro"


def test_deactivating_needs_the_server(online, server):
    server()
    assert online.license("deactivate").exit_code == 1
    assert online.tier == "pro"


def test_an_offline_licence_needs_no_server_to_leave_and_does_not_refresh(offline, ring):
    assert "does not refresh" in offline.license("refresh").stderr
    assert "refresh" not in offline.license().stdout
    assert offline.license("deactivate", plugins=[NoNetwork()]).exit_code == 0
    assert (offline.tier, ring.held) == ("free", {})


def test_a_removed_device_learns_of_it_at_its_next_request(online, other_device, shop):
    other_device.activate()
    [_, other] = json.loads(online.license("devices", "--json").stdout)
    online.license("devices", "remove", other["id"].upper())
    assert online.license("devices", "confirm", f"<{shop.mailed('http.*')}>").exit_code == 0
    assert "removed" in other_device.license("refresh").stderr
    assert other_device.tier == "free"


@pytest.mark.parametrize(
    "answer",
    [(410, b"<html>Gone</html>"), (403, b"{}"), (200, b'{"service": "onyx-license", "token": 1}')],
)
def test_an_answer_from_something_else_drops_nothing(online, monkeypatch, answer):
    monkeypatch.setattr(client, "_exchange", lambda *arguments: answer)
    assert online.license("refresh").exit_code == 1
    assert online.tier == "pro"


def test_a_request_to_a_silent_server_ends(device, shop, port, monkeypatch):
    port.listen()
    monkeypatch.setattr(client, "_DEADLINE", 0.2)
    result = device.license("recover", shop.email)
    assert (result.exit_code, "no answer" in result.stderr) == (1, True)


def test_recovery_cools_down_for_a_minute_across_restarts(device, server, shop, later):
    customer = device.license("recover", shop.email)
    assert device.license("recover", shop.email).exit_code == 3
    later(minutes=1)
    assert device.license("recover", "stranger@example.com").output == customer.output
    assert [letter.to for letter in shop.letters] == [shop.email]
