"""Asks a model hub, and downloads its files, resuming after any interruption."""

import hashlib
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from attrs import frozen
from filelock import FileLock, Timeout

from onyx_kernel import Cancelled, Event, Onyx, OnyxError, Refused, Turn, decode

__all__ = [
    "FileMissing",
    "Hub",
    "HubRefused",
    "downloading_alone",
    "reported_download",
    "sha256_of",
]

T = TypeVar("T")

_PAUSES = (0.5, 1, 2, 4, 8)
"""Seconds before each further try. Any progress starts them afresh."""
_LONGEST_PAUSE = 330
"""The hub counts requests over five minutes."""
_PASSING = (408, 429, 500, 502, 503, 504)
_CHUNK = 1 << 20
_ANNOUNCED_BYTES = 20_000_000
_SPARE_BYTES = 100_000_000
_MOST_PAGES = 20


class HubRefused(OnyxError):
    """The hub itself says that this model does not exist, or is forbidden."""


class FileMissing(HubRefused):
    """The repository is there, and this file is not."""


class _Busy(httpx2.HTTPError):
    def __init__(self, cause: str, seconds: float | None) -> None:
        super().__init__(cause)
        self.seconds = seconds
        """How long the server asks to be left alone."""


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
    """One repository. `client` comes from `Onyx.http`.

    All its files come from one commit: `revision`, or else the newest when the first is asked for.
    """

    def __init__(
        self, client: httpx2.Client, repository: str, turn: Turn, revision: str = ""
    ) -> None:
        self._client = client
        self._repository = repository
        self._turn = turn
        self._revision = revision or "main"
        self._commit = ""
        self._endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        self._described: dict[str, _Remote] = {}
        self._has_answered = self._token_is_bad = False

    def listing(self, path: str, query: Mapping[str, Any], most: int) -> list[dict[str, Any]]:
        """Up to `most` objects of a list in the hub's API, such as `models`."""

        def next_page() -> httpx2.Response:
            with self._exchange("GET", url) as response:
                response.read()
                return response

        found: list[dict[str, Any]] = []
        try:
            url = httpx2.URL(f"{self._endpoint}/api/{path}", params=query)
            for _ in range(_MOST_PAGES):
                response = self._patiently(next_page)
                if not isinstance(page := response.json(), list):
                    raise ValueError("its reply is not a list")
                found += [item for item in page if isinstance(item, dict)]
                if len(found) >= most or "next" not in response.links:
                    break
                url = url.join(response.links["next"]["url"])
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, RecursionError) as error:
            self._turn.cancellation.check()
            cause = self._cause(error)
            raise OnyxError(f"Could not ask the model hub at {self._endpoint}: {cause}.") from error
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
                f"Could not download {name} of {self._repository} from {self._endpoint}:"
                f" {self._cause(error)}. Run the command again to resume."
            ) from error

    def _describe(self, name: str) -> _Remote:
        def at(revision: str) -> _Remote:
            url = f"{self._endpoint}/{self._repository}/resolve/{quote(revision)}/{quote(name)}"
            with self._exchange("HEAD", url, name) as response:
                # The hub describes a large file in the reply that redirects to its storage.
                tag = _header(response, "x-linked-etag") or response.headers.get("etag", "")
                size = response.headers.get("content-length", "")
                if re.fullmatch("[0-9a-f]{40}", commit := _header(response, "x-repo-commit")):
                    self._commit = self._commit or commit
            tag = re.sub(r"^W/|[^0-9a-zA-Z]", "", tag)
            return _Remote(url, int(size) if size.isdecimal() else 0, tag)

        if name not in self._described:
            remote = None if self._commit else self._patiently(lambda: at(self._revision))
            if self._commit:
                with suppress(HubRefused):  # A mirror may serve only branches.
                    remote = self._patiently(lambda: at(self._commit))
            self._described[name] = remote or self._patiently(lambda: at(self._revision))
        return self._described[name]

    def _fill(self, partial: Path, remote: _Remote, name: str) -> None:
        if remote.size >= _ANNOUNCED_BYTES and _size(partial) < remote.size:
            verb = "Resuming the download of" if _size(partial) else "Downloading"
            self._turn.host.notify(f"{verb} {self._repository} ({remote.size / 1e6:,.0f} MB).")
        with self._turn.host.progress(f"Downloading {name}") as report:
            self._patiently(lambda: self._append(partial, remote, report), lambda: _size(partial))

    def _append(self, partial: Path, remote: _Remote, report: Callable[[int, int], None]) -> None:
        have = _size(partial)
        if 0 < have == remote.size:
            return
        wanted = {"Range": f"bytes={have}-"} if 0 < have < remote.size else {}
        with (
            self._exchange("GET", remote.url, headers=wanted) as response,
            partial.open("ab" if response.status_code == 206 else "wb") as file,
        ):
            for chunk in response.iter_bytes():
                file.write(chunk)
                report(file.tell(), remote.size)
        if _size(partial) < remote.size:
            raise httpx2.ReadError("the connection closed early")

    def _patiently(self, attempt: Callable[[], T], progress: Callable[[], int] = lambda: 0) -> T:
        """Try again after a failure that may pass, for as long as the tries get further."""
        pauses, furthest = iter(_PAUSES), progress()
        while True:
            try:
                return attempt()
            except (_Busy, httpx2.TransportError) as error:
                self._turn.cancellation.check()
                asked = error.seconds if isinstance(error, _Busy) else None
                if progress() > furthest:
                    pauses, furthest = iter((0, *_PAUSES)), progress()
                usual = next(pauses, None)
                # A machine that is offline should hear so at once.
                unreached = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                if usual is None or (unreached and not self._has_answered):
                    raise
                if (seconds := usual if asked is None else asked) > _LONGEST_PAUSE:
                    raise _Busy(f"{error}; it asks for {seconds / 60:,.0f} minutes", None) from None
                if seconds >= _PAUSES[-1] / 2:
                    cause = self._cause(error)
                    self._turn.host.notify(f"Trying again in {seconds:.0f} seconds: {cause}.")
                woken = threading.Event()
                with self._turn.cancellation.interrupting(woken.set):
                    woken.wait(seconds)

    @contextmanager
    def _exchange(
        self,
        method: str,
        url: httpx2.URL | str,
        name: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[httpx2.Response]:
        def send(extra: Mapping[str, str]) -> httpx2.Response:
            sent = {"Accept-Encoding": "identity", **(headers or {}), **extra}
            request = self._client.build_request(method, url, headers=sent)
            return self._client.send(request, stream=True)

        # The token is for the hub alone. The client drops it at a redirect to another origin.
        token, source = self._token
        signs = bool(token) and not self._token_is_bad and self._is_hub(httpx2.URL(url))
        response = send({"Authorization": f"Bearer {token}"} if signs else {})
        if signs and response.status_code == 401 and not self._is_from_storage(response):
            response.close()
            said = f"The model hub did not accept the token in {source} ({_account(response)})."
            response = send({})  # A public file needs none.
            if response.status_code in (401, 403, 404):
                response.close()
                raise OnyxError(f"{said} It may have expired: replace it, or remove it.")
            self._token_is_bad = True
            self._turn.host.notify(f"{said} Onyx continues without it.")
        with closing(response):
            self._has_answered = True
            self._check(response, name)
            yield response

    def _check(self, response: httpx2.Response, name: str) -> None:
        if response.is_success:
            return
        said, code = _account(response), response.headers.get("x-error-code")
        if response.status_code in _PASSING:
            limited = "the rate limit is reached" if response.status_code == 429 else "it is down"
            raise _Busy(f"{limited} ({said})", _seconds_asked(response.headers))
        if self._is_from_storage(response):
            raise httpx2.HTTPError(
                f"the hub keeps the file at {response.url.host}, which answered {said}."
                " A firewall or a proxy may block that host"
            )
        if code == "GatedRepo":
            raise HubRefused(
                f"{self._repository} is gated. Accept its terms at"
                f" {self._endpoint}/{self._repository}, then set HF_TOKEN to your access token."
            )
        if code == "EntryNotFound" and name:
            raise FileMissing(
                f"{self._repository} has no file {name} ({said}). It may have been renamed:"
                f" see {self._endpoint}/{self._repository}/tree/main."
            )
        if response.status_code in (401, 403, 404):
            raise HubRefused(f"The model hub refused {self._repository} ({said}).")
        raise httpx2.HTTPError(said)

    def _is_hub(self, url: httpx2.URL) -> bool:
        return url.origin == httpx2.URL(self._endpoint).origin

    def _is_from_storage(self, response: httpx2.Response) -> bool:
        was_sent_on = any("x-linked-etag" in earlier.headers for earlier in response.history)
        return "x-error-code" not in response.headers and (
            was_sent_on or not self._is_hub(response.url)
        )

    def _cause(self, error: Exception) -> str:
        cause = str(error).rstrip(".") or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            cause += ". To trust a private certificate, set SSL_CERT_FILE to a PEM file of it"
        if isinstance(error, httpx2.TransportError):
            with suppress(RuntimeError):  # It has no request.
                if not self._is_hub(url := error.request.url):
                    return f"the hub keeps the file at {url.host}, which failed: {cause}"
        return cause

    @cached_property
    def _token(self) -> tuple[str, str]:
        """The user's access token, and where it is kept: as `hf auth login` keeps it."""
        token, source = os.environ.get("HF_TOKEN", "").strip(), "HF_TOKEN"
        implicit = os.environ.get("HF_HUB_DISABLE_IMPLICIT_TOKEN", "").lower() in ("", "0", "false")
        if not token and implicit:
            cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
            home = os.environ.get("HF_HOME") or f"{cache}/huggingface"
            source = os.path.expanduser(os.environ.get("HF_TOKEN_PATH") or f"{home}/token")
            with suppress(OSError):
                token = decode(Path(source).read_bytes(), source).strip()
        if token and not re.fullmatch(r"[!-~]+", token):
            raise OnyxError(
                f"{source} has characters that are not valid in a token. Copy it again."
            )
        return token, source


def _header(response: httpx2.Response, name: str) -> str:
    replies = (*response.history, response)
    return next((reply.headers[name] for reply in replies if name in reply.headers), "")


def _account(response: httpx2.Response) -> str:
    message = response.headers.get("x-error-message", "")[:300].rstrip(".")
    return f"HTTP {response.status_code}{message and ': '}{message}"


def _seconds_asked(headers: httpx2.Headers) -> float | None:
    if re.fullmatch(r"\d{1,9}(\.\d+)?", after := headers.get("retry-after", "")):
        return float(after)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
    reset = re.search(r"\br=0\s*;\s*t=(\d{1,9})", headers.get("ratelimit", ""))
    return float(reset[1]) if reset else None


def sha256_of(path: Path, turn: Turn) -> str:
    """Hash a large file, with progress and cancellation."""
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
