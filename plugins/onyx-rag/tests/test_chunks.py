import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_rag._text.chunks import MOST_CHARACTERS, chunks_of

BODY = "".join(f"    step(a_rather_long_argument_name, {n});\n" for n in range(30))


@pytest.mark.parametrize(
    ("suffix", "opening", "closing"),
    [
        ("py", "def NAME():", ""),
        ("rb", "def NAME", "end"),
        *((suffix, "function NAME() {", "}") for suffix in ("js", "ts")),
        ("go", "func NAME() {", "}"),
        ("rs", "fn NAME() {", "}"),
        *((suffix, "void NAME() {", "}") for suffix in ("c", "cpp")),
        *((suffix, "class NAME { void run() {", "}}") for suffix in ("java", "cs")),
    ],
)
def test_a_cut_falls_between_definitions(suffix, opening, closing):
    one = f"{opening}\n{BODY}{closing}".rstrip()
    wanted = [one.replace("NAME", name) for name in ("first", "second", "third")]
    chunks = chunks_of(f"a.{suffix}", "\n".join(wanted) + "\n")
    assert [chunk.text for chunk in chunks] == wanted
    assert [chunk.symbol.split(".")[0] for chunk in chunks] == ["first", "second", "third"]


def test_the_pieces_of_a_long_method_know_it():
    body = BODY.replace("    ", "        ") * 4
    chunks = chunks_of("a.py", f"class Shop:\n    def sell(self):\n{body}")
    assert [chunk.symbol for chunk in chunks[1:]] == ["Shop.sell"] * (len(chunks) - 1)


def test_a_minified_line_is_split():
    text = "a=1;" * 100_000
    chunks = chunks_of("a.js", text)
    assert "".join(chunk.text for chunk in chunks) == text
    assert {(c.start_line, c.end_line, len(c.text)) for c in chunks} == {(1, 1, MOST_CHARACTERS)}


LINES = ["", " ", "def f():", "class A:", "    def g(s):", "        x = 1", "# é\f", "y" * 700]


@given(st.lists(st.sampled_from(LINES), max_size=150), st.sampled_from(["a.py", "a.txt"]))
def test_every_line_with_text_is_in_exactly_one_chunk(lines, path):
    rows = []
    for chunk in chunks_of(path, "\n".join(lines)):
        assert chunk.text == "\n".join(lines[chunk.start_line - 1 : chunk.end_line])
        rows += range(chunk.start_line - 1, chunk.end_line)
    assert [r for r in rows if lines[r].strip()] == [r for r, x in enumerate(lines) if x.strip()]
