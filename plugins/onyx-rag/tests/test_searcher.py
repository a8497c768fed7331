import json
import os

import pytest
from attrs import evolve

from onyx_kernel import Passage, Retriever, hookimpl
from onyx_kernel._workspace import view


def test_a_search_gives_the_text_the_lines_and_the_symbol(scratch, search):
    text = (scratch.root / "shop/basket.py").read_text().rstrip()
    best = search(scratch.open(), "total of the baskets")[0]
    assert best == Passage("shop/basket.py", 1, 2, text, 1.0, "basketTotal")


def test_a_file_saved_on_windows_gives_the_same(scratch, search):
    before = search(scratch.open(), "invoice")
    text = (scratch.root / "shop/mail.py").read_text()
    scratch.write({"shop/mail.py": "\ufeff" + text.replace("\n", "\r\n")})
    assert search(scratch.open(), "invoice") == before


def test_odd_files_and_names_do_not_stop_it(scratch, found):
    scratch.write(
        {"a.js": b"\0\1", os.fsdecode(b"caf\xe9.py"): b"espresso = 'caf\xe9'", "e.py": ""}
    )
    (scratch.root / "loop").symlink_to("loop")
    assert found("espresso") == found("espresso") == [os.fsdecode(b"caf\xe9.py")]
    assert found('" OR * NEAR(') == []


def test_a_path_alone_finds_a_file_and_a_filter_keeps_to_one(found):
    assert found("limits") == ["shop/limits.js"]
    assert found("path:./shop/ return shop invoice")[0] == "shop/mail.py"
    assert found("path:shop/basket.py return") == ["shop/basket.py"]


def test_code_comes_before_its_tests_unless_they_are_asked_for(scratch, found):
    scratch.write({"tests/test_mail.py": "def test_send_invoice():\n    send_invoice('a')\n"})
    assert found("send invoice")[0] == "shop/mail.py"
    assert found("test of send invoice")[0] == "tests/test_mail.py"


