"""Downloads a prebuilt wheel from the index that llama-cpp-python's author publishes."""

import hashlib
import html
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import httpx2
from packaging.requirements import Requirement
from packaging.tags import sys_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from onyx_kernel import Onyx, OnyxError

_AUTHORS_INDEX = "https://abetlen.github.io/llama-cpp-python/whl"
_PATIENCE_SECONDS = 4
_STALL_SECONDS = 30


class Unreachable(OnyxError):
    """No other wheel is worth trying."""


def index() -> str:
    """Empty if the user wants no prebuilt wheel."""
    return os.environ.get("ONYX_ENGINE_INDEX", _AUTHORS_INDEX).strip().rstrip("/")


def download(onyx: Onyx, variant: str, needed: Requirement, folder: Path) -> Path:
    try:
        with onyx.http("engine download") as client:
            address = f"{index()}/{variant}/{needed.name}/"
            page = client.get(address, timeout=_PATIENCE_SECONDS, follow_redirects=True)
            if not (link := best_link(page.text if page.is_success else "", needed)):
                raise OnyxError(f"{address} has no wheel of {needed} for this system.")
            return _fetch(onyx, client, urljoin(str(page.url), link), folder)
    except (httpx2.RequestError, httpx2.InvalidURL) as error:
        raise Unreachable(f"{index()} cannot be reached ({type(error).__name__}).") from error


def best_link(page: str, needed: Requirement) -> str | None:
    rank = {tag: number for number, tag in enumerate(sys_tags())}
    found: list[tuple[int, str]] = []
    for link in map(html.unescape, re.findall(r"""href=["']([^"']+)""", page)):
        with suppress(InvalidWheelFilename):
            name, version, _, tags = parse_wheel_filename(_file_name(link))
            if name == needed.name and version in needed.specifier:
                found += [(rank[tag], link) for tag in tags if tag in rank]
    return min(found)[1] if found else None


def _file_name(link: str) -> str:
    return re.split(r"[/\\]", unquote(urlsplit(link).path))[-1]


def _fetch(onyx: Onyx, client: httpx2.Client, link: str, folder: Path) -> Path:
    (address, fragment), path = urldefrag(link), folder / _file_name(link)
    digest, timeout = hashlib.sha256(), httpx2.Timeout(_STALL_SECONDS, connect=_PATIENCE_SECONDS)
    with (
        client.stream("GET", address, timeout=timeout, follow_redirects=True) as response,
        onyx.host.progress(f"Downloading {path.name}") as report,
        path.open("wb") as file,
    ):
        if not response.is_success:
            raise OnyxError(f"{address} answered {response.status_code}.")
        for chunk in response.iter_bytes():
            file.write(chunk)
            digest.update(chunk)
            report(file.tell(), int(response.headers.get("Content-Length", file.tell())))
    if fragment.startswith("sha256=") and fragment[7:].lower() != digest.hexdigest():
        raise OnyxError(f"{path.name} does not have the SHA-256 that the index gives.")
    return path
