"""The decisions behind speculation, with no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_models._engine.speculation.ngrams import (
    continuation,
    renames_begun,
    with_known_rename,
    with_rename,
)
from onyx_models._engine.speculation.payoff import BATCH_SIZES, Costs, Odds, best_length

TOKENS = st.lists(st.integers(0, 2), max_size=20)


@given(TOKENS, TOKENS)
def test_a_copy_follows_the_latest_of_the_longest_matches(source, tokens):
    matches = [
        (length, end)
        for end in range(1, len(source))
        for length in range(1, min(end, len(tokens)) + 1)
        if source[end - length : end] == tokens[-length:]
    ]
    length, end = max(matches, default=(0, len(source)))
    assert continuation(source, tokens, 3) == (length, source[end : end + 3])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("a = ", "a = n + f(n) + nn"),
        ("a = num", "a = n + f(n) + nn"),
        ("a = num ", "a = num + f(num) + nn"),
        ("a = num.x", "a = n + f(n) + nn"),
        ("a = n + f(n) + nn + more", "a = n + f(n) + nn"),
    ],
)
def test_a_word_that_the_reply_has_changed_is_expected_to_change_again(reply, expected):
    assert with_rename("a = n + f(n) + nn", reply) == expected


def test_a_rename_is_learned_after_the_reply_has_strayed_and_come_back():
    expected = "x = {a}\nif neighbour not in seen:\n    seen.add(a)\n"
    reply = "x = set(a)\nif neighbour not in visited:"
    assert with_rename(expected, reply) == expected.replace("seen", "visited")


@pytest.mark.parametrize(
    ("prompt", "expected", "renames"),
    [
        ("-  n = 0\n+  count = 0\n", "  count = 0\n  f(n)\n", {"n": "count"}),
        ("Old:\nn = 0\nf(n)\nNew:\ncount", " = 0\nf(n)\n", {"n": "count"}),
        ("-n = 0\n+count = 0\n", "count = 0\nf(count)\n", {}),
        ("x = 0\ny = 0\n", "x = 0\ny = 0\n", {}),
        ("else\n", "done\nelse:\n", {}),
    ],
)
def test_a_rename_that_the_prompt_shows_begun_is_found(prompt, expected, renames):
    assert renames_begun(prompt, expected) == renames


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("num = f(num", "num = f(num) + num"), ("num", None), ("num = f(n", None), ("g(num", None)],
)
def test_it_is_expected_everywhere_once_the_reply_has_followed_it(reply, expected):
    before = "num = f(n) + n"
    assert with_known_rename(before, reply, "n", "num") == (expected or before)


def measured(seconds):
    costs = Costs()
    for size in BATCH_SIZES * 2:
        costs.note(size, seconds(size))
    return costs


def test_surer_guesses_go_further():
    costs = measured(lambda size: 1 + size / 5)
    lengths = [best_length([chance] * 63, costs)[0] for chance in (0.1, 0.6, 0.9, 0.99)]
    assert lengths[0] == 0
    assert lengths == sorted(set(lengths))


def test_nothing_is_guessed_where_a_batch_saves_no_time():
    assert best_length([1.0] * 63, measured(lambda size: size))[0] == 0


def test_a_draft_model_is_used_only_if_it_is_quick_enough():
    costs = measured(lambda size: 1 + size / 10)
    assert best_length([0.8] * 8, costs, seconds_a_guess=0.1)[0] > 1
    assert best_length([0.8] * 8, costs, seconds_a_guess=0.8)[0] == 0


def test_batches_that_were_slow_once_are_tried_again_later():
    costs = measured(lambda size: size * 10 - 9)
    for _ in range(600):
        costs.note(1, 1)
    assert best_length([0.9] * 63, costs)[0] > 0


def test_a_single_step_is_timed_before_guessing_is_believed_to_pay():
    costs = Costs()
    costs.note(8, 1)
    assert best_length([0.99] * 63, costs)[0] == 0


def test_a_timing_from_a_busy_moment_is_set_aside():
    costs = measured(lambda size: 50 if size == 8 else 1 + size / 4)
    assert costs.of(8) == pytest.approx(3)


def test_the_odds_follow_what_happens():
    odds = Odds()
    for _ in range(100):
        odds.note("kind", right=False)
    assert odds.of("kind", 0.9) < 0.2
    assert odds.of("other", 0.9) == pytest.approx(0.9)


def test_a_lucky_run_does_not_make_a_miss_seem_impossible():
    odds = Odds()
    for _ in range(1000):
        odds.note("kind", right=True)
    assert odds.of("kind", 0.98) == pytest.approx(0.99)
