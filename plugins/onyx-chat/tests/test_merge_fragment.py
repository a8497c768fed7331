import pytest

from onyx_chat._merge import is_fragment, merge_edit

FILE = "import os\n\ndef a():\n    one()\n    two()\n\ndef b():\n    return 2\n"


@pytest.mark.parametrize(
    ("snippet", "expected"),
    [
        ("import os\n# ... existing code ...\n", True),
        ("    one()\n    three()\n", True),
        ("def b():\n    return 3\n", True),
        ("one()\nnew()\ntwo()\n", True),
        (FILE.replace("2", "3"), False),
        ("import os\n\ndef a():\n    pass\n", False),
        ("def a():\n    pass\n\ndef b():\n    pass\n", False),
        ("print('all new')\n", False),
        ("", False),
    ],
)
def test_only_a_clear_part_of_the_file_is_a_fragment(snippet, expected):
    assert is_fragment(FILE, snippet) is expected


def test_the_first_function_of_a_file_with_no_head_is_a_fragment():
    assert is_fragment("def a():\n    pass\ndef b():\n    pass\n", "def a():\n    go()\n")


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", "\nLIMIT = 3\n"),
        ("import os\n\n", ""),
        ("import sys\n\n", '\nif __name__ == "__main__":\n    sys.exit(a())\n'),
    ],
)
def test_a_change_to_the_only_function_keeps_the_code_around_it(above, below):
    old, new = "def a():\n    return os.sep\n", "def a():\n    return os.sep * 2\n"
    assert is_fragment(above + old + below, new)
    assert merge_edit(above + old + below, new, "a.py") == above + new + below
    assert not is_fragment(above + old + below, old)


def test_nothing_is_a_fragment_of_an_empty_file():
    assert not is_fragment("", "    x = 1\n")
