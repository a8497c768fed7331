import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_airgap._gap.hosts import objection, proxy_endpoints
from onyx_airgap._gap.settings import ALLOWED_HOSTS


@pytest.mark.parametrize(
    "host", ["localhost", "LocalHost", "127.0.0.1", "127.8.9.1", "::1", "[::1]", "::ffff:127.0.0.1"]
)
def test_loopback_passes(host):
    assert objection(host, 80, (), ()) is None


@pytest.mark.parametrize(
    "host",
    [
        *("0.0.0.0", "::", "", "0", "::ffff:0.0.0.0", "::ffff:192.0.2.1", "192.0.2.1", "fe80::1"),
        *("localhost.example", "app.localhost", "localhost.", "127.0.0.1.example", "127.1"),
        *("2130706433", "0x7f.0.0.1", "box.local", "localhost@box.example"),
    ],
)
def test_what_only_looks_local_is_blocked(host):
    assert objection(host, 80, (), ())


@given(st.ip_addresses(v=4))
def test_an_address_gets_the_same_answer_in_its_ipv6_form(address):
    passes = address.packed[0] == 127
    for host in (str(address), f"::ffff:{address}"):
        assert (objection(host, 80, (), ()) is None) == passes


def test_a_name_server_on_loopback_is_blocked():
    assert "name server" in objection("127.0.0.53", 53, (), ())


@pytest.mark.parametrize("url", ["http://me:pw@localhost:3128/", "127.0.0.1:3128", "[::1]:3128"])
def test_a_proxy_is_blocked_under_every_loopback_name(url):
    proxies = proxy_endpoints([url, "http://[broken"])
    assert "proxy" in objection("127.0.0.1", 3128, (), proxies)
    assert objection("127.0.0.1", 11434, (), proxies) is None


def test_an_allowed_host_is_matched_whole_however_it_was_typed():
    allowed = ALLOWED_HOSTS.parse([" GPU-Box ", "[2001:DB8:0::1]", "192.0.2.1"])
    for host in ("gpu-box", "GPU-BOX", "2001:db8::1", "::ffff:192.0.2.1"):
        assert objection(host, 80, allowed, ()) is None
    for host in ("gpu-box.example", "my-gpu-box", "192.0.2.10"):
        assert objection(host, 80, allowed, ())


@pytest.mark.parametrize(
    "value", ["box", [1], ["http://box"], ["box:80"], ["*.lan"], ["0.0.0.0"], ["10.0.0.0/8"], [""]]
)
def test_anything_but_a_list_of_single_hosts_is_rejected(value):
    with pytest.raises(ValueError, match="must"):
        ALLOWED_HOSTS.parse(value)
