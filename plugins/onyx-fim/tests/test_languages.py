import pytest

from onyx_fim._languages import language_of


def is_in_literal(path, text):
    return language_of(path).is_in_literal(text.replace("§", ""), text.index("§"))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "x = 1  # so§"),
        ("a.PY", 'x = "a\\"§"'),
        ("a.py", 'x = "§'),
        ("a.py", 'def f():\r\n    """It\'s "so".\r\n    §'),
        ("a.js", "/* a\n * b§ */"),
        ("a.ts", "x = `a\n§`"),
        ("a.rs", "fn f<'a>() { // §"),
        ("a.sql", "select 1 -- §"),
        ("a.html", "<!-- §"),
    ],
)
def test_strings_and_comments_are_found(path, text):
    assert is_in_literal(path, text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "# it's\r\nx = §"),
        ("a.py", 'x = "#"§'),
        ("a.py", 'x = ""§'),
        ("a.py", '"""Doc."""\nx = a // §'),
        ("a.py", 'x = "never closed\ny = §'),
        ("a.js", 'x = "http://a"; /* b */§'),
        ("a.js", "x = /[\"'`]/; y = §"),
        ("a.rs", "fn f<'a>(x: &'a §"),
        ("a.c", "#include <a.h>\nc = '\"'; §"),
        ("a.sh", "n=$# §"),
        ("notes.md", "# It's §"),
    ],
)
def test_code_is_not_taken_for_them(path, text):
    assert not is_in_literal(path, text)
