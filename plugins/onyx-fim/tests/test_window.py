from hypothesis import given
from hypothesis import strategies as st

from onyx_fim._window import place

TEXT = "".join(f"value_{number} = compute({number})\n" for number in range(2000))
MIDDLE = TEXT.index("value_1000")


def test_while_typing_only_the_end_of_the_prompt_changes():
    text, cursor, window, moves = TEXT, MIDDLE, place(TEXT, MIDDLE, 1200), 0
    for key in "".join(f"more_{number}()\n" for number in range(400)):
        text, cursor = text[:cursor] + key + text[cursor:], cursor + 1
        earlier, window = window, place(text, cursor, 1200, window)
        moves += (window.gap.prefix, window.gap.suffix) != (earlier.gap.prefix, earlier.gap.suffix)
    assert moves <= 2


def test_a_short_move_keeps_the_start_and_a_jump_does_not():
    window = place(TEXT, MIDDLE, 1200)
    starts = [place(TEXT, MIDDLE + step, 1200, window).start for step in (-300, 600, 9000)]
    assert starts[:2] == [window.start] * 2
    assert starts[2] > MIDDLE


def test_an_edit_above_the_window_does_not_change_it():
    window = place(TEXT, MIDDLE, 1200)
    assert place("import os\n" + TEXT, MIDDLE + 10, 1200, window).gap == window.gap


def test_a_very_long_line_is_cut():
    gap = place("x" * 400_000, 200_000, 1200).gap
    assert 1200 <= len(gap.prefix + gap.suffix) <= 2000


@given(
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 40), st.text("ab \r\n", max_size=40)))
)
def test_after_any_edits_the_window_is_the_buffers_own_text_round_the_cursor(edits):
    text, window = TEXT[:600], None
    for start, length, new in edits:
        text, cursor = text[:start] + new + text[start + length :], len(text[:start] + new)
        window = place(text, cursor, 100, window)
        assert text[window.start : cursor] == window.gap.prefix + window.gap.typed
        assert text[cursor : window.end] == window.gap.suffix
        assert cursor - window.start <= 300
