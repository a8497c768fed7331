import json
import sqlite3
import subprocess
import sys
import time

import pytest


def stored(scratch):
    return next(scratch.home.rglob("files-*.sqlite"))


def test_the_index_on_disk_holds_no_text(scratch, embedder):
    scratch.write({"config.py": "password = 'correcthorsebattery'\n"})
    scratch.run("index", plugins=[embedder])
    folder = stored(scratch).parent
    data = b"".join(path.read_bytes() for path in folder.iterdir()).lower()
    assert not [word for word in (b"horse", b"password", b"invoic", b"throttl") if word in data]
    assert folder.stat().st_mode & 0o077 == 0


def test_the_name_of_a_newly_hidden_file_leaves_the_disk(scratch, found):
    found("invoice")
    scratch.write({".onyxnoai": "mail.py"})
    found("invoice")
    assert b"mail.py" not in stored(scratch).read_bytes()


def alter(path):
    with sqlite3.connect(path) as database:
        database.execute("UPDATE entries SET terms = x'0102030405060708'")
    database.close()


@pytest.mark.parametrize(
    "damage",
    [alter, lambda p: p.write_bytes(b"junk" * 999), lambda p: p.write_bytes(p.read_bytes()[:5000])],
)
def test_a_damaged_snapshot_is_rebuilt_with_a_notice(scratch, found, damage):
    found("invoice")
    damage(stored(scratch))
    result = scratch.run("search", "invoice")
    assert "shop/mail.py" in result.stdout
    assert "damaged" in result.stderr
    assert "damaged" not in scratch.run("search", "invoice").stderr


def test_without_persistence_nothing_is_stored(scratch, embedder):
    result = scratch.run("-s", "onyxcode.index.persistEnabled=false", "index", plugins=[embedder])
    assert "Newly embedded: 4" in result.stdout
    assert not list(scratch.home.glob("projects/*/index*"))


def test_clearing_deletes_it_all_and_reindexing_starts_from_nothing(scratch, embedder):
    scratch.run("index", plugins=[embedder])
    assert "Index: 4 files, vectors 100%" in scratch.run("status").stdout
    assert "Newly embedded: 4" in scratch.run("reindex", plugins=[embedder]).stdout
    scratch.run("reindex-clear")
    assert not list(scratch.home.glob("projects/*/index"))
    assert "Index: not built" in scratch.run("status").stdout


def test_it_survives_a_kill_and_then_two_processes_at_once(scratch):
    scratch.write({f"many/f{n}.py": f"def job_{n}(): pass\n" for n in range(900)})
    command = [sys.executable, "-P", "-m", "onyx_kernel", "search", "--json", "invoice"]

    def start():
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=scratch.root, stdout=pipe, stderr=pipe, text=True)

    with start() as killed:
        while killed.poll() is None and not list(scratch.home.rglob("*.sqlite")):
            time.sleep(0.005)
        killed.kill()
    for process in [start(), start()]:
        printed, told = process.communicate()
        assert json.loads(printed)[0]["path"] == "shop/mail.py"
        assert "damaged" not in told
        assert "Could not" not in told
