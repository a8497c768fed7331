"""One request's fields, each checked as it is read."""

from collections.abc import Callable, Mapping

from attrs import frozen

from onyx_kernel import OnyxError
from onyx_license import _entries as entries
from onyx_license._issuer.folder import Denied

_LONGEST_LABEL = 64


@frozen
class Request:
    fields: Mapping[str, object]
    ip: str

    def read(self, name: str, parse: Callable[[str], str] = str) -> str:
        value = self.fields.get(name)
        if not isinstance(value, str):
            raise Denied(400, f"The request needs {name}, as a string.")
        try:
            return parse(value.encode(errors="replace").decode())  # JSON allows lone surrogates.
        except OnyxError as error:
            raise Denied(400, str(error)) from None

    @property
    def machine(self) -> str:
        return self.read("machine", entries.machine_id)

    @property
    def email(self) -> str:
        return self.read("email", entries.email_address)

    @property
    def description(self) -> list[str]:
        """The label, platform and version. They reach emails and other devices' terminals."""
        return [self.read(name, _one_line) for name in ("label", "platform", "app_version")]


def _one_line(text: str) -> str:
    visible = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(visible.split())[:_LONGEST_LABEL] or "unknown"
