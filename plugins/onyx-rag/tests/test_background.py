import shutil
import threading
import time

from onyx_kernel import Retriever
from onyx_rag._parts import Parts


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_vectors_fill_in_unasked_and_follow_edits_in_silence(scratch, embedder, search):
    scratch.write({"large.txt": "word " * 400})
    onyx = scratch.open(embedder, settings={"onyxcode.index.maxFileSizeKB": 1})
    onyx.get(Retriever).keep_fresh()
    until(lambda: "vectors 100%" in onyx.status()[-1].text)
    scratch.write({"new/deep/refund.py": "def refund(): pass"})
    until(lambda: any("refund" in text for text in embedder.texts))
    assert scratch.host.notices == []
    assert search(onyx, "brake")[0].path == "shop/limits.js"
    assert "leaves out 1 file" in scratch.host.notices[0]
    onyx.close()
    assert "onyx-index" not in [thread.name for thread in threading.enumerate()]


def test_under_watch_every_kind_of_change_is_seen(scratch, search):
    (scratch.root / "empty").mkdir()
    onyx = scratch.open()
    index = onyx.get(Parts).searcher.index
    index.is_long_lived = True

    def shows(query, paths):
        until(lambda: [hit.path for hit in search(onyx, query)] == paths)
        search(onyx, query)
        assert index.is_watching

    shows("refund", [])
    scratch.write({"empty/a.py": "refund = 1"})
    shows("refund", ["empty/a.py"])
    shutil.rmtree(scratch.root / "empty")
    scratch.write({"empty/b.py": "refund = 1"})
    shows("refund", ["empty/b.py"])
    scratch.write({"empty/b.py": "voucher = 1"})
    shows("voucher", ["empty/b.py"])
    scratch.write({".gitignore": "empty/"})
    shows("voucher", [])
