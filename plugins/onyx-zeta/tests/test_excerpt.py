from hypothesis import given
from hypothesis import strategies as st

from onyx_kernel import Buffer, Suggestion
from onyx_zeta._excerpt import REGION_BYTES, excerpt_of, minimal_edit, region_around

texts = st.text("ab \n🙂\f", max_size=20)


def applied(text, edit):
    return text[: edit.start] + edit.text + text[edit.end :] if edit else text


@given(texts, texts, st.sampled_from(["\n", "\r\n"]), st.integers(0, 40))
def test_applying_the_minimal_edit_gives_the_rewrite(region, rewrite, line_end, cursor):
    text = f"top\n{region}".replace("\n", line_end)
    start = len("top" + line_end)
    buffer = Buffer("a", text, min(start + cursor, len(text)))
    edit = minimal_edit(buffer, start, len(text), region, rewrite)
    assert applied(text, edit) == f"top\n{rewrite}".replace("\n", line_end)
    assert (edit is None) == (region == rewrite)
    if edit and edit.text and (old := text[edit.start : edit.end]) and line_end == "\n":
        assert old[0] != edit.text[0]
        assert old[-1] != edit.text[-1]


@given(st.lists(st.text("a🙂", max_size=150), max_size=40), st.integers(0, 3000))
def test_the_region_is_whole_lines_around_the_cursor_and_within_its_size(rows, cursor):
    text = "\n".join(rows)
    buffer = Buffer("a", text, min(cursor, len(text)))
    start, end = region_around(buffer, None)
    excerpt = excerpt_of(buffer, "a", start, end, text)
    assert start <= buffer.cursor <= end
    assert text[:start][-1:] in ("", "\n")
    assert end == len(text) or text[end - 1] == "\n"
    assert len(excerpt.region.encode()) <= REGION_BYTES
    assert excerpt.before + excerpt.region + excerpt.after in text


def test_a_minified_line_has_no_region():
    assert region_around(Buffer("a", "x" * 400_000, 5), None) is None


def test_a_byte_that_is_not_utf8_is_never_replaced():
    buffer = Buffer("a", "a\n# caf\udce9\nb\n")
    shown, end = "a\n# caf?\nb\n", len(buffer.text)
    assert minimal_edit(buffer, 0, end, shown, "a\n# caf?\nc\n") == Suggestion(9, 10, "c")
    assert minimal_edit(buffer, 0, end, shown, "z\n# caf?\nc\n") is None
