"""Requests to the issuer's server. Each one ends within a deadline."""

import json
import threading
from importlib.metadata import version
from typing import Any

import httpx2

from onyx_kernel import Cancellation, Cancelled, Onyx, OnyxError, Refused

_DEADLINE = 20
_LARGEST_REPLY = 65_536


class LicenseGone(Refused):
    """The issuer itself says that the licence was revoked, or this device removed."""


def app_version() -> str:
    return version("onyx-license")


def post(onyx: Onyx, url: str, action: str, fields: dict[str, str]) -> dict[str, Any]:
    status, body = _exchange(onyx, url, action, fields)
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        reply = None
    # A proxy or a hotel's sign-in page can answer with any status.
    if not isinstance(reply, dict) or reply.get("service") != "onyx-license":
        raise OnyxError(f"{url} did not answer as a licence server does (HTTP {status}).")
    if status == 200:
        return reply
    failure = {403: Refused, 410: LicenseGone, 429: Refused}.get(status, OnyxError)
    raise failure(str(reply.get("message"))[:500])


def _exchange(onyx: Onyx, url: str, action: str, fields: dict[str, str]) -> tuple[int, bytes]:
    # A time-out for each read would not end a reply that trickles.
    deadline = Cancellation()
    timer = threading.Timer(_DEADLINE, onyx.scoped(deadline.cancel))
    timer.daemon = True
    timer.start()
    headers = {"X-Onyx-Client": f"desktop/{app_version()}"}
    try:
        with (
            onyx.http("license", deadline) as http,
            http.stream(
                "POST", f"{url}/v1/{action}", json=fields, headers=headers, follow_redirects=False
            ) as response,
        ):
            body = b""
            for chunk in response.iter_bytes():
                if len(body := body + chunk) > _LARGEST_REPLY:
                    return response.status_code, b""
            return response.status_code, body
    except (httpx2.HTTPError, httpx2.InvalidURL, Cancelled) as error:
        cause = f"no answer in {_DEADLINE} s" if isinstance(error, Cancelled) else error
        raise OnyxError(
            f"Could not reach the licence server at {url} ({cause}). Try again later."
        ) from None
    finally:
        timer.cancel()
        timer.join()
