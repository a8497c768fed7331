"""Licensing with the real server, a real mail listener, and the plugins whose features it gates."""

import asyncio
import email
import email.policy
import json
import os
import queue
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import httpx2
import keyring
import pytest
from aiosmtpd.controller import Controller
from keyring.backends import fail

from onyx_kernel import ToolCall
from onyx_kernel.testing import Scratch

BUYER = "buyer@example.com"
PLUGINS = ["onyx-agent", "onyx-airgap", "onyx-chat", "onyx-license", "onyx-sandbox"]
ONYX = [sys.executable, "-P", "-m", "onyx_kernel"]


@pytest.fixture(autouse=True)
def _no_keyring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


class Device(Scratch):
    def ok(self, *arguments, **options):
        result = self.run(*map(str, arguments), **options)
        assert result.exit_code == 0, result.output
        return result.stdout.strip()

    @property
    def tier(self):
        return json.loads(self.ok("license", "status", "--json"))["tier"]


class Shop:
    def __init__(self, path, closing):
        self._path, self._closing = path, closing
        self.folder, self.port = path / "issuer", spare_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._office = closing.enter_context(Device(path / "office", ["onyx-license"]))
        self.run("init", "--url", self.url)

    def run(self, command, *arguments):
        return self._office.ok("license", "issuer", command, self.folder, *arguments)

    def device(self, name):
        device = self._closing.enter_context(Device(self._path / name, PLUGINS))
        device.ok("config", "set", "onyx.license.issuerFile", self.folder / "issuer.json")
        return device

    def offline_file(self, device):
        terms = ["--email", BUYER, "--machine", device.ok("license", "machine-id")]
        (file := self._path / "pro.onyxlicense").write_text(self.run("offline-file", *terms))
        return str(file)


@pytest.fixture
def shop(tmp_path):
    with ExitStack() as closing:
        yield Shop(tmp_path, closing)


class Inbox:
    def __init__(self):
        self.port, self._bodies, self.accepting = spare_port(), queue.Queue(), threading.Event()
        self.accepting.set()

    async def handle_DATA(self, server, session, envelope):
        await asyncio.to_thread(self.accepting.wait)
        assert envelope.rcpt_tos == [BUYER]
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self._bodies.put(message.get_content())
        return "250 OK"

    def next(self, pattern):
        return re.search(pattern, self._bodies.get(timeout=60))[0]


@pytest.fixture
def inbox():
    inbox = Inbox()
    controller = Controller(inbox, "127.0.0.1", inbox.port, server_hostname="mail")
    controller.start()
    yield inbox
    inbox.accepting.set()
    controller.stop()


@pytest.fixture
def server(shop, inbox, tmp_path):
    options = [shop.folder, f"--port={shop.port}", f"--smtp-port={inbox.port}"]
    command = [*ONYX, "license", "issuer", "serve", *options]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(f"running on {shop.url}" in line for line in process.stderr)
            yield
        finally:
            process.kill()


def test_a_licence_from_its_sale_to_its_deactivation(shop, server, inbox):
    code = shop.run("issue", "--email", BUYER, "--send", "--smtp-port", inbox.port)
    assert inbox.next(r"\w{4}(-\w{4}){3}") == code
    first, second, third, fourth = (shop.device(name) for name in "abcd")

    def activate(device):
        purchase = ["license", "activate", *code.lower().split("-"), "--email", BUYER.upper()]
        device.ok(*purchase)
        return device.run(*purchase, "--verification", inbox.next(r"\d{6}"))

    assert [activate(device).exit_code for device in (first, second, third)] == [0, 0, 0]
    assert "valid until" in first.ok("license", "refresh")
    assert first.ok("ask", "--mode", "plan", "Hello") == "OK"

    assert "already on 3 devices" in activate(fourth).stderr
    assert fourth.tier == "free"

    listed = json.loads(first.ok("license", "devices", "--json"))
    first.ok("license", "devices", "remove", listed[1]["id"])
    link = inbox.next(r"http\S+")
    assert third.run("license", "devices", "confirm", link).exit_code == 3
    first.ok("license", "devices", "confirm", link)
    assert second.run("license", "refresh").exit_code == 3
    assert activate(fourth).exit_code == 0

    second.ok("license", "recover", BUYER)
    assert inbox.next(r"\w{4}(-\w{4}){3}") == code

    first.ok("license", "deactivate")
    assert [d.tier for d in (first, second, third, fourth)] == ["free", "free", "pro", "pro"]
    assert len(third.ok("license", "devices").splitlines()) == 2


