import quopri
import textwrap

import jwt
import pytest
from attrs import evolve
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from onyx_license._token import DAY, BadToken, sign, token_in, verify

KEY = Ed25519PrivateKey.generate()
PUBLIC = KEY.public_key().public_bytes_raw().hex()
TOKEN = sign(KEY, "buyer@example.com", "a" * 64, "offline", 1000)
CLAIMS = jwt.decode(TOKEN, options={"verify_signature": False})
LINES = textwrap.wrap(TOKEN, 60)


@pytest.mark.parametrize(("source", "days"), [("online", 30), ("offline", 365)])
def test_a_token_lasts_as_long_as_its_source_says(source, days):
    assert verify(sign(KEY, "a@b", "m", source, 0), PUBLIC)[0].expires == days * DAY


@pytest.mark.parametrize(
    "token",
    [
        jwt.encode(CLAIMS, None, "none"),
        jwt.encode(CLAIMS, PUBLIC, "HS256"),
        jwt.encode(CLAIMS, Ed25519PrivateKey.generate(), "EdDSA"),
        jwt.encode(CLAIMS | {"aud": "another product"}, KEY, "EdDSA"),
        jwt.encode({"aud": CLAIMS["aud"]}, KEY, "EdDSA"),
    ],
    ids=["unsigned", "another algorithm", "another key", "another audience", "no terms"],
)
def test_only_the_issuers_ed25519_signature_counts(token):
    with pytest.raises(BadToken):
        verify(token, PUBLIC)


@given(st.integers(0, len(TOKEN) - 2), st.characters(codec="utf-8"))
def test_a_changed_character_spoils_a_token(place, character):
    if character != TOKEN[place]:
        with pytest.raises(BadToken):
            verify(TOKEN[:place] + character + TOKEN[place + 1 :], PUBLIC)


@pytest.mark.parametrize(
    "change", [{"email": "b@b"}, {"machine": "b"}, {"source": "online"}, {"expires": 2**40}]
)
def test_the_seal_covers_every_term(change):
    granted, _ = verify(TOKEN, PUBLIC)
    assert granted.is_sealed_by(PUBLIC)
    assert not evolve(granted, **change).is_sealed_by(PUBLIC)


@pytest.mark.parametrize(
    "saved",
    [
        f"{TOKEN}\r\n".encode("utf-8-sig"),
        f"{TOKEN}\r\n".encode("utf-16"),
        "".join(f"> {line}\r\n" for line in LINES).encode(),
        quopri.encodestring(TOKEN.encode()),
        "\n".join(["Hey Jo, here it is.", "", *LINES, "", "Thanks."]).encode(),
    ],
    ids=["Notepad", "PowerShell", "quoted", "quoted-printable", "in a message"],
)
def test_a_token_survives_mail_and_windows(saved):
    assert token_in(saved) == TOKEN


def test_a_token_that_was_cut_short_is_not_found():
    assert token_in(TOKEN[:-5].encode()) is None
