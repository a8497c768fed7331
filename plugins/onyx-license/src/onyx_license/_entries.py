"""Codes, addresses and ids, from the forms in which people type and paste them."""

import re
import unicodedata

from onyx_kernel import OnyxError

CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
CODE_LENGTH = 16

_LOOK_ALIKES = str.maketrans("OIL", "011")
_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[a-z0-9-]+(\.[a-z0-9-]+)*")
_LONGEST_ADDRESS = 254


def activation_code(typed: str) -> str:
    code = _squeezed(typed).upper().translate(_LOOK_ALIKES)
    if stray := next((character for character in code if character not in CROCKFORD), None):
        raise OnyxError(f"An activation code never contains {stray!r}. Compare it with your email.")
    if len(code) != CODE_LENGTH:
        raise OnyxError(f"An activation code has {CODE_LENGTH} characters, not {len(code)}.")
    return code


def grouped(code: str) -> str:
    return "-".join(code[start : start + 4] for start in range(0, len(code), 4))


def verification_code(typed: str) -> str:
    code = _squeezed(typed).upper().translate(_LOOK_ALIKES)
    if not re.fullmatch(r"[0-9]{6}", code):
        raise OnyxError("A verification code is the six digits in the latest email.")
    return code


def machine_id(typed: str) -> str:
    machine = _squeezed(typed).lower()
    if not re.fullmatch(r"[0-9a-f]{64}", machine):
        raise OnyxError("A machine id is the 64 hex digits that `onyx license machine-id` prints.")
    return machine


def email_address(typed: str) -> str:
    """Exactly one mailbox, in lower case, and safe to put in a mail header."""
    address = typed.strip().removeprefix("<").removesuffix(">").lower()
    # A mail library would decode `=?...?=` into another address.
    if len(address) > _LONGEST_ADDRESS or "=?" in address or not _ADDRESS.fullmatch(address):
        raise OnyxError(f"{typed[:80]!r} is not one plain email address, in ASCII.")
    return address


def _squeezed(typed: str) -> str:
    """Without spaces, dashes of any kind, or the invisible marks that pasting brings."""
    return "".join(
        character
        for character in unicodedata.normalize("NFKC", typed)
        if not character.isspace() and unicodedata.category(character) not in ("Pd", "Cf")
    )
