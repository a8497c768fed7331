"""What the issuer signs, and how it is checked. Nothing here reads a file or a clock."""

from __future__ import annotations

import json
import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from attrs import frozen

from onyx_kernel import OnyxError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import (
        Ed25519PrivateKey,
        Ed25519PublicKey,
    )

DAY = 86_400
Source = Literal["online", "offline"]
LIFETIME: dict[Source, int] = {"online": 30 * DAY, "offline": 365 * DAY}

_ALGORITHM = "EdDSA"
_AUDIENCE = "onyx-license"
# It starts with `{"alg"`, and an Ed25519 signature has one length.
_TOKEN = re.compile(rb"eyJhbGci[\w-]{1,100}\.[\w-]{1,2000}\.[\w-]{86}")


class BadToken(OnyxError):
    """It is damaged, or someone else signed it."""


@frozen
class License:
    """What a token grants. Unlike the token it is no credential, so it can lie on disk."""

    email: str
    machine: str
    source: Source
    expires: int
    seal: str = ""
    """The issuer's signature of the other fields."""

    @property
    def last_day(self) -> str:
        return datetime.fromtimestamp(self.expires, UTC).date().isoformat()

    def is_sealed_by(self, public_key: str) -> bool:
        from cryptography.exceptions import InvalidSignature

        try:
            _public(public_key).verify(bytes.fromhex(self.seal), _terms(self))
        except (InvalidSignature, ValueError):
            return False
        return True


def sign(
    key: Ed25519PrivateKey, email: str, machine: str, source: Source, now: float, device: str = ""
) -> str:
    import jwt

    terms = License(email, machine, source, int(now) + LIFETIME[source])
    seal = key.sign(_terms(terms)).hex()
    claims = {"aud": _AUDIENCE, "sub": email, "iat": int(now), "exp": terms.expires}
    claims |= {"machine": machine, "source": source, "device": device, "seal": seal}
    return jwt.encode(claims, key, _ALGORITHM)


def verify(token: str, public_key: str) -> tuple[License, str]:
    """The licence and its device's id. It may have expired, and be for any machine."""
    import jwt

    try:
        claims = jwt.decode(
            token,
            _public(public_key),
            algorithms=[_ALGORITHM],
            audience=_AUDIENCE,
            # An expired token can still be refreshed, and a slow clock must not reject a new one.
            options={"verify_exp": False, "verify_iat": False},
        )
        terms = (claims[name] for name in ("sub", "machine", "source", "exp", "seal"))
        return License(*terms), claims["device"]
    except (jwt.PyJWTError, KeyError, ValueError):
        raise BadToken("The licence is damaged, or was not signed by this issuer.") from None


def token_in(data: bytes) -> str | None:
    """A token has so few characters that all the rest, whatever put them there, can be dropped."""
    found = _TOKEN.search(re.sub(rb"[^\w.-]", b"", data))
    return found[0].decode() if found else None


def _terms(terms: License) -> bytes:
    return json.dumps(["seal 1", terms.email, terms.machine, terms.source, terms.expires]).encode()


def _public(public_key: str) -> Ed25519PublicKey:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    return Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
