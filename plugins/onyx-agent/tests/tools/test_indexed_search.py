import os
import random
import re

import pytest

from onyx_agent._tools import search
from onyx_chat import Chat
from onyx_kernel import ToolCall
from onyx_kernel._workspace import view


@pytest.fixture
def call(scratch):
    def run(name, **arguments):
        onyx = scratch.open()
        return onyx.call_tool(ToolCall(name, arguments), onyx.new_turn())

    return run


@pytest.fixture
def indexed(scratch, monkeypatch):
    monkeypatch.setattr(view, "_COARSEST_CLOCK_TICK", 0)
    monkeypatch.setattr(view, "_FILES_PER_READER", 2)
    scratch.installed = [*scratch.installed, "onyx-rag"]
    scratch.write({f"src/f{n}.py": f"def job_{n}():\n    return {n}\n" for n in range(30)})
    scratch.write({"src/z.py": "fetchVoucher = 1\n", "src/z.lock": "pinned_voucher\n"})
    assert scratch.run("search", "job").exit_code == 0


@pytest.mark.parametrize(("query", "regex"), [("OUCHER", False), (r"\w+oucher\b", True)])
def test_files_that_the_index_rules_out_are_not_read(indexed, call, monkeypatch, query, regex):
    read, real = [], view.Workspace._bytes
    monkeypatch.setattr(view.Workspace, "_bytes", lambda s, n: read.append(n) or real(s, n))
    text = call("search", query=query, regex=regex).text
    assert text == "src/z.lock:1: pinned_voucher\nsrc/z.py:1: fetchVoucher = 1"
    assert len(read) < 8


def test_no_change_since_the_index_is_missed_and_no_hidden_file_shown(indexed, scratch, call):
    path = scratch.root / "src/f9.py"
    before = path.stat()
    path.write_text(path.read_text().replace("return", "oucher"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    scratch.write({"src/new.py": "voucher", ".onyxnoai": "z.*"})
    assert call("search", query="oucher").text == "src/f9.py:2: oucher 9\nsrc/new.py:1: voucher"


def test_every_match_of_an_expression_holds_its_literals():
    assert search.literals(r"\bdef parse_\w+\(") == ["def parse_"]
    pieces = [*"aab.?*+^$|()[]", "ab", "{0,2}", r"\b", r"\x61", r"\(", r"\)", r"\]", "[)a]", "\\\\"]
    chance, checked = random.Random(1), 0
    texts = ["".join(chance.choices("ab()]\\", k=chance.randrange(9))) for _ in range(60)]
    for _ in range(4000):
        expression = "".join(chance.choices(pieces, k=chance.randrange(1, 7)))
        if "[[" in expression or "||" in expression:  # `re` warns of these.
            continue
        try:
            matches = filter(None, map(re.compile(expression).search, texts))
        except re.error:
            continue
        for match in matches:
            assert all(text in match[0] for text in search.literals(expression)), expression
            checked += 1
    assert checked > 1000


def test_mentioned_symbols_are_found_through_the_index(indexed, scratch):
    scratch.run("ask", "Compare @job_8 with @job_9")
    assert "return 8" in scratch.backend.last_prompt
    assert "return 9" in scratch.backend.last_prompt


@pytest.mark.parametrize(
    "spellings",
    [
        ("größe", "GRÖSSE", "gro\u0308ße"),
        ("İzmir", "izmir", "IZMIR", "\u0131zm\u0131r"),
        ("profit", "proﬁt", "\uff30\uff32\uff2f\uff26\uff29\uff34"),
    ],
)
def test_text_and_names_match_in_any_case_width_and_normal_form(indexed, scratch, call, spellings):
    files = {f"src/z{number}.txt": word for number, word in enumerate(spellings)}
    scratch.write(files | {f"src/zz/{spellings[-1]}": "x"})
    scratch.run("search", "job")
    lines = [*(f"{path}:1: {word}" for path, word in files.items()), f"src/zz/{spellings[-1]}"]
    for word in spellings:
        assert call("search", query=word).text.splitlines() == lines


def test_an_accent_counts_but_does_not_hide_a_letter_from_an_expression(indexed, scratch, call):
    scratch.write({"src/zz.txt": "cafe\u0301"})
    scratch.run("search", "job")
    assert call("search", query="cafe").text == "No matches."
    assert call("search", query="cafe", regex=True).text == "src/zz.txt:1: cafe\u0301"


@pytest.mark.parametrize("filler", ["ß ", "e\u0301 "])
def test_a_long_line_is_cut_around_its_match_though_folding_moves_that(scratch, call, filler):
    scratch.write({"a.txt": f"{filler * 900}needle {filler * 900}"})
    assert "needle" in call("search", query="NEEDLE").text


class Unlisted(dict):
    """An editor that cannot say which files it has open."""

    read = dict.get

    def held(self):
        return []


@pytest.fixture
def buffers(indexed, scratch):
    return Unlisted({scratch.root / "src/f9.py": "def typed_since():\n    return 'voucher'\n"})


def test_a_buffer_that_the_editor_cannot_list_is_searched_after_the_likely_files(
    scratch, buffers, monkeypatch
):
    read, real = [], view.Workspace._bytes
    monkeypatch.setattr(view.Workspace, "_bytes", lambda s, n: read.append(n) or real(s, n))
    onyx = Chat(scratch.open(), documents=buffers).onyx
    found = onyx.call_tool(ToolCall("search", {"query": "voucher"}), onyx.new_turn()).text
    assert re.findall(r"src/[\w.]+", found) == ["src/z.lock", "src/z.py", "src/f9.py"]
    assert len(read) < 8


def test_a_symbol_is_found_in_a_buffer_that_the_editor_cannot_list(scratch, buffers):
    Chat(scratch.open(), documents=buffers).ask("Explain @typed_since")
    assert "return 'voucher'" in scratch.backend.last_prompt


def test_an_editor_that_lists_its_buffers_is_not_asked_about_every_file(scratch, buffers):
    asked = []
    buffers.lists_all, buffers.held = True, buffers.keys
    buffers.read = lambda path: asked.append(path) or buffers.get(path)
    onyx = Chat(scratch.open(), documents=buffers).onyx
    found = onyx.call_tool(ToolCall("search", {"query": "voucher"}), onyx.new_turn()).text
    assert "src/f9.py:2" in found
    assert len(asked) < 8
