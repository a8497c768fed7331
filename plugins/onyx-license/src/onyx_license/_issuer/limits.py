"""Rate limits. They are kept in the database, so a restart does not reset them."""

import hashlib
import time
from sqlite3 import Connection

from attrs import frozen

from onyx_license._issuer.folder import Denied
from onyx_license._token import DAY

_HOUR = 3600


@frozen
class Limit:
    name: str
    requests: int
    seconds: int


RECOVERY_BY_EMAIL = Limit("recovery by email", 3, DAY)
RECOVERY_BY_IP = Limit("recovery by IP", 10, _HOUR)
RECOVERY_BY_MACHINE = Limit("recovery by machine", 5, DAY)
ACTIVATION_BY_IP = Limit("activation by IP", 60, _HOUR)
VERIFICATION_BY_LICENSE = Limit("verification by licence", 10, DAY)
REMOVAL_BY_LICENSE = Limit("removal by licence", 10, DAY)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def spend(database: Connection, keys: dict[Limit, str]) -> None:
    """Count a request under every limit, or else under none, and never say which one is spent."""
    now = time.time()
    database.execute("DELETE FROM requests WHERE counts_until <= ?", [now])
    digests = {limit: digest(f"{limit.name} {key}") for limit, key in keys.items()}
    count = "SELECT count(*) FROM requests WHERE digest = ?"
    if any(database.execute(count, [d]).fetchone()[0] >= x.requests for x, d in digests.items()):
        raise Denied(429, "Too many requests. Try again later.")
    rows = [(key, now + limit.seconds) for limit, key in digests.items()]
    database.executemany("INSERT INTO requests VALUES (?, ?)", rows)
