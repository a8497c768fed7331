import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from onyx_kernel import OnyxError
from onyx_zeta._excerpt import Excerpt
from onyx_zeta._formats import FORMATS
from onyx_zeta._ring import Edit
from onyx_zeta._settings import format_for

EXCERPT = Excerpt("a.py", "top\n", "x = 2", "\ny = x\n", "end", "x = 1\ny = x\n")
EDITS = [Edit("b.py", 10, "a\nb\n", "a\nc\n", True), Edit("a.py", 2, "x = 1\n", "x = 2\n")]
SEED = (
    "<[begin▁of▁sentence]><[fim-suffix]>end\n<[fim-prefix]><filename>edit_history\n"
    "// User accepted prediction:\n--- a/b.py\n+++ b/b.py\n@@ -10,2 +10,2 @@\n a\n-b\n+c\n"
    "--- a/a.py\n+++ b/a.py\n@@ -2 +2 @@\n-x = 1\n+x = 2\n\n<filename>a.py\ntop\n"
)
BLOCKS = "a\n" * 6 + "\n" + "b\n" * 6 + "\nc\n"


def rendered(name, excerpt=EXCERPT, edits=EDITS):
    return "".join(getattr(part, "spelling", part) for part in FORMATS[name].render(excerpt, edits))


def test_the_zeta_2_prompt():
    assert rendered("zeta-2") == (
        f"{SEED}<<<<<<< CURRENT\nx = 2<|user_cursor|>\ny = x\n=======\n<[fim-middle]>"
    )


def test_the_zeta_2_prompt_with_no_edits_no_context_and_no_final_newline():
    assert rendered("zeta-2", Excerpt("a.py", "", "x", "", "", "x"), []) == (
        "<[begin▁of▁sentence]><[fim-suffix]>\n<[fim-prefix]><filename>a.py\n"
        "<<<<<<< CURRENT\nx<|user_cursor|>\n=======\n<[fim-middle]>"
    )


def test_the_zeta_2_1_prompt():
    assert rendered("zeta-2.1") == (
        f"{SEED}<|marker_1|>x = 2<|user_cursor|>\ny = x\n<|marker_2|>\n<[fim-middle]>"
    )


@pytest.mark.parametrize(
    "blocks",
    [
        ["a\n" * 6 + "\n", "b\n\nc\n"],
        ["a\n" * 16, "a\n" * 16, "a\n"],
        ["a\n" * 6 + "\n  }\n)\n", "b\n"],
    ],
)
def test_zeta_2_1_blocks_start_after_blank_lines_and_not_at_closing_brackets(blocks):
    prompt = rendered("zeta-2.1", evolve(EXCERPT, head="", tail="".join(blocks)))
    tagged = "".join(f"<|marker_{n}|>{block}" for n, block in enumerate([*blocks, "\n"], 1))
    assert prompt.replace("<|user_cursor|>", "") == f"{SEED}{tagged}<[fim-middle]>"


def test_the_sweep_prompt():
    assert rendered("sweep") == (
        "<|file_sep|>b.py.diff\noriginal:\na\nb\nupdated:\na\nc\n"
        "<|file_sep|>a.py.diff\noriginal:\nx = 1\nupdated:\nx = 2\n"
        "<|file_sep|>original/a.py\nx = 1\ny = x\n"
        "<|file_sep|>current/a.py\nx = 2\ny = x\n"
        "<|file_sep|>updated/a.py\n"
    )


@pytest.mark.parametrize(
    ("name", "region", "reply", "rewrite"),
    [
        ("zeta-2", "a\n", "b<|user_cursor|>\n", "b\n"),
        ("zeta-2", "a", "b\n", "b"),
        ("zeta-2", "a\n", "NO_EDITS\n", None),
        ("zeta-2", "a\n", "a\n=======\nb\n", None),
        ("sweep", "a\n", "b", "b\n"),
        ("zeta-2.1", BLOCKS, "<|marker_3|>d\n<|marker_4|>", BLOCKS.replace("c", "d")),
        ("zeta-2.1", BLOCKS, "<|marker_1|>x\n<|marker_2|>y\n<|marker_3|>\n", "x\ny\nc\n"),
        ("zeta-2.1", BLOCKS, "<|marker_2|><|marker_2|>", None),
        ("zeta-2.1", BLOCKS, "<|marker_2|>cut", None),
        ("zeta-2.1", BLOCKS, "<|marker_3|>x<|marker_1|>", None),
        ("zeta-2.1", BLOCKS, "<|marker_1|>x<|marker_9|>", None),
    ],
)
def test_a_reply_becomes_the_new_region_or_nothing(name, region, reply, rewrite):
    assert FORMATS[name].rewrite(region, reply) == rewrite


@given(st.lists(st.sampled_from(["a\n", "\n", "}\n"]), max_size=60).map("".join), st.booleans())
def test_a_zeta_2_1_reply_that_copies_its_blocks_changes_nothing(rows, is_ended):
    region = rows + "z" + "\n" * is_ended
    prompt = rendered("zeta-2.1", evolve(EXCERPT, head="", tail=region))
    reply = prompt.removeprefix(SEED).removesuffix("<[fim-middle]>")
    assert FORMATS["zeta-2.1"].rewrite(region, reply) == region


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("zed-industries_zeta-2-Q4_K_M.gguf", "zeta-2"),
        ("Zeta2:latest", "zeta-2"),
        ("zeta-2.Q4_K_M", "zeta-2"),
        ("zeta-2.1.Q4_K_M.gguf", "zeta-2.1"),
        ("sweep-next-edit-1.5b.q8_0.v2.gguf", "sweep"),
    ],
)
def test_the_format_follows_the_name_unless_it_is_set(model, name):
    assert format_for(model, "auto") == name
    assert format_for(model, "sweep") == "sweep"


@pytest.mark.parametrize("model", ["zeta", "zeta-2.5", "smollm2"])
def test_a_name_that_tells_no_format_asks_for_the_setting(model):
    with pytest.raises(OnyxError, match=r"onyxcode\.nextEdit\.format"):
        format_for(model, "auto")
