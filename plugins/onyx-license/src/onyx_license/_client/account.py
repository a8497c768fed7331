"""All that a user does with the issuer's server."""

import math
import re
import sys
from typing import Any

import cattrs
from attrs import frozen

from onyx_kernel import Event, Onyx, OnyxError, Refused
from onyx_license._client.machine import host_name
from onyx_license._client.server import LicenseGone, app_version, post
from onyx_license._client.timers import take_turn
from onyx_license._client.wallet import Wallet
from onyx_license._issuer_file import server_of
from onyx_license._token import License

_RECOVERY_COOLDOWN = 60
_USE_A_FILE = "To activate with no network, use `onyx license activate-file`."


@frozen
class Device:
    id: str
    label: str
    platform: str
    app_version: str
    last_seen: str
    current: bool


class Account:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._wallet = Wallet(onyx)
        self._server = server_of(self._wallet.issuer.url)

    def check_may_activate(self) -> None:
        if self._wallet.active():
            raise Refused("Pro is already active on this device. Deactivate it first.")
        self._check_network(_USE_A_FILE)

    def send_verification(self, code: str, email: str) -> None:
        self.check_may_activate()
        self._post("verification", code=code, email=email)

    def activate(self, code: str, email: str, verification: str) -> License:
        self.check_may_activate()
        reply = self._post(
            "activation", code=code, email=email, verification=verification, **_description()
        )
        with self._wallet.locked():
            return self._wallet.keep(str(reply.get("token")))

    def refresh(self) -> License:
        held = self._online_license("An offline licence does not refresh: activate a new file.")
        self._check_network("The licence is valid until it expires.")
        outcome = "failed"
        try:
            reply = self._post_as_device(held, "refresh", **_description())
            with self._wallet.locked():
                if self._wallet.held() != held:
                    raise OnyxError(
                        "The licence changed during the refresh, and was not overwritten."
                    )
                renewed = self._wallet.keep(str(reply.get("token")))
            outcome = "ok"
            return renewed
        finally:
            net = not self._server.is_loopback
            self._onyx.emit(Event("license_refresh", outcome=outcome, net=net))

    def devices(self) -> list[Device]:
        reply = self._manage_devices("devices")
        try:
            return cattrs.structure(reply.get("devices"), list[Device])
        except (TypeError, ExceptionGroup):
            raise OnyxError("The licence server's list of devices is malformed.") from None

    def request_removal(self, device: str) -> None:
        self._manage_devices("removal", device=device.strip().lower())

    def confirm_removal(self, link: str) -> str:
        """Returns the removed device's label. The link's own host is never contacted."""
        if not (secret := re.search(r"/remove/([0-9a-f]{32})", re.sub(r"\s", "", link.lower()))):
            raise OnyxError("That is not the whole removal link. Copy it from the email again.")
        return str(self._manage_devices("confirmation", secret=secret[1]).get("label"))

    def deactivate(self) -> None:
        held = self._wallet.held()
        if held is None:
            raise OnyxError("This device has no licence to deactivate.")
        if held.source == "online":
            self._check_network(
                "Free this device's slot from another machine, with `onyx license devices`."
            )
            try:
                self._post_as_device(held, "deactivation")
            except LicenseGone:
                return
        with self._wallet.locked():
            self._wallet.forget()

    def recover(self, email: str) -> None:
        self._check_network("Ask for your code from another machine.")
        if wait := take_turn(self._onyx, "recovery", _RECOVERY_COOLDOWN):
            raise Refused(f"A request has just been made. Try again in {math.ceil(wait)} s.")
        self._post("recovery", email=email)

    def _manage_devices(self, action: str, **fields: str) -> dict[str, Any]:
        held = self._online_license("An offline licence takes no slot, and lists no devices.")
        self._check_network("Manage your devices from another machine.")
        return self._post_as_device(held, action, **fields)

    def _online_license(self, if_offline: str) -> License:
        held = self._wallet.held()
        if held is None:
            raise OnyxError("This device has no licence. Run `onyx license activate`.")
        if held.source == "offline":
            raise OnyxError(if_offline)
        return held

    def _check_network(self, advice: str) -> None:
        try:
            self._onyx.check_connection(self._server)
        except Refused as refusal:
            raise Refused(f"{refusal} {advice}") from None

    def _post_as_device(self, held: License, action: str, **fields: str) -> dict[str, Any]:
        if not (token := self._wallet.token()):
            raise OnyxError(
                "The licence token is no longer in the keyring."
                " Run `onyx license status`, and then activate again."
            )
        try:
            return self._post(action, token=token, **fields)
        except LicenseGone:
            with self._wallet.locked():
                if self._wallet.held() == held:
                    self._wallet.forget()
            raise

    def _post(self, action: str, **fields: str) -> dict[str, Any]:
        fields["machine"] = self._wallet.machine
        return post(self._onyx, self._wallet.issuer.url, action, fields)


def _description() -> dict[str, str]:
    return {"label": host_name(), "platform": sys.platform, "app_version": app_version()}
