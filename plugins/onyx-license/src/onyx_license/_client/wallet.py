"""This device's licence: the token in the keyring, and its sealed terms in a file.

Gates read only the file, so they never wait for a keyring.
"""

import time
from contextlib import AbstractContextManager, suppress

from attrs import frozen

from onyx_kernel import Onyx, OnyxError, StoredFile
from onyx_kernel.vault import Vault
from onyx_license._client.machine import this_machine
from onyx_license._issuer_file import configured_issuer
from onyx_license._token import BadToken, License, verify

_SECRET = "the licence token"
_BRIEFLY = 2


@frozen
class _Record:
    public_key: str
    license: License


class Wallet:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._file = StoredFile(onyx.home / "license.json", _Record)
        self.issuer = configured_issuer(onyx)
        self.machine = this_machine(onyx.home)

    def glance(self) -> License | None:
        """Unverified, and so with no cryptography to load. Never unlock anything with it."""
        record = self._file.read()
        if record and record.public_key == self.issuer.public_key:
            return record.license if record.license.machine == self.machine else None
        return None

    def held(self) -> License | None:
        """The licence, even if it has expired."""
        found = self.glance()
        return found if found and found.is_sealed_by(self.issuer.public_key) else None

    def active(self) -> License | None:
        held = self.held()
        return held if held and time.time() < held.expires else None

    def token(self) -> str | None:
        return Vault(self._onyx).get(_SECRET)

    def check(self, token: str) -> License:
        granted, _ = verify(token, self.issuer.public_key)
        if granted.machine != self.machine:
            raise BadToken(
                "The licence is for another machine, or another ONYX_HOME."
                f" This one's id is {self.machine}."
            )
        return granted

    def locked(self) -> AbstractContextManager[None]:
        """Hold this around `keep` and `forget`, and around what decides on them."""
        return self._file.locked()

    def keep(self, token: str) -> License:
        granted = self.check(token)
        if granted.expires <= time.time():
            raise OnyxError(
                f"The licence expired on {granted.last_day}. If that is wrong, check the clock."
            )
        Vault(self._onyx).set(_SECRET, token)
        self._file.write(_Record(self.issuer.public_key, granted))
        return granted

    def forget(self) -> None:
        self._file.path.unlink(missing_ok=True)
        Vault(self._onyx).delete(_SECRET)

    def reconcile(self) -> None:
        """Make the file say what the token does. A keyring that is out of reach changes nothing."""
        with self.locked():
            try:
                token = Vault(self._onyx, wait=_BRIEFLY).get(_SECRET)
            except OnyxError as error:
                self._onyx.host.notify(str(error))
                return
            with suppress(BadToken):
                if token:
                    self._file.write(_Record(self.issuer.public_key, self.check(token)))
                    return
            if self.glance():
                self._file.path.unlink()
