import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import psutil
import pytest

from onyx_kernel import Verdict, hookimpl
from onyx_rag._embedding.folder import EmbeddingsFolder


@pytest.fixture
def hub(monkeypatch):
    """It has only the starter. Gives the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(200 if "MiniLM" in self.path else 403)
            self.send_header("Content-Length", "4")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"data")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield asked
        server.shutdown()


@pytest.fixture(autouse=True)
def memory(monkeypatch):
    size = SimpleNamespace(total=8 << 30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: size)
    return size


def test_a_refused_default_falls_back_to_the_starter_once(scratch, hub, tmp_path):
    scratch.installed = ["onyx-rag", "onyx-models"]
    onyx = scratch.open(settings={"onyxcode.ai.modelsPath": str(tmp_path / "carried")})
    installed = EmbeddingsFolder(onyx).install_chosen(onyx.new_turn())
    assert installed.folder == tmp_path / "carried/embeddings/all-minilm-l6-v2"
    assert "Using the smaller" in scratch.host.notices[0]
    hub.clear()
    assert EmbeddingsFolder(onyx).install_chosen(onyx.new_turn()) == installed
    assert hub == []


@pytest.mark.parametrize("name", ["nomic-embed-text-v1.5", "nomic-embed-code", "missing.gguf"])
def test_a_model_that_cannot_be_had_is_not_chosen(scratch, hub, name):
    result = scratch.run("embeddings", "use", name)
    assert (result.exit_code, name in result.stderr) == (1, True)
    assert not (scratch.home / "settings.json").exists()


def test_the_largest_model_is_offered_only_where_it_fits(scratch, memory):
    assert "nomic-embed-code" not in scratch.run("embeddings", "list").stdout
    memory.total = 15.5 * 2**30
    listed = json.loads(scratch.run("embeddings", "list", "--json").stdout)
    assert "nomic-embed-code" in [row["name"] for row in listed]
    assert [row["name"] for row in listed if row["active"]] == ["jina-v2-base-code"]


def test_when_the_door_is_shut_search_goes_by_words_and_says_so_once(scratch, hub):
    class Shut:
        @hookimpl
        def on_egress(self):
            return Verdict("deny", "No network.")

    result = scratch.run("index", plugins=[Shut()])
    assert (result.exit_code, result.stderr.count("words only"), hub) == (0, 1, [])
    result = scratch.run("search", "invoice", plugins=[Shut()])
    assert ("shop/mail.py" in result.stdout, result.stderr) == (True, "")


def test_under_the_air_gap_nothing_is_downloaded(island, onyx_process):
    result = onyx_process(
        "-s", "onyx.privacy.airGapMode=true", "index", env={"HF_ENDPOINT": island.url}
    )
    assert (result.returncode, island.heard()) == (0, set())
    assert "words only. The air gap blocked" in result.stderr