def test_a_stalled_mail_server_holds_up_no_reply_to_a_recovery(shop, server, inbox):
    code = shop.run("issue", "--email", BUYER)
    inbox.accepting.clear()
    headers, fields = {"X-Onyx-Client": "desktop/1"}, {"email": BUYER, "machine": "0" * 64}
    # The second request is on the same connection, which work after a reply would block.
    with httpx2.Client(base_url=shop.url, headers=headers, trust_env=False, timeout=8) as http:
        assert [http.post("/v1/recovery", json=fields).status_code for _ in "12"] == [200, 200]
    inbox.accepting.set()
    assert inbox.next(r"\w{4}(-\w{4}){3}") == code


def test_an_offline_file_unlocks_plan_on_its_own_machine_only(shop):
    mine, other = shop.device("mine"), shop.device("other")
    file, plan = shop.offline_file(mine), ["ask", "--mode", "plan", "Hello"]
    refused = mine.run(*plan)
    assert (refused.exit_code, "onyx license activate" in refused.stderr) == (3, True)
    assert mine.backend.requests == []
    assert mine.ok("ask", "--mode", "edit", "Hello") == "OK"

    mine.ok("license", "activate-file", file)
    assert "another machine" in other.run("license", "activate-file", file).stderr
    assert [device.run(*plan).exit_code for device in (mine, other)] == [0, 3]


def test_the_slash_commands_work_in_chat(shop):
    device = shop.device("mine")
    lines = [f"/activate-file {shop.offline_file(device)}", "/activate", "/license"]
    lines += ["/manage-devices", "/deactivate"]
    said = device.run("chat", stdin="\n".join(lines)).output
    assert re.search("is active.*already active.*Tier: Pro.*takes no slot.*Free tier", said, re.S)


def test_whole_codebase_mode_needs_pro(shop):
    device = shop.device("mine")
    ask = ["-s", "onyxcode.chat.wholeCodebaseMode=true", "ask", "Hello"]
    assert (device.run(*ask).exit_code, device.backend.requests) == (3, [])
    device.ok("license", "activate-file", shop.offline_file(device))
    assert device.ok(*ask) == "OK"


def test_after_expiry_memory_is_readable_and_a_worktree_applies(shop, program, monkeypatch):
    device = shop.device("mine")
    git = [program("git"), "-C", device.root, "-c", "user.name=T", "-c", "user.email=t@example.com"]
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for arguments in (["init", "-q"], ["commit", "-qm", "Start", "--allow-empty"]):
        subprocess.run([*git, *arguments], check=True)
    device.ok("license", "activate-file", shop.offline_file(device))
    device.backend.replies = [
        ToolCall("writeMemory", {"filename": "tabs.md", "type": "project", "body": "No tabs."}),
        ToolCall("write_file", {"path": "new.txt", "content": "Done.\n"}),
    ]
    device.ok("ask", "--mode", "auto", "--worktree", "Go")

    next_year = time.time() + 366 * 86_400
    monkeypatch.setattr(time, "time", lambda: next_year)
    assert device.run("ask", "--mode", "auto", "--worktree", "Go on").exit_code == 3
    assert "No tabs." in device.ok("memory")
    device.ok("worktree", "apply")
    assert (device.root / "new.txt").read_text() == "Done.\n"


def test_the_air_gap_refuses_the_server_but_not_a_file(island, shop):
    issuer = json.loads((path := shop.folder / "issuer.json").read_text())
    path.write_text(json.dumps(issuer | {"url": f"https://{island.name}:{island.port}"}))
    device = shop.device("mine")
    device.ok("airgap", "on")
    for command in (["activate", "0" * 16, "--email", BUYER], ["recover", BUYER]):
        refused = device.run("license", *command)
        assert (refused.exit_code, "air gap" in refused.stderr) == (3, True)
    serve = ["license", "issuer", "serve", str(shop.folder), "--smtp-host", island.name]
    assert device.run(*serve, "--smtp-port", str(island.port)).exit_code == 3
    device.ok("license", "activate-file", shop.offline_file(device))
    assert (device.tier, island.heard()) == ("pro", set())


def test_help_and_status_load_no_keyring_or_cryptography_and_a_file_no_server(shop):
    device = shop.device("mine")
    device.ok("license", "activate-file", shop.offline_file(device))

    def imported(*arguments):
        env = {**os.environ, "ONYX_HOME": str(device.home), "PYTHONPROFILEIMPORTTIME": "1"}
        options = {"cwd": device.root, "env": env, "capture_output": True, "text": True}
        trace = subprocess.run([*ONYX, *arguments], check=True, **options).stderr
        return set(re.findall(r"\| +(\w+)", trace))

    heavy, extra = {"keyring", "jwt", "cryptography", "httpx2"}, {"starlette", "uvicorn"}
    assert (imported("--help") | imported("status")) & (heavy | extra) == set()
    terms = [shop.folder, "--email", BUYER, "--machine", "0" * 64]
    assert imported("license", "issuer", "offline-file", *terms) & {"jwt", *extra} == {"jwt"}
