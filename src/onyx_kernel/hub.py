"""Asks a model hub, and downloads its files, resuming after any interruption."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2
from attrs import frozen
from filelock import FileLock, Timeout

from onyx_kernel import Cancelled, Event, Onyx, OnyxError, Refused, Turn

__all__ = ["Hub", "HubRefused", "downloading_alone", "reported_download", "sha256_of"]

_ATTEMPTS = 3
_CHUNK = 1 << 20
_ANNOUNCED_BYTES = 20_000_000
_SPARE_BYTES = 100_000_000
_MOST_PAGES = 20


class HubRefused(OnyxError):
    """The hub answered, and will not give this model."""


@frozen
class _Remote:
    url: str
    size: int
    tag: str
    """For a large file, its SHA-256."""

    def partial(self, target: Path) -> Path:
        """The tag is in the name, so the start of an older revision is never resumed."""
        return target.with_name(f"{target.name}.{self.tag[:16]}.part")


class Hub:
    """One repository. `client` comes from `Onyx.http`."""

    def __init__(self, client: httpx2.Client, repository: str, turn: Turn) -> None:
        self._client = client
        self._repository = repository
        self._turn = turn
        self._endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        self._described: dict[str, _Remote] = {}

    def listing(self, path: str, query: Mapping[str, Any], most: int) -> list[dict[str, Any]]:
        """Up to `most` objects of a list in the hub's API, such as `models`."""
        found: list[dict[str, Any]] = []
        try:
            url = httpx2.URL(f"{self._endpoint}/api/{path}", params=query)
            for _ in range(_MOST_PAGES):
                response = self._client.get(url, headers=self._headers(url))
                self._check(response)
                if not isinstance(page := response.json(), list):
                    raise ValueError("its reply is not a list")
                found += [item for item in page if isinstance(item, dict)]
                if len(found) >= most or "next" not in response.links:
                    break
                url = url.join(response.links["next"]["url"])
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, RecursionError) as error:
            self._turn.cancellation.check()
            raise OnyxError(f"Could not ask the model hub at {self._endpoint}: {error}.") from error
        return found[:most]

    def check_room(self, names: Sequence[str], folder: Path, *, besides: int = 0) -> None:
        """Raise unless the disk can take what `folder` lacks of these files, and `besides`."""
        needed = besides
        for name in names:
            with self._resumable(name):
                remote = self._describe(name)
            have = max(_size(folder / name), _size(remote.partial(folder / name)))
            needed += max(remote.size - have, 0)
        folder.mkdir(parents=True, exist_ok=True)
        if needed and needed + _SPARE_BYTES > (free := shutil.disk_usage(folder).free):
            raise OnyxError(
                f"{self._repository} needs {(needed + _SPARE_BYTES) / 1e6:,.0f} MB of free space,"
                f" and the disk of {folder} has {free / 1e6:,.0f} MB."
                " Make room, or set onyxcode.ai.modelsPath to a folder on another disk."
            )

    def download(self, name: str, folder: Path) -> str:
        """Fetch the file `name` into `folder`, and return its SHA-256."""
        self.check_room([name], folder)
        with self._resumable(name):
            remote = self._describe(name)
            partial = remote.partial(folder / name)
            partial.parent.mkdir(parents=True, exist_ok=True)
            if (folder / name).exists():
                (folder / name).replace(partial)
            self._fill(partial, remote, name)
        sha256 = sha256_of(partial, self._turn)
        if len(remote.tag) == len(sha256) and remote.tag != sha256:
            partial.unlink()
            raise OnyxError(f"The download of {name} does not match its hash. Try again.")
        partial.replace(folder / name)
        return sha256

    @contextmanager
    def _resumable(self, name: str) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            self._turn.cancellation.check()
            raise OnyxError(
                f"Could not download {name} of {self._repository} from {self._endpoint}: {error}."
                " Run the command again to resume."
            ) from error

    def _headers(self, url: httpx2.URL | str) -> dict[str, str]:
        """The token is for the hub alone. The client drops it at a redirect to another origin."""
        headers = {"Accept-Encoding": "identity"}
        token = os.environ.get("HF_TOKEN", "").strip()
        if token and not re.fullmatch(r"[!-~]+", token):
            raise OnyxError("HF_TOKEN holds characters that no token has. Copy it again.")
        if token and httpx2.URL(url).origin == httpx2.URL(self._endpoint).origin:
            headers["Authorization"] = f"Bearer {token}"
        return headers

    def _describe(self, name: str) -> _Remote:
        if name in self._described:
            return self._described[name]
        url = f"{self._endpoint}/{self._repository}/resolve/main/{quote(name)}"
        response = self._client.head(url, headers=self._headers(url))
        self._check(response)
        # The hub describes a large file in the reply that redirects to its storage.
        linked = next((r.headers for r in response.history if "x-linked-etag" in r.headers), None)
        tag = linked["x-linked-etag"] if linked else response.headers.get("etag", "")
        size = int(response.headers.get("content-length", 0))
        self._described[name] = _Remote(url, size, re.sub(r"^W/|[^0-9a-zA-Z]", "", tag))
        return self._described[name]

    def _fill(self, partial: Path, remote: _Remote, name: str) -> None:
        if remote.size >= _ANNOUNCED_BYTES and _size(partial) < remote.size:
            verb = "Resuming the download of" if _size(partial) else "Downloading"
            self._turn.host.notify(f"{verb} {self._repository} ({remote.size / 1e6:,.0f} MB).")
        with self._turn.host.progress(f"Downloading {name}") as report:
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    self._append(partial, remote, report)
                    return
                except httpx2.TransportError:
                    if attempt == _ATTEMPTS:
                        raise

    def _append(self, partial: Path, remote: _Remote, report: Callable[[int, int], None]) -> None:
        have = _size(partial)
        if 0 < have == remote.size:
            return
        wanted = {"Range": f"bytes={have}-"} if 0 < have < remote.size else {}
        headers = self._headers(remote.url) | wanted
        with self._client.stream("GET", remote.url, headers=headers) as response:
            self._check(response)
            with partial.open("ab" if response.status_code == 206 else "wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    report(file.tell(), remote.size)
        if _size(partial) < remote.size:
            raise httpx2.ReadError("the connection closed early")

    def _check(self, response: httpx2.Response) -> None:
        status = f"HTTP {response.status_code}"
        if response.headers.get("x-error-code") == "GatedRepo":
            raise HubRefused(
                f"{self._repository} is gated. Accept its terms at"
                f" {self._endpoint}/{self._repository}, then set HF_TOKEN to your access token."
            )
        if response.status_code in (401, 403, 404):
            raise HubRefused(f"The model hub refused {self._repository} ({status}).")
        if not response.is_success:
            raise httpx2.HTTPError(status)


def sha256_of(path: Path, turn: Turn) -> str:
    digest, size = hashlib.sha256(), path.stat().st_size
    with path.open("rb") as file, turn.host.progress(f"Checking {path.name}") as report:
        while chunk := file.read(_CHUNK):
            turn.cancellation.check()
            digest.update(chunk)
            report(file.tell(), size)
    return digest.hexdigest()


@contextmanager
def reported_download(onyx: Onyx, model: str) -> Iterator[None]:
    """Emit a `download` event with the block's outcome."""
    started, outcome = time.monotonic(), "failed"
    try:
        yield
        outcome = "ok"
    except Refused:
        outcome = "refused"
        raise
    except (Cancelled, KeyboardInterrupt):
        outcome = "cancelled"
        raise
    finally:
        elapsed, net = round((time.monotonic() - started) * 1000), outcome != "refused"
        onyx.emit(Event("download", model=model, outcome=outcome, latency_ms=elapsed, net=net))


@contextmanager
def downloading_alone(path: Path, turn: Turn) -> Iterator[None]:
    """Hold the lock file `path`, waiting for any other process that has it."""
    lock = FileLock(path)
    with turn.host.progress("Waiting for another download of this model"):
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except Timeout:
                turn.cancellation.check()
    try:
        yield
    finally:
        lock.release()


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
