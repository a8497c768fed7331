import argparse
import inspect
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_chat._conversation.loop_guard import LoopGuard

START = "The cause is a stale cache.\n"


def guarded(text):
    guard, pieces = LoopGuard(), iter(re.findall(r".{1,5}", text, re.DOTALL))
    passed = "".join(guard.watch(pieces))
    return guard, passed


@pytest.mark.parametrize(
    ("loop", "kept"),
    [
        ("Clear the cache and try again.\n" * 999, "Clear the cache and try again.\n"),
        ("import os\nimport sys\n" * 999, "import os\nimport sys\n"),
        ("It is so. " * 999, "It is so. "),
        ("".join(f"{n}. Restart the server\n" for n in range(1, 999)), "1. Restart the server\n"),
        ("!" * 20_000, "!"),
    ],
    ids=["line", "lines", "sentence", "numbered list", "character"],
)
def test_a_loop_is_stopped_mid_stream_and_its_first_round_kept(loop, kept):
    guard, passed = guarded(START + loop)
    assert guard.text.strip() == (START + kept).strip()
    assert guard.text + guard.trimmed == passed
    assert len(passed) < 5000


def test_a_list_that_repeats_within_a_line_is_trimmed_at_the_end():
    guard, _ = guarded(START + "Use " + ", ".join(["red", "green", "blue", "green", "red"] * 5))
    assert guard.text == START + "Use red, green, blue"


@pytest.mark.parametrize(
    "text",
    [
        inspect.getsource(argparse)[:30_000],
        "grid = [\n" + "    [0, 0, 0, 0, 0, 0, 0, 0],\n" * 64 + "]\n",
        json.dumps([True, False, None, "x"] * 20),
        "".join(f"assert double({n}) == {2 * n}\n" for n in range(200)),
        "|" + " --- |" * 30 + "\n" + "=" * 120,
    ],
    ids=["real code", "zeros", "literals", "similar lines", "rules"],
)
def test_text_that_repeats_for_a_reason_is_left_alone(text):
    assert guarded(text)[0].text == text


@given(st.text("ab, \n1.", max_size=40), st.integers(1, 200))
def test_what_is_kept_and_what_is_trimmed_make_up_what_was_read(unit, times):
    guard, passed = guarded(unit * times)
    assert guard.text + guard.trimmed == passed
    assert guard.text or not passed
