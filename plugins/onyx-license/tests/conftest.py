import json
import re
import socket
import threading
import time

import keyring
import pytest
import uvicorn
from keyring.backend import KeyringBackend

from onyx_kernel import Onyx
from onyx_kernel.testing import Scratch
from onyx_license._issuer import sales
from onyx_license._issuer.desk import Desk
from onyx_license._issuer.folder import Folder, create_folder
from onyx_license._issuer.web import application


class Ring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.held, self.calls = {}, 0

    def get_password(self, service, name):
        self.calls += 1
        return self.held.get((service, name))

    def set_password(self, service, name, secret):
        self.held[service, name] = secret

    def delete_password(self, service, name):
        del self.held[service, name]


@pytest.fixture(autouse=True)
def ring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := Ring())
    return ring


@pytest.fixture
def later(monkeypatch):
    """Moves the wall clock on, for both ends."""
    real, ahead = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(ahead))
    return lambda days=0, minutes=0: ahead.append(86_400 * days + 60 * minutes)


class Shop:
    """An issuer with one customer. Its mail lands in `letters`."""

    email = "buyer@example.com"

    def __init__(self, path, url):
        self.path, self.url, self.letters = path, url, []
        self.issuer_file = create_folder(path, url, "https://shop.example/offline")
        self.folder = Folder(path)
        self.desk = Desk(self.folder, self.letters.append, self.letters.append)
        self.code = sales.issue(self.folder, self.email)

    def mailed(self, pattern=r"\b\d{6}\b"):
        return re.search(pattern, self.letters[-1].body)[0]


@pytest.fixture
def port():
    """Bound but not listening, so that a connection is refused until a test serves on it."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


@pytest.fixture
def shop(tmp_path, port):
    return Shop(tmp_path / "issuer", f"http://127.0.0.1:{port.getsockname()[1]}")


@pytest.fixture
def server(shop, port, tmp_path):
    """The shop's web server. Call this to stop it."""
    port.listen()
    with Onyx(tmp_path, installed=()) as onyx:
        config = uvicorn.Config(application(onyx, shop.desk), log_config=None, ws="none")
        running = uvicorn.Server(config)
        thread = threading.Thread(target=running.run, args=[[port]])
        thread.start()

        def stop():
            running.should_exit = running.force_exit = True
            thread.join()

        yield stop
        stop()


class Device(Scratch):
    def __init__(self, path, shop):
        super().__init__(path, installed=["onyx-license"])
        self.shop = shop
        self.home.mkdir()
        settings = {"onyx.license.issuerFile": str(shop.issuer_file)}
        (self.home / "settings.json").write_text(json.dumps(settings))

    def license(self, *arguments, **options):
        return self.run("license", *map(str, arguments), **options)

    @property
    def tier(self):
        return json.loads(self.license("status", "--json").stdout)["tier"]

    @property
    def pill(self):
        return {item.name: item.text for item in self.open().status()}.get("tier")

    def activate(self):
        purchase = ["activate", self.shop.code, "--email", self.shop.email]
        assert self.license(*purchase).exit_code == 0
        return self.license(*purchase, "--verification", self.shop.mailed())

    def offline_file(self):
        machine = self.license("machine-id").stdout.strip()
        terms = ["--email", self.shop.email, "--machine", machine]
        file = self.root / "pro.onyxlicense"
        file.write_text(self.license("issuer", "offline-file", self.shop.path, *terms).stdout)
        return file


@pytest.fixture
def device(tmp_path, shop):
    with Device(tmp_path / "first", shop) as device:
        yield device


@pytest.fixture
def other_device(tmp_path, shop):
    with Device(tmp_path / "second", shop) as device:
        yield device


@pytest.fixture
def offline(device):
    assert device.license("activate-file", device.offline_file()).exit_code == 0
    return device


@pytest.fixture
def online(device, server):
    assert device.activate().exit_code == 0
    return device
