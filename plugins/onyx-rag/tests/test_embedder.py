"""With the real starter model."""

import json
import shutil

import psutil

from onyx_kernel import Confinement, Launch, Sandbox, hookimpl
from onyx_rag._embedding.worker import batches_by_length


class Confining:
    def __init__(self):
        self.seen = []

    @hookimpl
    def register_services(self):
        return {Sandbox: lambda: self}

    def confine(self, launch: Launch, confinement: Confinement):
        self.seen.append((launch.env["ORT_DISABLE_TELEMETRY"], confinement.network))
        return launch


def test_it_finds_by_meaning_in_a_child_with_no_network_or_telemetry(scratch, real_embedder, found):
    sandbox, before = Confining(), psutil.Process().children()
    assert found("cost of a shopping cart")[:1] != ["shop/basket.py"]
    scratch.run("index", plugins=[sandbox])
    assert found("cart cost")[0] == "shop/basket.py"
    assert sandbox.seen == [("1", False)]
    assert psutil.Process().children() == before


def test_the_child_exits_when_its_input_ends(scratch, real_embedder, search):
    scratch.run("index")
    before = set(psutil.Process().children())
    onyx = scratch.open()
    search(onyx, "cart")
    (child,) = onyx._children._running
    assert {process.pid for process in set(psutil.Process().children()) - before} == {child.pid}
    child.stdin.close()
    assert child.wait(30) == 0
    assert search(onyx, "cart cost")[0].path == "shop/basket.py"


def test_an_altered_model_is_not_loaded(scratch, downloaded_embedders):
    copy = shutil.copytree(downloaded_embedders, scratch.home / "models/embeddings")
    scratch.run("embeddings", "use", "All-MiniLM-L6-v2")
    with (copy / "all-minilm-l6-v2/onnx/model.onnx").open("ab") as file:
        file.write(b"x")
    result = scratch.run("index")
    assert result.exit_code == 1
    assert "does not match its SHA-256" in result.stderr
    assert json.loads(scratch.run("search", "--json", "invoice").stdout)


def test_texts_of_like_length_share_a_batch():
    assert list(batches_by_length([10, 500, 12, 510, 2000])) == [[4], [3, 1], [2, 0]]
