"""What the distributor does to licences."""

import secrets
import time

from onyx_kernel import OnyxError
from onyx_license._entries import CODE_LENGTH, CROCKFORD
from onyx_license._issuer.folder import Folder

_NAMED = "(code = :customer OR email = :customer) AND revoked IS NULL"


def issue(folder: Folder, email: str) -> str:
    code = "".join(secrets.choice(CROCKFORD) for _ in range(CODE_LENGTH))
    with folder.transaction() as database:
        database.execute("INSERT INTO licenses VALUES (?, ?, ?, NULL)", [code, email, time.time()])
    return code


def revoke(folder: Folder, customer: str) -> int:
    """`customer` is a code or an address. Returns how many licences that was."""
    with folder.transaction() as database:
        update = f"UPDATE licenses SET revoked = :now WHERE {_NAMED}"
        revoked = database.execute(update, {"customer": customer, "now": time.time()}).rowcount
    if not revoked:
        raise OnyxError(f"No licence is in force for {customer}.")
    return revoked


def release(folder: Folder, customer: str) -> int:
    """Free every slot of `customer`. Returns how many were taken."""
    with folder.transaction() as database:
        delete = f"DELETE FROM devices WHERE code IN (SELECT code FROM licenses WHERE {_NAMED})"
        released = database.execute(delete, {"customer": customer}).rowcount
    if not released:
        raise OnyxError(f"No device is active for {customer}.")
    return released
