"""Layers one and three, each with the other two off."""

import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest

from onyx_kernel import Launch, Prompt, Refused

GAP, ALLOWED = "onyx.privacy.airGapMode", "onyx.privacy.airGapAllowedHosts"
ON = {GAP: True}


def get(onyx, url):
    with onyx.http("test") as client, suppress(httpx2.ReadTimeout):
        return client.get(url, timeout=httpx2.Timeout(5, read=0.05 if ":8080" in url else 5))


@contextmanager
def serving(status, body=b"", location=""):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Location", location)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://localhost:{server.server_port}"
        finally:
            server.shutdown()


def connecting_child(island, **options):
    code = f"import socket; socket.socket().connect_ex({(island.address, island.port)}); print(1)"
    return Launch([sys.executable, "-S", "-c", code], "test", **options)


@pytest.mark.parametrize("host", ["192.0.2.1", "0.0.0.0", "lan-box", "localhost.example"])
def test_the_door_blocks_without_a_look_up_and_logs_only_the_host(scratch, layers, island, host):
    gap = layers("door")
    with pytest.raises(Refused, match="air gap"):
        get(scratch.open(gap, settings=ON), f"http://{host}:8080/private?token=1")
    assert not island.heard()
    assert [event.name for event in gap.blocks] == [host]
    assert "private" not in repr(gap.blocks)


def test_loopback_passes_the_door_but_its_redirect_does_not(scratch, layers, island):
    onyx = scratch.open(layers("door"), settings=ON)
    with serving(200, b"here") as url:
        assert get(onyx, url).text == "here"
    with serving(302, location=island.url) as url, pytest.raises(Refused):
        get(onyx, url)
    assert not island.heard()


def test_a_loopback_proxy_carries_nothing(scratch, layers, island, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{island.port}")
    onyx = scratch.open(layers("door"), settings=ON | {ALLOWED: ["lan-box"]})
    for host in ("box.example", "lan-box"):
        with pytest.raises(Refused):
            get(onyx, f"http://{host}:8080")
    assert not island.heard()


def test_an_allowed_host_passes_the_door_and_the_audit_hook(scratch, layers, island):
    onyx = scratch.open(layers("door", "audit hook"), settings=ON | {ALLOWED: ["LAN-box"]})
    onyx.scoped(get)(onyx, "http://lan-box:8080")
    assert island.heard() == {"connection"}


def test_an_ollama_cloud_model_is_blocked(scratch, layers, island):
    scratch.installed, scratch.backend, gap = ["onyx-external"], None, layers("door")
    with serving(200, b'{"version": "1", "models": [{"name": "big:cloud"}]}') as url:
        server = {"onyxcode.ai.external.url": url, "onyxcode.ai.external.model": "big:cloud"}
        onyx = scratch.open(gap, settings=ON | server)
        with pytest.raises(Refused, match=r"ollama\.com"):
            onyx.generate(Prompt("Hello", onyx.new_turn()))
    assert not island.heard()


@pytest.mark.parametrize("foreign", [True, False])
@pytest.mark.parametrize("on", [True, False])
def test_a_child_has_no_network(scratch, layers, island, program, foreign, on):
    program("bwrap")
    onyx = scratch.open(layers("sandbox"), settings={GAP: on})
    assert onyx.spawn(connecting_child(island, foreign=foreign)).communicate()[0] == b"1\n"
    assert island.heard() == (set() if on else {"connection"})


def test_without_a_sandbox_only_onyxs_own_programs_run(scratch, layers):
    gap, scratch.installed = layers("sandbox"), []
    onyx = scratch.open(gap, settings=ON)
    assert onyx.approve(Launch(["git"], "git", foreign=False)).argv == ("git",)
    with pytest.raises(Refused, match="plugins install onyx-sandbox"):
        onyx.approve(Launch(["/bin/make", "secret"], "shell"))
    assert [(event.name, event.outcome) for event in gap.blocks] == [("make", "shell")]


def test_a_child_from_before_the_air_gap_is_stopped_at_the_next_request(scratch, layers):
    gap = layers("sandbox")
    onyx = scratch.open(gap)
    child = onyx.spawn(Launch(["cat"], "server"))
    onyx.generate(Prompt("Hello", onyx.new_turn())).read()
    assert child.poll() is None
    onyx.settings.save(GAP, True)
    onyx.generate(Prompt("Hello", onyx.new_turn())).read()
    assert child.poll() is not None
    assert [event.name for event in gap.blocks] == ["cat"]
