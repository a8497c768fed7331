from itertools import takewhile

from hypothesis import given
from hypothesis import strategies as st

from onyx_zeta._change import Change, difference

texts = st.text("ab\n🙂", max_size=12)


def agreed(old, new):
    return len(list(takewhile(bool, map(str.__eq__, old, new))))


@given(texts, texts, st.integers(-2, 14), st.sampled_from([0, 16_383, 40_000]))
def test_the_change_gives_the_new_text_and_none_is_shorter(old, new, near, padding):
    old, new = ("x" * padding + text + "y" * padding for text in (old, new))
    change = difference(old, new, near)
    assert old[: change.start] + new[change.start : change.new_end] + old[change.old_end :] == new
    shared = agreed(old, new) + agreed(old[::-1], new[::-1])
    assert change.start + len(old) - change.old_end == min(shared, len(old), len(new))


def test_of_equal_changes_the_one_at_the_cursor_is_taken():
    assert difference("aaaa", "aaaaa", near=2) == Change(2, 2, 3)
