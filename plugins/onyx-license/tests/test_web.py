import httpx2
import pytest

from onyx_license._issuer.web import _network

FROM_ONYX = {"X-Onyx-Client": "desktop/1"}


@pytest.fixture
def http(server, shop):
    with httpx2.Client(base_url=shop.url, trust_env=False) as http:
        yield http


def test_recovery_answers_alike_for_a_customer_a_stranger_and_a_scraper(http, shop):
    def answer(email, headers):
        fields = {"email": email, "machine": "0" * 64}
        response = http.post("/v1/recovery", json=fields, headers=headers)
        assert response.elapsed.total_seconds() >= 0.35
        return response.status_code, response.content, {**response.headers, "date": ""}

    customer = answer(shop.email, FROM_ONYX)
    assert customer == answer("stranger@example.com", FROM_ONYX) == answer(shop.email, {})
    assert len(shop.letters) == 1


def test_a_body_is_refused_if_too_large_or_malformed(http):
    large = [b" " * 9000, iter([b" " * 5000] * 2)]
    assert [http.post("/v1/refresh", content=body).status_code for body in large] == [413, 413]
    for body in [b"", b"[]", b"\xff", b"[" * 8000, b'{"token": 1}']:
        assert http.post("/v1/refresh", content=body).status_code == 400


def test_opening_a_removal_link_only_says_what_to_do(http):
    page = http.get("/remove/%3Cb%3E")
    assert "onyx license devices confirm" in page.text
    assert "<b>" not in page.text


def test_one_ipv6_subscriber_counts_as_one_address():
    assert _network("2001:db8::1") == _network("2001:db8::2") != _network("2001:db8:0:1::1")
    assert _network("::ffff:192.0.2.1") == _network("192.0.2.1")
