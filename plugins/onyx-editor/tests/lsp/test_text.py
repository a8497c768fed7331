import pytest
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol.types import Position, Range

from onyx_editor._lsp.text import CODECS, Text, changed_lines

texts = st.lists(st.sampled_from(["a", "é", "😀", "\n", "\r\n", "\f", "\u2028"])).map("".join)


def position_in(string, offset, encoding):
    *above, line = string[:offset].split("\n")
    codec, unit = CODECS[encoding]
    return Position(len(above), len(line.encode(codec)) // unit)


@given(texts, st.sampled_from(list(CODECS)), st.data())
def test_a_series_of_edits_gives_what_the_editor_has(string, encoding, data):
    text = Text(string, encoding)
    for new in data.draw(st.lists(texts, max_size=6)):
        places = [n for n in range(len(string) + 1) if not string.endswith("\r", 0, n)]
        start, end = sorted(data.draw(st.sampled_from(places)) for _ in range(2))
        span = Range(position_in(string, start, encoding), position_in(string, end, encoding))
        assert text.range(start, end) == span
        text, cursor = text.edited(span, new)
        string = string[:start] + new + string[end:]
        assert (text.string, cursor) == (string, start + len(new))


@given(texts, texts)
def test_the_changed_lines_turn_one_text_into_the_other(old, new):
    start, end, replacement = changed_lines(old, new)
    assert old[:start] + replacement + old[end:] == new
    assert all(n in (0, len(old)) or old[n - 1] == "\n" for n in (start, end))


@pytest.mark.parametrize(
    ("string", "line", "character", "offset"),
    [
        ("ab\r\ncd", 0, 99, 2),
        ("ab\ncd", 2_000_000_000, 0, 5),
        ("😀b", 0, 1, 0),
        ("ab\rcd", 1, 1, 4),
        ("a\rb\ncd", 1, 1, 5),
    ],
)
def test_odd_positions_find_the_nearest_place(string, line, character, offset):
    assert Text(string).offset(Position(line, character)) == offset


def test_a_whole_new_text_leaves_the_cursor_after_what_changed():
    assert Text("a = 1\nb = 2\n").edited(None, "a = 100\nb = 2\n")[1] == 7
