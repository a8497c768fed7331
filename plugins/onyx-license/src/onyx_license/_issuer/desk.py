"""What the server does for each request. It knows nothing of HTTP but the status codes."""

import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime
from sqlite3 import Connection, Row

from attrs import frozen

from onyx_license import _entries as entries
from onyx_license._issuer import limits, mail
from onyx_license._issuer.folder import Denied, Folder
from onyx_license._issuer.request import Request
from onyx_license._token import BadToken, sign, verify

Reply = dict[str, object]

_DEVICES = 3
_GUESSES = 5
_VERIFICATION_MINUTES = 10
_REMOVAL_MINUTES = 15
_REVOKED = "This licence has been revoked."


@frozen
class Desk:
    """Mail is sent after each transaction, so that a slow mail server holds no lock."""

    folder: Folder
    send: Callable[[mail.Letter], None]
    send_later: Callable[[mail.Letter], object]

    def verification(self, request: Request) -> Reply:
        digits, now = f"{secrets.randbelow(1_000_000):06}", time.time()
        with self.folder.transaction() as database:
            code = _purchase(database, request)
            limits.spend(database, {limits.VERIFICATION_BY_LICENSE: code})
            database.execute("DELETE FROM verifications WHERE expires <= ?", [now])
            row = [code, request.machine, digits, now + 60 * _VERIFICATION_MINUTES, _GUESSES]
            database.execute("REPLACE INTO verifications VALUES (?, ?, ?, ?, ?)", row)
        self.send(mail.verification_letter(request.email, digits, _VERIFICATION_MINUTES))
        return {}

    def activation(self, request: Request) -> Reply:
        device, description = secrets.token_hex(8), request.description
        with self.folder.transaction() as database:
            code = _purchase(database, request)
            slot = [code, request.machine]
            _check_guess(database, slot, request.read("verification", entries.verification_code))
            others = "SELECT count(*) FROM devices WHERE code = ? AND machine != ?"
            if database.execute(others, slot).fetchone()[0] >= _DEVICES:
                raise Denied(
                    403,
                    f"This licence is already on {_DEVICES} devices. On one of them, run"
                    " `onyx license deactivate`, or remove another with `onyx license devices`.",
                )
            database.execute("DELETE FROM verifications WHERE code = ? AND machine = ?", slot)
            row = [device, *slot, *description, time.time()]
            database.execute("REPLACE INTO devices VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return self._token(request.email, request.machine, device)

    def refresh(self, request: Request) -> Reply:
        with self.folder.transaction() as database:
            caller = self._caller(database, request)
            update = "UPDATE devices SET label = ?, platform = ?, app_version = ? WHERE id = ?"
            database.execute(update, [*request.description, caller["id"]])
        return self._token(caller["email"], caller["machine"], caller["id"])

    def devices(self, request: Request) -> Reply:
        with self.folder.transaction() as database:
            caller = self._caller(database, request)
            query = "SELECT * FROM devices WHERE code = ? ORDER BY rowid"
            rows = database.execute(query, [caller["code"]]).fetchall()
        return {"devices": [_listed(row, caller) for row in rows]}

    def deactivation(self, request: Request) -> Reply:
        with self.folder.transaction() as database:
            caller = self._caller(database, request)
            database.execute("DELETE FROM devices WHERE id = ?", [caller["id"]])
        return {}

    def removal(self, request: Request) -> Reply:
        secret, now = secrets.token_hex(16), time.time()
        with self.folder.transaction() as database:
            caller = self._caller(database, request)
            target = _sibling(database, caller, request.read("device"))
            limits.spend(database, {limits.REMOVAL_BY_LICENSE: caller["code"]})
            database.execute("DELETE FROM removals WHERE expires <= ?", [now])
            row = [limits.digest(secret), caller["id"], target["id"], now + 60 * _REMOVAL_MINUTES]
            database.execute("INSERT INTO removals VALUES (?, ?, ?, ?)", row)
        link = f"{self.folder.issuer.url}/remove/{secret}"
        self.send(mail.removal_letter(caller["email"], target["label"], link, _REMOVAL_MINUTES))
        return {}

    def confirmation(self, request: Request) -> Reply:
        link = limits.digest(request.read("secret"))
        with self.folder.transaction() as database:
            caller = self._caller(database, request)
            query = "SELECT target FROM removals WHERE digest = ? AND requester = ? AND expires > ?"
            if not (found := database.execute(query, [link, caller["id"], time.time()]).fetchone()):
                raise Denied(403, "The link has expired, has been used, or is for another device.")
            database.execute("DELETE FROM removals WHERE digest = ?", [link])
            target = _sibling(database, caller, found["target"])
            database.execute("DELETE FROM devices WHERE id = ?", [target["id"]])
        return {"label": target["label"]}

    def recovery(self, request: Request) -> Reply:
        """The reply does not wait for the mail, and so is the same for a customer as for anyone."""
        keys = {
            limits.RECOVERY_BY_EMAIL: request.email,
            limits.RECOVERY_BY_IP: request.ip,
            limits.RECOVERY_BY_MACHINE: request.machine,
        }
        with self.folder.transaction() as database:
            limits.spend(database, keys)
            query = "SELECT code FROM licenses WHERE email = ? AND revoked IS NULL"
            codes = [row["code"] for row in database.execute(query, [request.email])]
        if codes:
            self.send_later(mail.codes_letter(request.email, codes))
        return {}

    def _token(self, email: str, machine: str, device: str) -> Reply:
        return {"token": sign(self.folder.key, email, machine, "online", time.time(), device)}

    def _caller(self, database: Connection, request: Request) -> Row:
        """The device whose token this is. An expired token will do, while its slot is held."""
        try:
            held, device = verify(request.read("token"), self.folder.issuer.public_key)
        except BadToken as error:
            raise Denied(401, str(error)) from None
        if held.source != "online" or held.machine != request.machine:
            raise Denied(401, "The token is not this device's online licence.")
        query = "SELECT * FROM devices JOIN licenses USING (code) WHERE id = ?"
        caller: Row | None = database.execute(query, [device]).fetchone()
        if caller is None:
            raise Denied(410, "This device has been removed from the licence.")
        if caller["revoked"]:
            raise Denied(410, _REVOKED)
        database.execute("UPDATE devices SET last_seen = ? WHERE id = ?", [time.time(), device])
        return caller


def _purchase(database: Connection, request: Request) -> str:
    limits.spend(database, {limits.ACTIVATION_BY_IP: request.ip})
    code = request.read("code", entries.activation_code)
    query = "SELECT revoked FROM licenses WHERE code = ? AND email = ?"
    if not (found := database.execute(query, [code, request.email]).fetchone()):
        raise Denied(401, "No licence has that code and address. See `onyx license recover`.")
    if found["revoked"]:
        raise Denied(403, _REVOKED)
    return code


def _check_guess(database: Connection, slot: list[str], guess: str) -> None:
    where = "WHERE code = ? AND machine = ?"
    sent = database.execute(f"SELECT * FROM verifications {where}", slot).fetchone()
    if sent is None or sent["expires"] <= time.time() or sent["guesses_left"] <= 0:
        raise Denied(401, "The verification code is no longer valid. Ask for a new one.")
    if not secrets.compare_digest(sent["digits"], guess):
        database.execute(f"UPDATE verifications SET guesses_left = guesses_left - 1 {where}", slot)
        raise Denied(401, f"Wrong verification code. Tries left: {sent['guesses_left'] - 1}.")


def _sibling(database: Connection, caller: Row, device: str) -> Row:
    if device == caller["id"]:
        raise Denied(409, "That is this device. To free its slot, run `onyx license deactivate`.")
    query = "SELECT * FROM devices WHERE id = ? AND code = ?"
    found: Row | None = database.execute(query, [device, caller["code"]]).fetchone()
    if found is None:
        raise Denied(404, "The licence has no such device. `onyx license devices` lists the ids.")
    return found


def _listed(device: Row, caller: Row) -> Reply:
    return {
        **{name: device[name] for name in ("id", "label", "platform", "app_version")},
        "last_seen": datetime.fromtimestamp(device["last_seen"], UTC).date().isoformat(),
        "current": device["id"] == caller["id"],
    }
