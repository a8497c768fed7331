"""The model server, for `onyx doctor`. It is not contacted."""

from onyx_external._address import parse_address
from onyx_external._key import key_for
from onyx_external._settings import URL
from onyx_kernel import Check, Onyx


def checks(onyx: Onyx) -> list[Check]:
    if not (url := onyx.settings[URL]):
        return []
    address = parse_address(url)
    key = ", with an API key" if key_for(onyx, address).secret else ""
    text = f"{address.root}{key}. It was not contacted: `onyx external check` does that."
    return [Check("server", "ok", text)]
