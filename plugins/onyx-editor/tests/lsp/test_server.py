import gc
import json
import tracemalloc
from itertools import pairwise

import psutil
import pytest

from onyx_kernel import Retriever, hookimpl

NOISY = """
import os, click
from onyx_kernel import hookimpl

print("at import")

@hookimpl
def register_commands():
    def noise():
        print("in a command", flush=True)
        os.write(1, b"from native code\\n")
        assert os.read(0, 1) == b""
    return [click.Command("noise", callback=noise)]
"""
CARELESS = """
import socket, click
from onyx_kernel import hookimpl

@hookimpl
def register_commands():
    def dial():
        socket.create_connection({address!r}, 5).close()
    return [click.Command("dial", callback=dial)]
"""
STUCK = """
import threading
from onyx_kernel.testing import ScriptedBackend

class Stuck(ScriptedBackend):
    def stream(self, request):
        yield "Well, "
        threading.Event().wait()

register_backends = Stuck().register_backends
"""


def test_the_server_ends_with_its_editor_though_a_turn_will_not_stop(launch, install, until):
    install(STUCK)
    editor = launch()
    editor.initialize(editor.PANEL).begin("onyx/chat", {"text": "Go"})
    until(lambda: editor.events("text"))
    editor.process.stdin.close()
    assert editor.process.wait(60) == 1


def test_bad_parameters_are_logged_without_a_traceback(serve, caplog):
    editor = serve(installed=[])
    editor.tell("textDocument/didOpen", {"textDocument": {"text": "x = 1"}})
    with pytest.raises(editor.Failed, match="not valid"):
        editor.ask("textDocument/codeAction", {})
    editor.ask("onyx/status")
    assert caplog.records
    assert "Traceback" not in caplog.text


def test_nothing_but_protocol_reaches_stdout(launch, install, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    install(NOISY)
    editor = launch(**{"onyxcode.autocomplete.debounceMs": 123}).initialize()
    editor.run("onyx.noise")
    editor.run("onyx.config.get", "onyxcode.autocomplete.debounceMs")
    assert "123" in editor.messages
    editor.ask("shutdown")
    editor.tell("exit")
    assert editor.process.wait(60) == 0
    assert editor.junk == []


def test_the_air_gap_of_the_editors_project_covers_the_server(island, launch, install, scratch):
    install(CARELESS.format(address=(island.address, island.port)))
    editor = launch().initialize()
    editor.run("onyx.dial")
    assert island.heard() == {"connection"}
    scratch.write({".onyx/settings.json": '{"onyx.privacy.airGapMode": true}'})
    with pytest.raises(editor.Failed, match="air gap"):
        editor.run("onyx.dial")
    assert not island.heard()


def test_unreadable_settings_stop_the_start_with_their_name(serve, scratch):
    scratch.write({".onyx/settings.json": "{"})
    with pytest.raises(Exception, match=r"settings\.json"):
        serve()


def test_background_work_starts_with_the_editor(serve, until):
    class Background:
        @hookimpl
        def register_services(self):
            return {Retriever: lambda: self}

        @hookimpl
        def status_items(self):
            started.add("licence")

        def keep_fresh(self):
            started.add("index")

    started = set()
    serve(Background(), installed=[])
    until(lambda: started == {"licence", "index"})


def test_edits_leave_nothing_behind(serve):
    def held_after(edits):
        for _ in range(edits):
            editor.change("a.py", editor.span(0, 0, 0, 1), "y")
        editor.complete("a.py", 0, 1)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    editor = serve(installed=[])
    editor.open("a.py", "x = 1\n")
    held_after(10)
    tracemalloc.start()
    try:
        # A leak shows in every stretch. A table of the interpreter's that grows shows in one.
        held = map(held_after, [10, 200, 200])
        assert any(after - before < 50_000 for before, after in pairwise(held))
    finally:
        tracemalloc.stop()


def test_a_killed_engine_comes_back_and_ends_with_the_editor(
    launch, real_model, until, onyx_process
):
    def completes(text):
        editor.open("a.py", text)
        return editor.complete("a.py", 1, 7, trigger=1)

    def engine():
        pid = json.loads(onyx_process("engine", "status", "--json").stdout)["pid"]
        assert pid
        return psutil.Process(pid)

    editor = launch(**{"onyxcode.ai.model": str(real_model)}).initialize()
    assert completes("def add(a, b):\n    ret")
    engine().kill()
    until(lambda: completes("def double(x):\n    ret"))
    second = engine()
    editor.process.stdin.close()
    editor.process.wait(60)
    assert not psutil.wait_procs([second], 30)[1]
