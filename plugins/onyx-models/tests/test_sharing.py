"""One engine for all clients of a home. Its models are tiny, and write noise for ever."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import psutil
import pytest
from attrs import evolve

from onyx_kernel import Confinement, Launch, OnyxError, Prompt, RawPrompt, Refused, Sampling
from onyx_models._engine import launch
from onyx_models._engine.clients import Peer
from onyx_models._store.integrity import Hashes

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no Unix sockets")

NOBODY = {"pid": None, "clients": 0, "models": []}
SECRET = "The made-up launch code is 4417. " * 8
ENDLESS = Sampling(temperature=0, choices=("a" * 15_000, "a" * 15_000 + "b"))
RAMBLER = """
import sys, onyx_kernel as k
chosen = {"onyxcode.ai.model": sys.argv[2], "onyxcode.ai.threads": 1}
onyx = k.Onyx(sys.argv[1], installed=["onyx-models"], settings=chosen, owns_process=True)
for text in onyx.complete(k.RawPrompt(("a",), onyx.new_turn(), max_tokens=9000)):
    print(1, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def client(local, tiny, scratch):
    yield lambda model=None, **more: local(model or tiny(), engine="shared", threads=1, **more)
    scratch.run("engine", "stop")


@pytest.fixture
def status(scratch):
    return lambda: json.loads(scratch.run("engine", "status", "--json").stdout)


def ask(onyx, text="Hi", session=None):
    turn = evolve(onyx.new_turn(), session=session)
    return onyx.generate(Prompt(text, turn, sampling=Sampling(max_tokens=8, temperature=0))).read()


def complete(onyx):
    return onyx.complete(RawPrompt((SECRET,), onyx.new_turn(), max_tokens=4)).read()


def ramble(onyx):
    return onyx.generate(Prompt("Go on.", onyx.new_turn(), sampling=ENDLESS))


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_clients_that_start_at_once_share_one_model_and_the_engine_ends_with_them(
    client, status, scratch
):
    assert status() == NOBODY
    clients = [client(), client(), client(contextSize=512)]
    with ThreadPoolExecutor() as pool:
        assert len({done.text for done in pool.map(ask, clients)}) == 1
    found = status()
    assert (found["clients"], found["models"]) == (3, ["full"])
    assert [onyx.model(onyx.new_turn()).window for onyx in clients] == [16_384, 16_384, 512]
    assert stat.S_IMODE((scratch.home / "sockets").stat().st_mode) == 0o700
    assert psutil.Process(found["pid"]).net_connections("inet") == []
    assert psutil.Process() not in psutil.Process(found["pid"]).parents()
    for onyx in clients:
        onyx.close()
    until(lambda: has_ended(found["pid"]))
    assert status() == NOBODY


def test_each_client_reuses_its_own_text_and_never_anothers(client):
    one, other = client(), client()
    for request in (lambda onyx: ask(onyx, SECRET), complete):
        first, others, again = map(request, (one, other, one))
        assert (first.tokens_cached, others.tokens_cached) == (0, 0)
        assert (again.text, again.tokens_cached) == (first.text, again.tokens_in - 1)


def test_past_the_memory_budget_an_idle_clients_slot_goes_to_disk(client, scratch, monkeypatch):
    monkeypatch.setattr(launch, "_parked_bytes", lambda weights: 0)
    one, other = client(), client()
    first = ask(one, SECRET)
    ask(other)
    assert len(list((scratch.home / "prompt-cache").iterdir())) == 1
    assert ask(one, SECRET).text == first.text


def test_a_session_that_any_process_deletes_leaves_the_engine(client, local, scratch):
    one, other = client(), client()
    ask(one, SECRET, "doomed")
    ask(other, SECRET.upper(), "spared")
    local().collect("forget_session", session="doomed")
    assert ask(one, SECRET).tokens_cached == 0
    assert ask(other, SECRET.upper(), "spared").tokens_cached > 200


def test_a_kill_switch_or_a_cancellation_stops_only_that_clients_reply(client, status, scratch):
    one = client()
    switched, scratch.root = scratch.root, scratch.root.with_name("other")
    scratch.root.mkdir()
    other = client()
    usual = ask(other).text
    with ThreadPoolExecutor() as pool, ramble(other) as others:
        reading, others_reading = pool.submit(ramble(one).read), pool.submit(others.read)
        assert scratch.run("-C", str(switched), "ai", "off").exit_code == 0
        with pytest.raises(Refused):
            reading.result()
        assert complete(other).tokens_out
        assert not others_reading.done()
        others.request.prompt.turn.cancellation.cancel()
        assert others_reading.result().finish_reason == "cancelled"
    assert ask(other).text == usual


def test_a_client_that_hangs_or_is_killed_in_mid_reply_holds_up_nobody(client, status, tiny):
    usual, pid = ask(onyx := client()).text, status()["pid"]
    argv = [sys.executable, "-c", RAMBLER, onyx.workspace.root, tiny()]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as rambler:
        try:
            assert rambler.stdout.readline()
            rambler.send_signal(signal.SIGSTOP)
            assert (status()["clients"], ask(onyx).text) == (2, usual)
        finally:
            rambler.kill()
    until(lambda: status()["clients"] == 1)
    assert (ask(onyx).text, status()["pid"]) == (usual, pid)


def test_what_a_client_has_not_read_waits_for_it_in_order():
    ours, theirs = socket.socketpair()
    peer, sent = Peer(ours), [{"id": n, "text": "x" * n} for n in range(2000)]
    for message in sent:
        peer.send(message["id"], message)
    peer.hang_up()
    with theirs, theirs.makefile("rb") as lines:
        assert list(map(json.loads, lines)) == sent
    assert list(peer.requests()) == []


def test_a_chat_prefill_writes_nothing_and_keeps_its_progress_when_cancelled(client):
    one, text = client(), "Read this. " * 400
    one.model(turn := one.new_turn())
    one.host.progress = lambda label: nullcontext(lambda *counts: turn.cancellation.cancel())
    cancelled = one.generate(Prompt(text, turn, sampling=Sampling(max_tokens=0))).read()
    assert (cancelled.finish_reason, ask(one, text).tokens_cached >= 64) == ("cancelled", True)
    whole = one.generate(Prompt(SECRET, one.new_turn(), sampling=Sampling(max_tokens=0))).read()
    assert (whole.text, ask(one, SECRET).tokens_cached) == ("", whole.tokens_in - 1)


def test_commands_under_the_air_gap_share_a_confined_engine_and_a_real_model(
    onyx_process, status, scratch, real_model, program, monkeypatch, request
):
    monkeypatch.setenv("PATH", os.path.dirname(program("bwrap")), prepend=os.pathsep)
    scratch.installed = ["onyx-models"]
    request.addfinalizer(lambda: scratch.run("engine", "stop"))
    chosen = {"ai.model": real_model, "ai.threads": 1, "chat.maxTokens": 2}
    options = [f"-sonyxcode.{key}={value}" for key, value in chosen.items()]
    options.append("-sonyx.privacy.airGapMode=true")
    assert onyx_process(*options, "engine", "start").returncode == 0
    pid = status()["pid"]
    asked = onyx_process(*options, "ask", "Hi")
    assert asked.stdout.strip(), asked.stderr
    assert status() == {"pid": pid, "clients": 0, "models": [real_model.stem]}
    assert os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net")


def test_a_damaged_library_is_refused_although_the_engine_is_running(client, monkeypatch):
    ask(client())
    monkeypatch.setattr(Hashes, "of", lambda self, path: "another")
    with pytest.raises(Refused, match="no longer has the SHA-256 it was installed with"):
        ask(client())


def test_a_started_engine_keeps_its_model_until_it_is_stopped(client, status, scratch):
    assert scratch.run("engine", "start").exit_code == 0
    with client() as onyx:
        ask(onyx)
    found = status()
    assert (found["clients"], found["models"]) == (0, ["full"])
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(ramble(client()).read)
        time.sleep(0.1)
        assert status() == found | {"clients": 1}
        assert scratch.run("engine", "stop").exit_code == 0
        with pytest.raises(OnyxError, match="`onyx engine stop` ended it"):
            reading.result()
    assert status() == NOBODY


def test_a_killed_engine_is_reported_and_its_stale_socket_replaced(client, status):
    usual, pid = ask(onyx := client()).text, status()["pid"]
    threading.Timer(0.1, os.kill, [pid, signal.SIGKILL]).start()
    with pytest.raises(OnyxError, match=r"full\.gguf: The engine stopped: Killed"):
        ramble(onyx).read()
    assert status() == NOBODY
    assert ask(onyx).text == usual


def test_another_version_takes_the_socket_and_the_old_engine_serves_on(client, status, monkeypatch):
    ask(old := client(), SECRET)
    pid = status()["pid"]
    monkeypatch.setattr(launch, "_version", lambda onyx: "next")
    ask(client())
    assert status()["pid"] not in (pid, None)
    assert ask(old, SECRET).tokens_cached > 200
    old.close()
    until(lambda: has_ended(pid))


def test_a_long_home_with_a_stranger_on_its_socket_is_mended(client, status, scratch, monkeypatch):
    scratch.home /= "a long name " * 12
    (folder := scratch.home / "sockets").mkdir(0o755, parents=True)
    (folder / "engine.log").touch()
    monkeypatch.chdir(folder)
    with socket.create_server("engine", family=socket.AF_UNIX) as stranger:
        threading.Thread(target=lambda: stranger.accept()[0].sendall(b"[1]\n"), daemon=True).start()
        ask(client())
    assert (status()["clients"], stat.S_IMODE(folder.stat().st_mode)) == (1, 0o700)


def test_an_embedded_onyx_and_one_that_cannot_share_keep_a_private_child(
    client, local, tiny, status, scratch
):
    assert ask(local(tiny(), threads=1)).tokens_out
    assert status() == NOBODY
    (scratch.home / "sockets").symlink_to(scratch.root)
    assert ask(client()).tokens_out
    assert list(scratch.root.iterdir()) == []
    assert "cannot be shared" in scratch.run("engine", "start").stderr


def test_a_sandboxed_client_gets_an_engine_with_no_network_that_commands_cannot_reach(
    client, status, scratch, program, monkeypatch
):
    ask(client())
    monkeypatch.setenv("PATH", os.path.dirname(program("bwrap")), prepend=os.pathsep)
    scratch.installed = ["onyx-models", "onyx-sandbox"]
    ask(onyx := client())
    assert os.readlink(f"/proc/{status()['pid']}/ns/net") != os.readlink("/proc/self/ns/net")
    code = "import socket; print(socket.socket(socket.AF_UNIX).connect_ex('sockets/engine'))"
    command = Launch([sys.executable, "-c", code], "shell", cwd=scratch.home)
    assert int(onyx.run(command, seconds=30).stdout) == 0
    assert int(onyx.run(command, seconds=30, confine=Confinement()).stdout) != 0
