"""What has been learned about servers, so that only a first request pays for the probes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onyx_external._address import Address, parse_address
from onyx_external._key import key_for
from onyx_external._settings import CONTEXT_SIZE, ROLE_MODELS, URL
from onyx_kernel import Model, NoModel

if TYPE_CHECKING:
    from onyx_external._backend import ExternalBackend
    from onyx_external._profile import Profile
    from onyx_kernel import Onyx, Role, Turn


class KnownServers:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._profiles: dict[tuple[Address, str, int], Profile] = {}

    def open_raw(self, turn: Turn, role: Role) -> ExternalBackend | None:
        is_named = role == "chat" or self._onyx.settings[ROLE_MODELS[role]].strip()
        return self.open(turn, role) if is_named else None

    def describe(self, role: Role) -> Model | None:
        settings = self._onyx.settings
        address, wanted = parse_address(settings[URL]), settings[ROLE_MODELS[role]].strip()
        if not wanted and role != "chat":
            return None
        if profile := self._profiles.get((address, wanted, settings[CONTEXT_SIZE])):
            return profile.model
        if not wanted:
            raise NoModel("The server has not been asked for its model yet.")
        return Model(wanted, settings[CONTEXT_SIZE], remote=not address.connection.is_loopback)

    def open(self, turn: Turn, role: Role = "chat") -> ExternalBackend:
        # These import httpx2, which `onyx --help` should not wait for.
        from onyx_external._backend import ExternalBackend
        from onyx_external._discovery import discover
        from onyx_external._server import Server

        settings = self._onyx.settings
        address = parse_address(settings[URL])
        wanted, context_size = settings[ROLE_MODELS[role]].strip(), settings[CONTEXT_SIZE]
        server = Server(self._onyx, address, key_for(self._onyx, address), turn)
        choice = address, wanted, context_size
        profile = self._profiles.get(choice) or discover(server, wanted, context_size)
        if profile.settled:
            self._profiles[choice] = profile
        return ExternalBackend(server, profile, forget=lambda: self._profiles.pop(choice, None))
