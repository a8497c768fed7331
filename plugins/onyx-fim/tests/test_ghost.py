import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_fim._ghost import Site, closed, ghost
from onyx_fim._languages import language_of


def site(text, path="a.py", **options):
    return Site(*text.split("§"), language_of(path), **options)


def shown(text, reply, finish="stop", **options):
    where = site(text, **options)
    return closed(ghost(reply, where, finish), where)


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("f(total = su§)", "f(total = sum(xs))", "m(xs)"),
        ("total = su§)", "total = sum(xs))", "m(xs)"),
        ("total = su§", "sum(xs)", "m(xs)"),
        ("def f():\n    return §", "def f():\n    return 1", "1"),
        ("print(§)", "len(xs))\nprint(2)", "len(xs)"),
        ("print(§)", "len(xs)", "len(xs)"),
        ("print(§)", '")")', '")"'),
        ("print(§)", ")", ""),
        ('print("§")', 'hello")', "hello"),
        ('x = "§"', 'hello"', "hello"),
        ("def f(§):\n    pass", "a, b):\n    pass", "a, b"),
        ("def f(§):\n    pass", "a) -> int:", "a"),
        ("g(f(§), 2)", "h(1)), 3)", "h(1)"),
        ("x = § + 1", "y + 1", "y"),
        ("x = ca§lculate(1)", "lculate(1)", ""),
        ("f(§b)", "a, b)", "a, "),
        ("if §:\n    pass", "x[1:]:", "x[1:]"),
        ("x = f(\n    a, §\n)", "b)", "b"),
        ("x = 1\n§\ny = 2", "y = 2", ""),
        ("x = §\ny = 2", "1\ny = 2\nz = 3", "1"),
        ("x = §", "x + 1", "x + 1"),
        ("((§", "(a)))", "(a)))"),
    ],
)
def test_neither_side_of_the_cursor_is_repeated(text, reply, expected):
    assert shown(text, reply) == expected


@pytest.mark.parametrize(
    ("text", "kept", "dropped"),
    [
        ("def f(§", "x):\n    a = 1\n\n    return a", "\n\ndef g():\n    pass"),
        ("def f():\n    §", "a = 1\n    return a", "\nprint(f())"),
        ("def f():\n\t§", "a = 1\n\treturn a", "\nprint(f())"),
        ("if §", "a:\n    b()\nelse:\n    c()", "\nd()"),
        ("x = §", "[\n    1,\n    2,\n]", "\ny = 2"),
        ("import §", "os\nimport re", "\n\ndef f(): pass"),
        ("if §\n    body()", "a:", "\n    other()"),
        ("def f():§", "\n    return 1", "\n\n\nf()"),
        ("def f():\n    §", "", "\n\ndef g():\n    pass"),
        ("def f():\n    §", 's = """\nleft\n\n"""\n    return s', "\nf()"),
        ("§", "a()\nb()\na()\nb()", "\na()\nb()"),
        ("a()\n§", "", "a()"),
    ],
)
def test_a_completion_ends_with_its_block(text, kept, dropped):
    assert shown(text, kept + dropped) == kept


