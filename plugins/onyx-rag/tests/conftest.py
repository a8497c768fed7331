import json
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

from onyx_kernel import GgufEmbedder, Onyx, Retriever, hookimpl
from onyx_rag._embedding.catalog import STARTER
from onyx_rag._embedding.folder import EmbeddingsFolder
from onyx_rag._text.terms import words

SHOP = {
    "shop/basket.py": "def basketTotal(items):\n    return sum(item.price for item in items)\n",
    "shop/mail.py": "def send_invoice(address):\n    smtp.deliver(address, render('invoice'))\n",
    "shop/limits.js": "function throttle(client) {\n  return client.tokens > 0;\n}\n",
    "README.md": "Hello! This is a small shop.\n",
}


class WordEmbedder:
    """Stands in for onyx-models. To it, "brake" means "throttle"."""

    def __init__(self):
        self.texts, self.events, self.fail_after = [], [], None

    @hookimpl
    def register_services(self):
        return {GgufEmbedder: lambda: self}

    @hookimpl
    def on_event(self, event):
        self.events.append(event)

    def embed(self, model, texts, turn):
        if self.fail_after is not None and len(self.texts) >= self.fail_after:
            raise KeyboardInterrupt
        self.texts += texts
        vectors = np.zeros((len(texts), 64 * len(model.stem)))
        for vector, text in zip(vectors, texts, strict=True):
            for word in words(text.replace("brake", "throttle")):
                vector[zlib.crc32(word.encode()) % len(vector)] += 1
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).tolist()


@pytest.fixture
def scratch(scratch):
    scratch.installed = ["onyx-rag"]
    scratch.write(SHOP)
    return scratch


@pytest.fixture
def embedder(scratch, tmp_path):
    (tmp_path / "words.gguf").touch()
    assert scratch.run("embeddings", "use", str(tmp_path / "words.gguf")).exit_code == 0
    return WordEmbedder()


@pytest.fixture
def found(scratch):
    """The paths that a new `onyx search` prints."""

    def search(query, *options, plugins=()):
        result = scratch.run(*options, "search", "--json", query, plugins=plugins)
        assert result.exit_code == 0, result.stderr
        return [hit["path"] for hit in json.loads(result.stdout)]

    return search


@pytest.fixture
def search():
    def run(onyx, query, turn=None, **options):
        return onyx.get(Retriever).search(query, turn or onyx.new_turn(), **options)

    return run


@pytest.fixture(scope="session")
def downloaded_embedders(tmp_path_factory):
    """A folder that holds the real starter model. It is downloaded once, and kept between runs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "onyx-tests"
    folder, chosen = tmp_path_factory.mktemp("download"), {"onyxcode.ai.modelsPath": str(cache)}
    with Onyx(folder, home=folder, installed=["onyx-rag", "onyx-models"], settings=chosen) as onyx:
        return EmbeddingsFolder(onyx).install(STARTER.name, onyx.new_turn()).folder.parent


@pytest.fixture
def real_embedder(scratch, downloaded_embedders):
    (scratch.home / "models").mkdir(parents=True)
    (scratch.home / "models/embeddings").symlink_to(downloaded_embedders)
    assert scratch.run("embeddings", "use", STARTER.name).exit_code == 0