def test_an_edit_shows_even_if_it_keeps_the_size_and_the_time(scratch, found, monkeypatch):
    monkeypatch.setattr(view, "_COARSEST_CLOCK_TICK", 0)
    path = scratch.root / "shop/mail.py"
    assert found("invoice") == ["shop/mail.py"]
    before = path.stat()
    path.write_text(path.read_text().replace("invoice", "receipt"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found("invoice"), found("receipt")) == ([], ["shop/mail.py"])


def test_an_untouched_file_is_not_read_again(scratch, found, monkeypatch):
    monkeypatch.setattr(view, "_COARSEST_CLOCK_TICK", 0)
    found("invoice")
    monkeypatch.setattr(view.Workspace, "read", None)
    assert found("absent") == []


@pytest.mark.parametrize("wait", [True, False])
@pytest.mark.parametrize("change", [{".onyxnoai": "mail.py"}, {"shop/mail.py": "gone = 1"}])
def test_a_result_is_never_stale_or_newly_hidden(scratch, search, change, wait):
    onyx = scratch.open()
    assert search(onyx, "invoice")
    assert search(onyx, "invoice", wait=False)
    scratch.write(change)
    assert search(onyx, "invoice", wait=wait) == []


def test_hidden_ignored_and_excluded_files_are_left_out(scratch, found):
    names = [".env", "a.log", "node_modules/a/a.js", "dist/a.js", "a.snap", "uv.lock", "kept.txt"]
    scratch.write(dict.fromkeys(names, "needle") | {".gitignore": "*.log"})
    (scratch.root / "link.txt").symlink_to(".env")
    globs = json.dumps({"**/*.{snap,bak}": True, "*.txt": False})
    assert found("needle", "-s", f"onyxcode.index.excludeGlobs={globs}") == ["kept.txt"]


def test_pending_edits_and_worktrees_are_searched_as_they_are(scratch, search, tmp_path):
    onyx = scratch.open()
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/new.py").write_text("refund = 1")
    pending = onyx.workspace.overlaid({"new.py": "refund = 1", "shop/mail.py": None})
    for workspace in (pending, onyx.workspace.at(tmp_path / "tree")):
        turn = evolve(onyx.new_turn(), workspace=workspace)
        assert [hit.text for hit in search(onyx, "refund invoice", turn)] == ["refund = 1"]
    assert [hit.path for hit in search(onyx, "refund invoice")] == ["shop/mail.py"]


@pytest.mark.parametrize(
    ("key", "count"), [("maxFileSizeKB", "1 file"), ("maxTotalFiles", "4 files")]
)
def test_what_a_limit_leaves_out_is_counted_and_told_once(scratch, key, count):
    scratch.write({"shop/large.txt": "word " * 400})
    arguments = ("-s", f"onyxcode.index.{key}=1", "search", "shop")
    told = scratch.run(*arguments).stderr
    assert f"leaves out {count} " in told
    assert f"Raise onyxcode.index.{key}" in told
    assert scratch.run(*arguments).stderr == ""
    assert "skipped" in scratch.run("status").stdout


def test_a_dash_reads_one_query_a_line(scratch):
    printed = scratch.run("search", "-k", "1", "-", stdin="\ufeffinvoice\r\n\r\nthrottle").stdout
    paths = [[hit["path"] for hit in json.loads(line)] for line in printed.splitlines()]
    assert paths == [["shop/mail.py"], [], ["shop/limits.js"]]


@pytest.mark.parametrize(
    "key", ["onyx.privacy.workspaceAiDisabled=true", "onyxcode.index.enabled=false"]
)
@pytest.mark.parametrize("command", [["index"], ["search", "invoice"]])
def test_a_switch_stops_it(scratch, key, command):
    assert scratch.run("-s", key, *command).exit_code == 3
    assert not list(scratch.home.rglob("*.sqlite"))


def test_with_the_index_off_there_is_no_retriever(scratch):
    assert scratch.open(settings={"onyxcode.index.enabled": False}).find(Retriever) is None


def test_a_search_downloads_nothing_and_starts_no_child(scratch, found):
    asked = []

    class Door:
        @hookimpl
        def on_egress(self, egress):
            asked.append(egress)
            raise AssertionError

    assert found("invoice", plugins=[Door()])
    assert asked == []


def test_the_definition_of_a_name_comes_before_its_uses(scratch, search):
    uses = "".join(f"def job_{n}(order):\n    apply_discount(order)\n\n" for n in range(60))
    defined = "def apply_discount(order):\n    pass\n"
    scratch.write({"jobs.py": uses, "rules.py": uses.replace("apply_", "check_") + defined})
    best = search(scratch.open(), "where is apply_discount defined")[0]
    assert (best.path, defined.rstrip() in best.text) == ("rules.py", True)


def test_a_name_past_five_thousand_files_is_found(scratch, found):
    scratch.write({f"a/f{n}.txt": "plain" for n in range(5000)} | {"z/z/last.py": "needle = 1"})
    assert found("needle") == ["z/z/last.py"]


def test_a_filter_gives_several_chunks_of_one_file(scratch, search):
    scratch.write({"jobs.py": "".join(f"def f{n}():\n" + "    refund()\n" * 50 for n in range(4))})
    hits = search(scratch.open(), "path:jobs.py refund")
    assert sorted(hit.symbol for hit in hits) == ["f0", "f1", "f2", "f3"]


@pytest.mark.parametrize(
    "spellings",
    [
        ("größe", "GRÖSSE", "Gro\u0308ße", "GRÖẞE", "MAX_GRÖßE", "maxGröße"),
        ("über", "Über", "U\u0308BER", "istÜberAll"),
        ("İzmir", "izmir", "İZMİR", "IZMIR"),
        ("kap\u0131", "KAPI"),
        ("λόγος", "ΛΌΓΟΣ", "νέοςΛόγος"),
        ("refund", "\uff32\uff25\uff26\uff35\uff2e\uff24"),
        ("ガイド", "ｶﾞｲﾄﾞ", "カ\u3099イト\u3099"),
    ],
)
def test_a_word_is_found_in_any_case_width_and_normal_form(scratch, search, spellings):
    files = {f"{number}.txt": f"x = {word}" for number, word in enumerate(spellings)}
    scratch.write(files)
    onyx = scratch.open()
    for word in spellings:
        assert {hit.path for hit in search(onyx, word, limit=9)} == files.keys(), word


def test_a_filter_fits_a_folder_whose_name_is_stored_decomposed(scratch, found):
    scratch.write({"bu\u0308ro/a.py": "invoice = 1"})
    assert found("path:büro invoice") == ["bu\u0308ro/a.py"]