@pytest.mark.parametrize(
    ("text", "kept", "dropped"),
    [
        ("function f(§", "x) {\n  return x;\n}", "\nf(1);"),
        ("function f() {\n  §\n}", "if (a) {\n    b();\n  }", "\n}"),
        ("function f(§\n}", "x) {\n  return x;", "\n}\n"),
        ("function f() {§}", "", "}"),
    ],
)
def test_a_closing_brace_is_written_only_if_it_is_missing(text, kept, dropped):
    assert shown(text, kept + dropped, path="a.js") == kept


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("def f(y):\n    §", "    return y", "return y"),
        ("def f(x):\n    y = x\n    §", "    return y\n", "return y"),
        ("def f(x):\n    y = x\n    §", " return y", "return y"),
        ("def f(x):\n    y = x\n    §", "        return y", "return y"),
        ("def f(y):\n\t§", "\treturn y", "return y"),
        ("def f(y):\n\t§", "    return y", "return y"),
        ("def f():\n    §", "    a()\n    b()\n", "a()\n    b()"),
        ("def f():\n    §", "    a()\n        b()\n", "a()"),
        ("def f():\n  §", "  a()", "a()"),
        ("def f():\n    a()\n  §", "  b()", "  b()"),
        ("def f():\n    a()\n  §", "    b()", "  b()"),
        ("def f():\n    if a:\n    §", "    b()", "    b()"),
        ("def f():\n    if a:  # why\n    §", "        b()", "    b()"),
        ("def f():\n§", "    b()", "    b()"),
        ("total = §", " 1 + 2", "1 + 2"),
        ("f(a, §)", " b)", "b"),
        ("total =§", " 1", " 1"),
        ("x = 1 §", " # one", " # one"),
        ('x = "a §"', ' b"', " b"),
    ],
)
def test_white_space_is_not_doubled(text, reply, expected):
    assert shown(text, reply) == expected


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("function f() {\n  return §", "1;\n}\n\nf();", "1;\n}"),
        ("function f() {\n  §\n\nfunction g() {\n}", "a();\n}\n", "a();\n}"),
        ("function f() {\n  a();§\n", "\n}\n", "\n}"),
        ("function f() {\n  a();\n§\n", "}\n", "}"),
        ("class A {\n  f() {\n    §\n}", "a();\n  }\n}", "a();\n  }"),
        ("g(() => {\n  §", "a();\n});\n", "a();\n});"),
        ("const a = (\n  <ul>\n    §\n);", "<li />\n  </ul>\n);", "<li />\n  </ul>"),
        ("function f() {\n  §\n  b();\n}", "a();\n}\n", "a();"),
        ("function f() {\n  §\n}", "a();\n}\n", "a();"),
        ("  §", "a();\n}\n", "a();"),
    ],
)
def test_a_closer_that_the_file_lacks_is_offered(text, reply, expected):
    assert shown(text, reply, path="a.js") == expected


@pytest.mark.parametrize(
    ("path", "text", "reply", "expected"),
    [
        ("a.js", "f() {\n  §\n}", "if (a) {\n    b();\n    c(", "if (a) {\n    b();\n  }"),
        ("a.js", "§", "g(() => {\n  if (a) {\n    b", "g(() => {\n  if (a) {\n  }\n})"),
        ("a.js", "if (§\n  b();\n}", "a) {\n  c", "a) {"),
        ("a.js", "x = §", 'f("{", g(1', "f"),
        ("a.js", "x = §", 'a + "cut', "a +"),
        ("a.py", "x = §", "[\n    1,  # (one\n    2", "[\n    1,  # (one\n]"),
        ("a.html", "§", "<a>\n <br><p>Don't</p>\n <p", "<a>\n <br><p>Don't</p>\n</a>"),
        ("a.html", "§", '<b>a</b><div class="x', "<b>a</b>"),
        ("a.tsx", "§", "<A on={() => f()}>\n  <B />\n  x", "<A on={() => f()}>\n  <B />\n</A>"),
        ("a.tsx", "§", "<A\n  b={1}\n  c", "<A\n  b={1}\n></A>"),
        ("a.tsx", "let a: §", "Array<string>;\nb", "Array<string>;"),
        ("a.md", "§", "Sad :(\nand", "Sad :("),
    ],
)  # fmt: skip
def test_a_reply_that_is_cut_off_leaves_nothing_open(path, text, reply, expected):
    assert shown(text, reply, "length", path=path) == expected


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("x = §", "f(a, g(b,", "f(a, g(b))"),
        ("x = §", "f(a +", "f(a)"),
        ("to§", "tal =", "tal ="),
        ("x = §", "self.items.", "self.items"),
        ("raise §", 'KeyError(f"No such', "KeyError()"),
        ("print(§)", "len(", "len()"),
        ("x = §", "1\ny = f(", "1"),
    ],
)
def test_where_the_model_begins_to_guess_the_line_is_rounded_off(text, reply, expected):
    assert shown(text, reply, "unsure") == expected


