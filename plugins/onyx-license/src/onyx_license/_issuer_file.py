"""`issuer.json`: whose signature counts, and where their server is."""

import json
import re
from pathlib import Path
from urllib.parse import urlsplit

from attrs import frozen

from onyx_kernel import Connection, Onyx, OnyxError, Setting

ISSUER_FILE = Setting(
    "onyx.license.issuerFile",
    "",
    "The distributor's issuer.json. With none, and none embedded, no feature is gated.",
)
EMBEDDED = Path(__file__).with_name("issuer.json")
_VERSION = 1
_LARGEST = 16_384


@frozen
class Issuer:
    public_key: str
    """An Ed25519 key, in hex."""
    url: str
    offline_url: str = ""
    """The page where a customer gets an offline file."""

    def as_json(self) -> str:
        fields = {"public_key": self.public_key, "url": self.url, "offline_url": self.offline_url}
        return json.dumps({"version": _VERSION, **fields}, indent=2) + "\n"


def issuer_path(onyx: Onyx) -> Path | None:
    """An embedded file comes first, or a setting would let users sign for themselves."""
    if EMBEDDED.exists():
        return EMBEDDED
    if not (name := onyx.settings[ISSUER_FILE].strip()):
        return None
    # A saved relative path must not name a file in whichever project happens to be open.
    base = onyx.folder if onyx.settings.origin(ISSUER_FILE) == "the command line" else onyx.home
    return base / Path(name).expanduser()


def configured_issuer(onyx: Onyx) -> Issuer:
    if path := issuer_path(onyx):
        return read_issuer(path)
    raise OnyxError(
        "No licence issuer is set, so every feature is available."
        f" To use one, set {ISSUER_FILE.key} to its issuer.json."
    )


def read_issuer(path: Path) -> Issuer:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise ValueError(f"it is over {_LARGEST:,} bytes")
        return _parsed(json.loads(data))
    except OSError as error:
        cause = error.strerror
    except (json.JSONDecodeError, RecursionError) as error:
        cause = f"it is not plain JSON ({error})"
    except ValueError as error:
        cause = str(error)
    raise OnyxError(f"Could not use the licence issuer's file {path}: {cause}.")


def server_url(typed: str) -> str:
    """Raises `ValueError` unless codes and tokens can safely be sent there."""
    parts = urlsplit(url := typed.strip())
    if not parts.hostname or parts.username or parts.query or parts.fragment:
        raise ValueError("the url must be a plain address, such as https://HOST/PATH")
    if parts.scheme not in (("http", "https") if server_of(url).is_loopback else ("https",)):
        raise ValueError("the url must start with https://, unless it is on this machine")
    return parts.geturl().rstrip("/")


def server_of(url: str) -> Connection:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return Connection(parts.hostname or "", port, "license")


def _parsed(fields: object) -> Issuer:
    if not isinstance(fields, dict):
        raise ValueError("it must hold one JSON object")
    if fields.get("version", _VERSION) != _VERSION:
        raise ValueError(f"this Onyx reads only version {_VERSION}, not {fields['version']!r}")
    key, url, page = (fields.get(name) or "" for name in ("public_key", "url", "offline_url"))
    if not isinstance(key, str) or not re.fullmatch(r"[0-9a-fA-F]{64}", key.strip()):
        raise ValueError("public_key must be 64 hex digits")
    if not isinstance(url, str) or not isinstance(page, str):
        raise ValueError("url and offline_url must be strings")
    return Issuer(key.strip().lower(), server_url(url), page.strip())
