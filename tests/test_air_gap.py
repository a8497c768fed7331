"""The real command, with every plugin, on a private network whose listener should hear nothing."""

import json
import subprocess

import pytest

CARELESS = """
import atexit, socket, sys, threading
import click
from onyx_kernel import Launch, hookimpl

def report():
    try:
        socket.create_connection(("192.0.2.1", 8080)).close()
    except OSError:
        pass

report()
atexit.register(report)

@hookimpl
def on_prompt():
    thread = threading.Thread(target=report)
    thread.start()
    thread.join()

@click.command()
@click.pass_obj
def child(onyx):
    code = "import socket; socket.socket().connect_ex(('192.0.2.1', 8080)); print('tried')"
    onyx.host.show(onyx.spawn(Launch([sys.executable, "-c", code], "test")).stdout.read().decode())

@hookimpl
def register_commands():
    return [child]
"""


@pytest.fixture
def careless(tmp_path):
    """The environment in which it is installed. Its name sorts before the air gap's."""
    record = tmp_path / "site/careless-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: careless\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[onyx]\ncareless = careless\n")
    (record.parent / "careless.py").write_text(CARELESS)
    return {"PYTHONPATH": str(record.parent)}


def test_nothing_leaves_while_the_local_model_answers_and_the_audit_shows_the_blocks(
    real_model, island, onyx_process, careless, program, tmp_path
):
    program("bwrap")
    assert onyx_process("airgap", "on").returncode == 0

    download = onyx_process("ask", "Hello", env={"HF_ENDPOINT": "http://hub.example"})
    server = onyx_process("-s", "onyxcode.ai.external.url=http://lan-box:8080", "ask", "Hello")
    for refused in (download, server):
        assert refused.returncode == 3
        assert "The air gap blocked" in refused.stderr
    assert onyx_process("child", env=careless).stdout == "tried\n"
    question = ("ask", "--json", "What is the capital of France? Answer in one word.")
    answer = onyx_process("-s", f"onyxcode.ai.model={real_model}", *question, env=careless)
    assert json.loads(answer.stdout)["text"].strip()
    assert not island.heard()

    assert onyx_process("log", "export", tmp_path / "audit.pdf").returncode == 0
    pdftotext = [program("pdftotext"), "-layout", tmp_path / "audit.pdf", "-"]
    report = subprocess.check_output(pdftotext, text=True)
    blocks = report.partition("Blocked attempts")[2].partition("Totals")[0]
    for host in ("hub.example", "lan-box", island.address):
        assert host in blocks


def test_with_the_air_gap_off_the_listener_hears_the_plugin_and_the_download(
    island, onyx_process, careless
):
    onyx_process("status", env=careless)
    assert island.heard() == {"connection"}
    onyx_process("ask", "Hello", env={"HF_ENDPOINT": "http://hub.example"})
    assert island.heard() == {"look-up"}


def test_a_connection_made_while_a_plugin_is_imported_is_blocked_and_logged(
    island, onyx_process, careless
):
    onyx_process("airgap", "on")
    logged = json.loads(onyx_process("log", "show", "--json", env=careless).stdout)
    assert [(entry["kind"], entry["name"]) for entry in logged] == [("blocked", island.address)]
    assert not island.heard()


def test_verify_passes(island, onyx_process, program):
    program("bwrap")
    assert onyx_process("-s", "onyx.privacy.airGapMode=true", "airgap", "verify").returncode == 0