def test_nor_does_one_that_stops_early_or_is_still_growing():
    assert shown("x = §", "f(g(1)") == "f(g(1))"
    assert shown("print(§)", "len(xs") == "len(xs)"
    assert shown("§", "if (a) {\n", None, path="a.js") == "if (a) {\n}"


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("a = 1\n§\nb = 2\nc = 3", "c = 3", ""),
        ("a = 1\n§\n\nc = 3", "c = 3", ""),
        ("def f():\n    §\n    b = 2\n\n    return b", "    return b\n", ""),
        ("def f():\n    ret§\n    b = 2\n    return b", "urn b", ""),
        ("a = §\nb = 2\nc = 3", "1\nc = 3\n", "1"),
        ("print(§)\nb = 2\nprint(b)", "b)", ""),
        ("def f():\n    §\ndef g():\n    return 1", "return 1", "return 1"),
        ("if a:\n    §\nif b:\n    go()", "go()", "go()"),
    ],
)
def test_a_statement_that_stands_just_below_is_not_echoed(text, reply, expected):
    assert shown(text, reply) == expected


def test_without_multi_line_there_is_one_line():
    assert shown("def f(§", "x):\n    return x", multi_line=False) == "x):"
    assert shown("def f():§", "\n    return 1", multi_line=False) == ""


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("1<|im_end|>\nmore", "1"),
        ("1<|fim_middle|>2", "1"),
        ("1 <EOT>", "1"),
        ("1<\uff5cend▁of▁sentence\uff5c>", "1"),
        ("1<[fim-suffix]>", "1"),
        ("<think>\nx = 2\n</think>\n1", "1"),
        ("<think>\nx = 2\n", ""),
        ("1\n```\nThis sets x.", "1"),
        ("1\x1b[2J", "1"),
        ('"<REDACTED:aws-key>"', ""),
        ('1\nkey = "<REDACTED:aws-key>"\ny = 2', "1"),
    ],
)
def test_tokens_reasoning_and_redactions_never_show(reply, expected):
    assert shown("x = §", reply) == expected


def test_a_reply_that_was_cut_off_keeps_only_its_whole_lines():
    assert shown("x = §", "1\ny = fo", "length") == "1"
    assert shown("x = §", "1<|im_", "length") == "1"
    assert shown("x = §", '"<REDAC', "length") == ""


def test_a_line_shows_as_soon_as_it_ends_and_a_block_says_when_it_is_over():
    where = site("def f():\n    §")
    assert ghost("a = 1", where).text == ""
    assert (ghost("a = 1\n", where).text, ghost("a = 1\n", where).is_final) == ("a = 1", False)
    assert ghost("a = 1\nf()\n", where).is_final


def test_an_echo_of_several_lines_does_not_show_while_it_arrives():
    assert shown("def f():\n    return §", "def f():\n", finish=None) == ""


CODE = st.lists(
    st.sampled_from([*"\n\n\t()[]{}\"':#ab", " ", "    ", "if ", "é", "<|im_end|>", "<REDACTED:x>"])
).map("".join)


@given(CODE, CODE, CODE, st.sampled_from([None, "stop", "length"]))
def test_whatever_is_written_only_a_clean_part_of_it_shows(before, after, reply, finish):
    text = ghost(reply, Site(before, after, language_of("a.py")), finish).text
    assert text in reply
    assert "<|" not in text
    assert "REDACTED" not in text


@given(CODE, CODE, CODE, CODE)
def test_a_line_that_has_shown_stays_as_the_reply_grows(before, after, reply, more):
    where = Site(f"{before}\n", after, language_of("a.py"))
    early = ghost(reply, where)
    assert early.is_final or ghost(reply + more, where, "stop").text.startswith(early.text)
