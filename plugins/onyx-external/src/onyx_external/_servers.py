"""What has been learned about servers, so that only a first request pays for the probes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onyx_external._address import Address, parse_address
from onyx_external._key import key_for
from onyx_external._settings import CONTEXT_SIZE, ROLE_MODELS, URL
from onyx_kernel import Model, NoModel, OnyxError

if TYPE_CHECKING:
    from onyx_external._backend import ExternalBackend
    from onyx_external._profile import Profile
    from onyx_external._tokens import Estimator
    from onyx_kernel import Onyx, Role, Turn


class Servers:
    """Its methods import httpx2, which `onyx --help` should not wait for."""

    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._profiles: dict[tuple[Address, str, int], Profile | None] = {}
        self._estimators: dict[str, Estimator] = {}

    def list_models(self, url: str) -> tuple[str, list[str] | None]:
        from onyx_external._client import Client
        from onyx_external._discovery import chat_models

        try:
            address = parse_address(url)
        except ValueError as error:
            raise OnyxError(f"The address {error}.") from None
        client = Client(self._onyx, address, key_for(self._onyx, address), self._onyx.new_turn())
        return address.root, chat_models(client)

    def open_raw(self, turn: Turn, role: Role) -> ExternalBackend | None:
        is_named = role == "chat" or self._onyx.settings[ROLE_MODELS[role]].strip()
        return self.open(turn, role) if is_named else None

    def describe(self, role: Role) -> Model | None:
        address, wanted, context_size = choice = self._choice(role)
        if not wanted and role != "chat":
            return None
        if profile := self._profiles.get(choice):
            return profile.model
        if not wanted:
            raise NoModel("The server has not been asked for its model yet.")
        return Model(wanted, context_size, remote=not address.connection.is_loopback)

    def open(self, turn: Turn, role: Role = "chat") -> ExternalBackend:
        from onyx_external._backend import ExternalBackend
        from onyx_external._client import Client
        from onyx_external._discovery import Wish, discover
        from onyx_external._tokens import Estimator

        def remember(profile: Profile | None) -> None:
            self._profiles[choice] = profile if profile and profile.settled else None

        address, wanted, context_size = choice = self._choice(role, turn.model_name)
        client = Client(self._onyx, address, key_for(self._onyx, address), turn)
        wish = Wish(wanted, context_size, beside_chat=role != "chat")
        remember(profile := self._profiles.get(choice) or discover(client, wish))
        if (name := f"{address.root} {profile.model.name}") not in self._estimators:
            self._estimators[name] = Estimator(self._onyx.home, name)
        return ExternalBackend(client, profile, self._estimators[name], remember)

    def _choice(self, role: Role, chat_model: str = "") -> tuple[Address, str, int]:
        settings = self._onyx.settings
        wanted = ((role == "chat" and chat_model) or settings[ROLE_MODELS[role]]).strip()
        return parse_address(settings[URL]), wanted, settings[CONTEXT_SIZE]
