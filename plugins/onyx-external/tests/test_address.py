import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_external._address import parse_address


@pytest.mark.parametrize(
    ("url", "root"),
    [
        ("http://localhost:1234", "http://localhost:1234"),
        ("http://localhost:1234/v1/", "http://localhost:1234"),
        (" HTTP://LocalHost:1234/V1 ", "http://localhost:1234"),
        ("localhost:11434", "http://localhost:11434"),
        ("[::1]:8080/v1/chat/completions", "http://[::1]:8080"),
        ("https://box.example:443/Team/v1", "https://box.example/Team"),
        ("http://v1", "http://v1"),
    ],
)
def test_every_spelling_of_a_url_names_the_same_root(url, root):
    assert parse_address(url).root == root


@pytest.mark.parametrize("url", ["ftp://box", "http://", "box:port", "box:99999", "[::1", "a b"])
def test_what_is_no_address_gets_an_example(url):
    with pytest.raises(ValueError, match="such as http://localhost"):
        parse_address(url)


@pytest.mark.parametrize("url", ["http://me:sesame@box", "me:sesame@box", "box/v1?key=sesame"])
def test_credentials_are_refused_without_being_repeated(url):
    with pytest.raises(ValueError, match="onyx external key") as caught:
        parse_address(url)
    assert "sesame" not in str(caught.value)


@given(
    st.from_regex(
        r"(https?://)?[a-zA-Z]{1,8}(:[1-9]\d{0,3})?(/[a-z]{1,2})*",
        fullmatch=True,
        alphabet=st.characters(codec="ascii"),
    )
)
def test_adding_v1_never_changes_the_server(url):
    assert parse_address(url + "/v1/") == parse_address(url)
