import sqlite3
from contextlib import closing

import numpy as np
import pytest

from onyx_kernel import Host
from onyx_rag._embedding.vectors import Vectors


def embedded_by_index(scratch, embedder):
    before = len(embedder.texts)
    assert scratch.run("index", plugins=[embedder]).exit_code == 0
    return embedder.texts[before:]


def test_vectors_find_what_words_cannot(scratch, embedder, found):
    assert found("brake", plugins=[embedder]) == []
    assert embedder.texts == []
    embedded_by_index(scratch, embedder)
    assert found("brake", plugins=[embedder])[0] == "shop/limits.js"
    logged = [(e.name, e.count, e.outcome) for e in embedder.events if e.kind == "embed"]
    assert logged == [("index", 4, "ok"), ("query", 1, "ok")]


def test_only_changed_chunks_are_embedded_again(scratch, embedder):
    def module(*names):
        return "\n\n".join(f"def {name}():\n" + "    do_something_long()\n" * 50 for name in names)

    scratch.write({"jobs.py": module("one", "two", "three")})
    embedded_by_index(scratch, embedder)
    scratch.write({"jobs.py": module("new", "one", "two", "three")})
    assert [text.split()[0] for text in embedded_by_index(scratch, embedder)] == ["new"]
    (scratch.root / "shop").rename(scratch.root / "store")
    assert embedded_by_index(scratch, embedder) == []
    for branch in (module("one"), module("new", "one", "two", "three")):
        scratch.write({"jobs.py": branch})
        assert embedded_by_index(scratch, embedder) == []


@pytest.mark.parametrize(("hidden", "left"), [("limits.js", 3), ("*", 0)])
def test_hiding_a_file_removes_its_path_and_vectors(scratch, embedder, found, hidden, left):
    embedded_by_index(scratch, embedder)
    scratch.write({".onyxnoai": hidden})
    assert "shop/limits.js" not in found("brake", plugins=[embedder])
    [stored] = scratch.home.rglob("vectors-*.npz")
    (vectors := Vectors(stored, Host())).reload()
    assert len(vectors.keys) == left
    assert not [file for file in stored.parent.iterdir() if b"limits" in file.read_bytes()]
    scratch.write({".onyxnoai": ""})
    assert len(embedded_by_index(scratch, embedder)) == 4 - left
    assert found("brake", plugins=[embedder])[0] == "shop/limits.js"


def test_a_new_file_is_found_before_it_has_a_vector(scratch, embedder, found):
    embedded_by_index(scratch, embedder)
    scratch.write({"new.py": "def refund_invoice(): pass"})
    assert found("refund invoice", plugins=[embedder])[0] == "new.py"


def test_an_interrupted_index_resumes(scratch, embedder):
    scratch.write({f"f{n}.py": f"value = {n}" for n in range(96)})
    embedder.fail_after = 64
    assert scratch.run("index", plugins=[embedder]).exit_code == 130
    assert "vectors 64%" in scratch.run("status").stdout
    embedder.fail_after = None
    assert len(embedded_by_index(scratch, embedder)) == 36


def test_a_change_of_model_never_mixes_vectors(scratch, embedder, found, tmp_path):
    embedded_by_index(scratch, embedder)
    (tmp_path / "other.gguf").touch()
    scratch.run("embeddings", "use", str(tmp_path / "other.gguf"))
    assert found("brake", plugins=[embedder]) == []
    assert "vectors" not in scratch.run("status").stdout
    assert len(embedded_by_index(scratch, embedder)) == 4


def test_damaged_vectors_are_made_again_with_a_notice(scratch, embedder):
    embedded_by_index(scratch, embedder)
    path = next(scratch.home.rglob("vectors-*"))
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 400] = b"\xff" * 400
    path.write_bytes(data)
    result = scratch.run("index", plugins=[embedder])
    assert "damaged" in result.stderr
    assert "Newly embedded: 4" in result.stdout


def test_without_waiting_no_model_is_asked(scratch, embedder, search):
    embedded_by_index(scratch, embedder)
    assert search(scratch.open(embedder), "invoice", wait=False)
    assert len(embedder.texts) == 4


def test_a_model_that_cannot_run_costs_one_notice(scratch, embedder, search):
    embedded_by_index(scratch, embedder)
    onyx = scratch.open()
    assert search(onyx, "invoice") == search(onyx, "invoice") != []
    assert ["needs the plugin onyx-models" in notice for notice in scratch.host.notices] == [True]


def test_unused_vectors_go_once_they_outnumber_the_rest():
    vectors, points = Vectors(None, Host()), np.random.default_rng(1).normal(size=(2100, 8))
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    vectors.add(range(2100), points)
    vectors.prune(np.arange(100, dtype=np.uint64))
    assert len(vectors.keys) == 2100
    vectors.prune(np.arange(10, dtype=np.uint64))
    assert sorted(vectors.keys) == list(range(10))
    assert vectors.nearest(points[7])[0][0] == 7


def test_files_past_the_limit_for_vectors_are_searched_by_words(scratch, embedder, found):
    limit = ("-s", "onyxcode.index.maxEmbeddedFiles=1")
    told = scratch.run(*limit, "index", plugins=[embedder]).stdout
    assert "Newly embedded: 1. By words only, past onyxcode.index.maxEmbeddedFiles: 3 files" in told
    assert found("invoice", *limit, plugins=[embedder])[0] == "shop/mail.py"


def test_an_edited_file_keeps_the_vectors_of_its_other_chunks(scratch, embedder, found):
    embedded_by_index(scratch, embedder)
    path = scratch.root / "shop/limits.js"
    path.write_text("\n" + path.read_text())
    assert found("brake", plugins=[embedder])[0] == "shop/limits.js"


@pytest.mark.parametrize("hidden", ["", "limits.js"])
def test_an_index_of_the_first_format_keeps_its_vectors(scratch, embedder, found, hidden):
    embedded_by_index(scratch, embedder)
    [new] = scratch.home.rglob("files-*.sqlite")
    old = new.with_name("files-1.sqlite")
    with closing(sqlite3.connect(old)) as database:
        database.execute("ATTACH ? AS new", [str(new)])
        database.executescript(
            "CREATE TABLE entries (path PRIMARY KEY, stamp, digest, keys, postings, checksum);"
            "INSERT INTO entries SELECT path, stamp, digest, keys, x'01', 0 FROM new.entries;"
            "CREATE TABLE notes AS SELECT * FROM new.notes;"
        )
    new.unlink()
    scratch.write({".onyxnoai": hidden})
    assert (found("brake", plugins=[embedder])[:1] == ["shop/limits.js"]) == (not hidden)
    assert not old.exists()
    assert (b"limits" in new.read_bytes()) == (not hidden)
    assert found("invoice", plugins=[embedder])[0] == "shop/mail.py"
    assert embedded_by_index(scratch, embedder) == []


def test_an_index_of_the_second_format_gets_new_words_and_keeps_its_vectors(
    scratch, embedder, found, monkeypatch
):
    monkeypatch.setattr("onyx_kernel._workspace.view._COARSEST_CLOCK_TICK", 0)
    scratch.write({"a.txt": "größe"})
    with monkeypatch.context() as earlier:
        earlier.setattr("onyx_rag._index.snapshot._ENTRIES_FORMAT", 2)
        earlier.setattr("onyx_rag._index.entry.packed_terms", lambda text: b"\4\0\0\0")
        embedded_by_index(scratch, embedder)
    assert found("GRÖSSE") == ["a.txt"]
    assert not [*scratch.home.rglob("files-2.sqlite")]
    assert embedded_by_index(scratch, embedder) == []
