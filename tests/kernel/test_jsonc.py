import json

import json5
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_kernel._settings.jsonc import parse_jsonc as parse
from onyx_kernel._settings.jsonc import with_value, without

awkward = st.text("a,:{}[]/*\"'\\ é", max_size=6)
keys = st.sampled_from(["onyx.a", "onyx.b", "http://c", "d"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | awkward,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)
gaps = st.sampled_from(["", " ", "\n", "\r\n", '/* NOTE "}, */', "// NOTE 'onyx.a': {\n"])


@st.composite
def files(draw):
    tokens = ["{"]
    for key, value in draw(st.dictionaries(keys, values, max_size=3)).items():
        tokens += [json.dumps(key), ":", json.dumps(value), ","]
    if tokens[-1] == "," and draw(st.booleans()):
        tokens.pop()
    return "".join(draw(gaps) + token for token in [*tokens, "}", ""])


@given(files(), keys, values)
def test_an_edit_changes_one_value_and_keeps_every_comment(text, key, value):
    edited = with_value(text, key, value)
    assert parse(edited) == {**parse(text), key: value}
    assert edited.count("NOTE") == text.count("NOTE")
    assert with_value(edited, key, value) == edited


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '{\n  "k": 2\n}\n'),
        ("// Mine", '// Mine\n{\n  "k": 2\n}\n'),
        ('{"K": 1}', '{"K": 2}'),
        ("{k: 1}", "{k: 2}"),
        ('{"a": 1},', '{"a": 1,\n  "k": 2\n},'),
        ('{\r\n  "a": 1 // One\r\n}\r\n', '{\r\n  "a": 1, // One\r\n  "k": 2\r\n}\r\n'),
    ],
)
def test_an_edit_keeps_the_files_own_style(before, after):
    assert with_value(before, "k", 2) == after


@given(files(), keys)
def test_a_removal_drops_one_key_and_keeps_every_comment(text, key):
    edited = without(text, key)
    assert json5.loads(edited) == {k: v for k, v in parse(text).items() if k != key}
    assert edited.count("NOTE") == text.count("NOTE")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ('{"a": {"b": 1, "c": 2}}', '{"a": {"c": 2}}'),
        ('{"a": {"B": 1}, "a.b": 2, "c": 3}', '{"c": 3}'),
        ('{\r\n  "c": 1, // One\r\n  "a.b": [\r\n    2\r\n  ]\r\n}', '{\r\n  "c": 1 // One\r\n}'),
    ],
)
def test_a_removal_finds_a_nested_key_and_leaves_no_gap(before, after):
    assert without(before, "a.b") == after


@given(files())
def test_the_quick_reading_agrees_with_json5(text):
    assert parse(text) == json5.loads(text)


@pytest.mark.parametrize(
    "mistake", ["/* " * 80_000, '"' + '\\"' * 120_000, "{" + " ," * 120_000], ids=len
)
def test_a_long_file_with_a_mistake_is_refused_by_its_line(mistake):
    with pytest.raises(ValueError, match="line 3"):
        parse("/* One\ntwo */\n" + mistake)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r'"EMP-\d{6}"', r"EMP-\d{6}"),
        (r"'EMP-\d{6}'", r"EMP-\d{6}"),
        (r'"\bEMP\.\\d\"\1"', r'\bEMP\.\d"\1'),
        (r'"C:\users\new"', r"C:\users\new"),
        (r'"a\tb\u00e9\\d"', "a\tbé\\d"),
    ],
)
def test_a_string_with_an_escape_that_json_lacks_keeps_its_backslashes(typed, meant):
    assert parse(f'{{"k": {typed}}} // \\d') == {"k": meant}
