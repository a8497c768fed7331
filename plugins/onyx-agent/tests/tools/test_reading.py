import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_agent._tools import reading
from onyx_kernel import Context, Passage, Retriever, hookimpl


def test_listings_and_searches_see_pending_files_and_no_hidden_one(scratch, model_calls):
    rules = {"permissions": {"deny": ["Read(denied/**)"]}}
    scratch.write(dict.fromkeys([".env", "private/a", "denied/a", "src/a.py"], "needle = 1\n"))
    scratch.write({".onyxnoai": "private/\n", ".onyx/permissions.json": json.dumps(rules)})
    scratch.write({"image": b"needle\0"})
    (scratch.root / "link").symlink_to(".env")
    scratch.run("apply", stdin="```python:lib/b.py\nNeedle = 2\n```")
    listing, inner, found, *reads = model_calls(
        ("list_dir", {}),
        ("list_dir", {"path": "lib/"}),
        ("search", {"query": "needle"}),
        *(("read_file", {"path": p}) for p in (".env", "link", "src/../.env", "denied/a")),
    )
    assert listing.text.split() == [".onyx/", ".onyxnoai", "image", "lib/", "src/"]
    assert inner.text == "lib/b.py"
    assert found.text == "src/a.py:1: needle = 1\nlib/b.py:1: Needle = 2"
    assert {result.verdict.decision for result in reads} == {"deny"}


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("read_file", {"path": "app.py"}), "Did you mean src/app.py?"),
        (("read_file", {"path": "src"}), "Use list_dir"),
        (("read_file", {"path": "src/app.py", "start": 9}), "only 1 lines"),
        (("read_file", {"path": "src/app.py", "start": "top"}), "line number"),
        (("list_dir", {"path": "src/app.py"}), "Use read_file"),
        (("list_dir", {"path": "lib"}), "no folder lib"),
        (("search", {"query": " "}), "from 1 to"),
    ],
)
def test_a_mistaken_call_says_what_to_do(scratch, model_calls, call, told):
    scratch.write({"src/app.py": "x\n"})
    assert told in model_calls(call)[0].text


def test_long_output_is_capped_and_says_so(scratch, model_calls):
    scratch.write({f"many/{n}.txt": "needle" for n in range(210)})
    scratch.write({"min.js": "a;" * 200_000 + "rare();" + "b;" * 1000})
    listing, common, rare, read = model_calls(
        ("list_dir", {"path": "many"}),
        ("search", {"query": "needle"}),
        ("search", {"query": "rare("}),
        ("read_file", {"path": "min.js"}),
    )
    assert listing.text.endswith("[10 more are not shown.]")
    assert "Only the first 40" in common.text
    assert "rare();" in rare.text
    assert len(rare.text) < 300
    assert read.text.endswith("[Lines 1-1 of 1, cut at 24,000 characters.]")


@given(st.lists(st.integers(0, reading.MOST_CHARACTERS - 1), min_size=1, max_size=8))
def test_the_pages_of_a_file_add_up_to_it(lengths):
    text, pages, start = "".join("x" * length + "\n" for length in lengths), [], 1
    while start:
        page = reading.page(text, start)
        pages.append(re.sub(r"\[Lines.*", "", page))
        start = (more := re.search(r"start=(\d+)", page)) and int(more[1])
    assert "".join(pages) == text


def test_a_denied_file_reaches_no_prompt_as_automatic_context(scratch, model_calls):
    rules = json.dumps({"permissions": {"deny": ["Read(a.py)"]}})
    scratch.write({"a.py": "", ".onyx/permissions.json": rules})

    class Attaching:
        @hookimpl
        def on_prompt(self, prompt):
            prompt.context += [Context("a.py, lines 1-1", "Unseen."), Context("b", "Seen.")]

    model_calls(onyx=scratch.open(Attaching()))
    assert "Seen." in scratch.backend.last_prompt
    assert "Unseen." not in scratch.backend.last_prompt


class Index:
    @hookimpl
    def register_services(self):
        return {Retriever: lambda: self}

    def search(self, query, turn, *, limit=5, wait=True):
        return [Passage("a.py", 1, 1, "def sign_in(user): ...", 1.0)]


def test_search_asks_the_index_for_meaning_but_not_for_an_exact_string(scratch, model_calls):
    scratch.write({"a.py": "def sign_in(user): ...\n"})
    calls = [("search", {"query": q}) for q in ("user sign", '"user sign"', "sign_in")]
    indexed = [result.text for result in model_calls(*calls, onyx=scratch.open(Index()))]
    line = "a.py:1: def sign_in(user): ..."
    assert indexed == ["a.py:1-1\ndef sign_in(user): ...", "No matches.", line]
    assert [result.text for result in model_calls(*calls)] == [line, "No matches.", line]
