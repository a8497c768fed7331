"""A switch stops what is already running."""

import socketserver
import threading
from contextlib import suppress

import pytest

from onyx_kernel import (
    Confinement,
    Effect,
    Launch,
    Refused,
    Setting,
    Tool,
    ToolCall,
    Verdict,
)

OFFLINE = Setting("onyx.offline", False, "")


@pytest.fixture
def onyx(scratch, plugin):
    def on_egress(onyx, egress):
        if onyx.settings[OFFLINE]:
            is_child = isinstance(egress, Launch)
            return Confinement(network=False) if is_child else Verdict("deny", "It is offline.")
        return None

    def wait(call, turn):
        with turn.cancellation.interrupting((woken := threading.Event()).set):
            scratch.run("ai", "off")
            assert woken.wait(60)
        return "It was woken."

    return scratch.open(
        plugin(
            register_settings=lambda: [OFFLINE],
            on_egress=on_egress,
            register_tools=lambda: [Tool("wait", "", wait, effect=Effect.READ)],
        )
    )


def test_the_kill_switch_stops_a_running_tool(onyx):
    with pytest.raises(Refused, match="AI is off"):
        onyx.call_tool(ToolCall("wait"), onyx.new_turn())


def test_the_kill_switch_stops_a_reply_that_waits_for_its_next_word(scratch, onyx):
    def stream(request):
        yield "One "
        with request.prompt.turn.cancellation.interrupting((woken := threading.Event()).set):
            scratch.run("ai", "off")
            assert woken.wait(60)
        yield "two"

    scratch.backend.stream = stream
    reply = onyx.generate("Count")
    with pytest.raises(Refused, match="AI is off"):
        reply.read()
    assert "two" not in reply.read().text


def test_the_air_gap_stops_a_download_in_another_process(island, onyx_process):
    class Hub(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)
            onyx_process("airgap", "on")
            with suppress(OSError):
                self.request.recv(1)

    with socketserver.TCPServer((island.address, 8081), Hub) as hub:
        threading.Thread(target=hub.handle_request, daemon=True).start()
        env = {"HF_ENDPOINT": f"http://{island.address}:8081"}
        pull = onyx_process("models", "pull", "granite-4.0-350m", env=env, timeout=55)
    assert (pull.returncode, "air gap" in pull.stderr) == (3, True)


def test_a_child_is_stopped_when_it_may_no_longer_have_the_network(scratch, onyx, configure):
    child = onyx.spawn(Launch(["sleep", "900"], "test"))
    configure("user", {OFFLINE.key: True})
    assert child.stdout.read() == b""
    assert child.wait() < 0
    assert scratch.host.notices == ["Stopped sleep: it is no longer allowed network access."]


@pytest.mark.parametrize(
    "sent", [b"", b"HTTP/1.1 200 OK\r\n\r\nx", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nx"]
)
def test_a_transfer_is_broken_when_its_connection_is_denied(onyx, configure, sent):
    class Stalling(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)
            self.request.sendall(sent)
            configure("user", {OFFLINE.key: True})
            with suppress(OSError):
                self.request.recv(1)

    with socketserver.TCPServer(("127.0.0.1", 0), Stalling) as server, onyx.http() as client:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(Refused, match="It is offline"):
            client.get(f"http://127.0.0.1:{server.server_address[1]}")
