"""A private network, so that a guard that fails can reach nothing but the test's own listener."""

import ctypes
import os
import select
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from onyx_airgap import plugin
from onyx_airgap._gap import door, settings
from onyx_kernel import Launch, hookimpl

_FILESYSTEM, _MOUNTS, _NETWORK = 0x200, 0x20000, 0x40000000


class Island:
    """Stands in for another machine, and for the name server."""

    address, name, port = "192.0.2.1", "lan-box", 8080
    url = f"http://{address}:{port}"

    def __init__(self, closing):
        self._tcp = closing.enter_context(
            socket.create_server(("", self.port), family=socket.AF_INET6, dualstack_ipv6=True)
        )
        self._udp = {}
        for what, port in (("datagram", self.port), ("look-up", 53)):
            udp = closing.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            udp.bind(("", port))
            self._udp[udp] = what

    def heard(self):
        """What has arrived since the last call."""
        found = set()
        while ready := select.select([self._tcp, *self._udp], [], [], 0.02)[0]:
            if ready[0] is self._tcp:
                self._tcp.accept()[0].close()
            else:
                ready[0].recv(4096)
            found.add(self._udp.get(ready[0], "connection"))
        return found


@contextmanager
def _own_namespaces():
    """Moves this thread, and so every thread and child that it starts."""
    if sys.platform != "linux":
        pytest.skip("Network namespaces need Linux")
    libc, folder = ctypes.CDLL(None), os.getcwd()
    with open("/proc/thread-self/ns/net") as network, open("/proc/thread-self/ns/mnt") as mounts:
        if libc.unshare(_NETWORK | _MOUNTS):
            pytest.skip("Making a network namespace needs root")
        try:
            yield
        finally:
            assert libc.unshare(_FILESYSTEM) == 0
            assert libc.setns(network.fileno(), 0) == libc.setns(mounts.fileno(), 0) == 0
            os.chdir(folder)


@pytest.fixture
def island(tmp_path, program, monkeypatch):
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    files = {
        "hosts": f"127.0.0.1 localhost\n{Island.address} {Island.name}\n",
        "resolv.conf": f"nameserver {Island.address}\noptions timeout:1 attempts:1\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
    ip, mount = program("ip"), program("mount")
    with _own_namespaces(), ExitStack() as closing:
        subprocess.run([mount, "--make-rprivate", "/"], check=True)
        subprocess.run([ip, "link", "set", "lo", "up"], check=True)
        subprocess.run([ip, "address", "add", Island.address, "dev", "lo"], check=True)
        for name, text in files.items():
            (tmp_path / name).write_text(text)
            subprocess.run([mount, "--bind", tmp_path / name, f"/etc/{name}"], check=True)
        yield Island(closing)


@pytest.fixture
def layers(scratch):
    """Makes the plugin with only some of its layers. Its `blocks` are what it logged."""
    scratch.installed = ["onyx-sandbox"]

    def make(*names):
        blocks = []

        @hookimpl
        def register_settings():
            return plugin.register_settings() if "audit hook" in names else settings.ALL

        @hookimpl
        def on_egress(onyx, egress):
            if isinstance(egress, Launch):
                return door.confine(onyx, egress) if "sandbox" in names else None
            return door.judge(onyx, egress) if "door" in names else None

        @hookimpl
        def on_event(event):
            if event.kind == "blocked":
                blocks.append(event)

        @hookimpl
        def register_commands():
            return [plugin.airgap]

        return _Plugin(
            blocks=blocks,
            register_settings=register_settings,
            on_egress=on_egress,
            on_event=on_event,
            register_commands=register_commands,
        )

    return make


class _Plugin(SimpleNamespace):
    __hash__ = object.__hash__
