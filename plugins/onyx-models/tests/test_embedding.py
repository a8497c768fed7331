"""The embedder, on a real model."""

import math
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from onyx_kernel import GgufEmbedder, OnyxError, Refused

UINT32, FIRST_TOKEN = 4, 2


def embed(onyx, model, *texts):
    return onyx.get(GgufEmbedder).embed(model, texts, onyx.new_turn())


def likeness(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def with_numbers(source, path, numbers):
    """A copy that has more metadata, 32 bytes at a time so that the tensors stay aligned."""
    data, added = source.read_bytes(), b""
    for key, number in numbers.items():
        data = data.replace(key.encode(), key.upper().encode(), 1)
        for name in (key, key.ljust(64 - len(key), "_")):
            added += struct.pack(f"<Q{len(name)}sII", len(name), name.encode(), UINT32, number)
    count = int.from_bytes(data[16:24], "little") + 2 * len(numbers)
    path.write_bytes(data[:16] + count.to_bytes(8, "little") + added + data[24:])
    return path


def test_like_texts_get_like_vectors_of_length_one_whatever_came_before(local, real_model):
    texts = ["The cat sat on the mat.", "A kitten lay on the rug.", "for (i = 0; i < n; i++)", ""]
    cat, kitten, loop, empty, again = embed(local(), real_model, *texts, texts[0])
    assert [math.hypot(*vector) for vector in (cat, empty)] == pytest.approx([1, 1], abs=1e-4)
    assert likeness(cat, kitten) > likeness(cat, loop)
    assert again == pytest.approx(cat, abs=1e-5)


def test_the_pooling_that_a_file_names_is_used(local, real_model, tmp_path):
    first = with_numbers(real_model, tmp_path / "a.gguf", {"llama.pooling_type": FIRST_TOKEN})
    onyx, texts = local(), ("The cat sat down", "The program has crashed")
    assert likeness(*embed(onyx, first, *texts)) == pytest.approx(1, abs=1e-3)
    assert likeness(*embed(onyx, real_model, *texts)) < 0.99
    first.unlink()


def test_a_text_beyond_the_window_loses_its_end(local, real_model, tmp_path):
    path = with_numbers(real_model, tmp_path / "a.gguf", {"llama.context_length": 64})
    one, other = embed(local(), path, *("word " * 64 + end * 5000 for end in ("cat ", "dog ")))
    assert one == pytest.approx(other, abs=1e-5)
    path.unlink()


def test_a_model_that_was_changed_since_its_download_is_refused(local, real_model, tmp_path):
    shutil.copy(real_model.with_name("models.json"), tmp_path)
    (changed := tmp_path / real_model.name).write_bytes(b"GGUF")
    with pytest.raises(Refused, match="SHA-256"):
        embed(local(), changed, "text")


def test_a_bad_file_is_named_and_closing_leaves_no_process(local, real_model, tmp_path):
    onyx, before = local(), psutil.Process().children()
    (bad := tmp_path / "bad.gguf").write_bytes(b"text")
    with pytest.raises(OnyxError, match=r"bad\.gguf.*not a GGUF"):
        embed(onyx, bad, "text")
    assert embed(onyx, real_model, "text")
    onyx.close()
    assert psutil.Process().children() == before


def test_a_query_goes_ahead_of_indexing_and_does_not_cancel_it(local, tiny):
    onyx, model = local(threads=1), tiny()
    (expected,) = embed(onyx, model, "query")
    with ThreadPoolExecutor() as pool:
        indexing = pool.submit(embed, onyx, model, *["query"] * 300)
        while not indexing.done():
            assert embed(onyx, model, "query") == [expected]
    assert indexing.result() == [expected] * 300
