import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from attrs import evolve

from onyx_license._issuer import sales
from onyx_license._issuer.folder import Denied, Folder
from onyx_license._issuer.request import Request


@pytest.fixture
def ask(shop):
    """Asks as device number `n`, of a desk that has only just started. Returns reply or status."""

    def ask(action, n=1, ip="192.0.2.1", **fields):
        usual = {"code": shop.code, "email": shop.email, "machine": f"{n:064}", "label": f"box {n}"}
        request = Request({**usual, "platform": "linux", "app_version": "1", **fields}, ip)
        try:
            return getattr(evolve(shop.desk, folder=Folder(shop.path)), action)(request)
        except Denied as denial:
            return denial.status

    return ask


@pytest.fixture
def digits(ask, shop):
    def send(n=1, **fields):
        assert ask("verification", n, **fields) == {}
        return shop.mailed()

    return send


@pytest.fixture
def join(ask, digits):
    return lambda n, **more: ask("activation", n, verification=digits(n, **more), **more)["token"]


@pytest.fixture
def link(ask, join, shop):
    """Device 1 has asked to remove device 2. Returns three tokens, and the link's secret."""
    tokens = {n: join(n) for n in (1, 2, 3)}
    target = ask("devices", token=tokens[1])["devices"][1]["id"]
    assert ask("removal", token=tokens[1], device=target) == {}
    return tokens, shop.mailed(r"[0-9a-f]{32}")


def test_a_code_without_its_address_sends_nothing(ask, shop):
    assert ask("verification", email="stranger@example.com") == 401
    assert shop.letters == []


def test_a_verification_code_works_once_and_on_one_machine(ask, digits):
    sent = digits()
    assert ask("activation", 2, verification=sent) == 401
    assert "token" in ask("activation", verification=sent)
    assert ask("activation", verification=sent) == 401


def test_a_verification_code_expires(ask, digits, later):
    sent = digits()
    later(minutes=10)
    assert ask("activation", verification=sent) == 401


@pytest.mark.parametrize(("mistakes", "works"), [(4, True), (5, False)])
def test_a_verification_code_allows_five_guesses(ask, digits, mistakes, works):
    sent = digits()
    for _ in range(mistakes):
        assert ask("activation", verification=f"{(int(sent) + 1) % 10**6:06}") == 401
    assert (ask("activation", verification=sent) != 401) is works


def test_new_codes_do_not_buy_endless_guesses(ask):
    assert [ask("verification", n, ip=str(n)) for n in range(11)] == [{}] * 10 + [429]


def test_racing_activations_fill_three_slots(ask, digits):
    sent, start = {n: digits(n) for n in range(8)}, threading.Barrier(8)

    def race(n):
        start.wait()
        return ask("activation", n, verification=sent[n])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(race, sent)).count(403) == 5


def test_activating_a_machine_again_reuses_its_slot_and_ends_its_old_token(ask, join):
    old, *_ = [join(n) for n in (1, 2, 3)]
    assert len(ask("devices", token=join(1))["devices"]) == 3
    assert ask("refresh", token=old) == 410


def test_a_token_serves_only_its_own_machine(ask, join):
    assert ask("deactivation", 2, token=join(1)) == 401


def test_a_removal_link_works_once_and_only_on_the_machine_that_asked(ask, link):
    tokens, secret = link
    assert ask("confirmation", 3, token=tokens[3], secret=secret) == 403
    assert ask("confirmation", token=tokens[1], secret=secret) == {"label": "box 2"}
    assert ask("confirmation", token=tokens[1], secret=secret) == 403
    assert ask("refresh", 2, token=tokens[2]) == 410


@pytest.mark.parametrize(("minutes", "reply"), [(14, {"label": "box 2"}), (15, 403)])
def test_a_removal_link_lasts_fifteen_minutes(ask, link, later, minutes, reply):
    later(minutes=minutes)
    assert ask("confirmation", token=link[0][1], secret=link[1]) == reply


def test_a_device_can_remove_neither_itself_nor_a_strangers(ask, join, shop):
    mine, theirs = join(1), join(2, code=sales.issue(shop.folder, "b@b"), email="b@b")
    for n, owner, status in [(1, mine, 409), (2, theirs, 404)]:
        [listed] = ask("devices", n, token=owner)["devices"]
        assert ask("removal", token=mine, device=listed["id"]) == status


def test_a_label_stays_one_short_line_of_text(ask, join):
    token = join(1, label="box\r\nBcc: \x1b[2J\ud800" + "x" * 99)
    assert ask("devices", token=token)["devices"][0]["label"] == "box Bcc: [2J?".ljust(64, "x")


@pytest.mark.parametrize(
    ("same", "allowed", "minutes"),
    [({"email": "a@example.com"}, 3, 1440), ({"ip": "192.0.2.9"}, 10, 60), ({"n": 0}, 5, 1440)],
)
def test_each_recovery_limit_binds_and_survives_a_restart(ask, later, same, allowed, minutes):
    def recover(n):
        return ask("recovery", **{"n": n, "ip": str(n), "email": f"{n}@example.com", **same})

    assert [recover(n) for n in range(allowed)] == [{}] * allowed
    later(minutes=minutes - 1)
    assert recover(98) == 429
    later(minutes=1)
    assert recover(99) == {}


def test_a_revoked_code_is_not_recovered(ask, shop):
    sales.revoke(shop.folder, shop.email)
    assert (ask("recovery"), shop.letters) == ({}, [])
