import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from attrs import frozen

from onyx_kernel import OnyxError, StoredFile, replace_file


@frozen
class Tally:
    count: int


@pytest.fixture
def stored(tmp_path):
    return StoredFile(tmp_path / "new" / "tally.json", Tally)


def test_a_value_is_stored_privately_and_read_back(stored):
    assert stored.read() is None
    stored.write(Tally(3))
    assert stored.read() == Tally(3)
    assert stored.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "data",
    [b"", b"[]", b"\xff", b'{"version": 1}', b'{"version": 2, "count": 1}', b"[" * 100_000],
    ids=["empty", "list", "binary", "incomplete", "newer", "deep"],
)
def test_a_damaged_or_newer_file_is_named(stored, data):
    replace_file(stored.path, data)
    with pytest.raises(OnyxError, match=r"tally\.json"):
        stored.read()


def test_a_failed_write_leaves_the_old_file_and_no_litter(stored, monkeypatch, raising):
    stored.write(Tally(1))
    monkeypatch.setattr(os, "fsync", lambda fd: raising(OSError(28, "No space left"))())
    with pytest.raises(OnyxError, match="No space left"):
        stored.write(Tally(2))
    assert (stored.read(), os.listdir(stored.path.parent)) == (Tally(1), ["tally.json"])


def test_no_update_under_the_lock_is_lost(stored):
    def add(_):
        with stored.locked():
            stored.write(Tally((stored.read() or Tally(0)).count + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(12)))
    assert stored.read() == Tally(12)
