import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_kernel import OnyxError
from onyx_license._entries import CROCKFORD, activation_code, email_address, grouped


@pytest.mark.parametrize(
    "typed",
    [
        "01AB-CDEF-GH1K-MN0P",
        " 01ab cdef gh1k mn0p\r\n",
        "OIAB-CDEF-GHlK-MNoP",
        "01AB\u2013CDEF\u2011GH1K\u00a0MN0P\u200b",
        "\uff10\uff11ABCDEFGH1KMN0P",
    ],
)
def test_a_code_is_read_as_people_type_it(typed):
    assert activation_code(typed) == "01ABCDEFGH1KMN0P"


@given(st.text(CROCKFORD, min_size=16, max_size=16))
def test_every_code_survives_being_printed_and_typed_in_lower_case(code):
    assert activation_code(grouped(code).lower()) == code


@pytest.mark.parametrize(("typed", "cause"), [("0" * 15, "not 15"), ("U" * 16, "'U'")])
def test_a_mistyped_code_names_the_cause(typed, cause):
    with pytest.raises(OnyxError, match=cause):
        activation_code(typed)


def test_an_address_has_one_spelling():
    assert email_address(" <O'Neil+pro@Example.COM>\n") == "o'neil+pro@example.com"


@pytest.mark.parametrize(
    "typed",
    [
        "a@example.com\r\nBcc: b@example.com",
        "a@example.com, b@example.com",
        "=?utf-8?q?b=40example.org?=@example.com",
        "a" * 300 + "@example.com",
        "example.com",
    ],
)
def test_an_address_cannot_add_a_header_or_a_recipient(typed):
    with pytest.raises(OnyxError, match="not one plain email address"):
        email_address(typed)
