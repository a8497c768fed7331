"""The issuer's HTTP server. Only this module needs the extra `onyx-license[server]`."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from onyx_kernel import Onyx, OnyxError
from onyx_license._issuer.desk import Desk, Reply
from onyx_license._issuer.folder import Denied, Folder
from onyx_license._issuer.mail import Letter, Mailer
from onyx_license._issuer.request import Request

_Endpoint = Callable[[HttpRequest], Awaitable[Response]]

_LARGEST_BODY = 8192
_BODY_DEADLINE = 10
_RECOVERY_FLOOR = 0.35
_REMOVAL_PAGE = """Nothing has been removed yet. On the device where you asked for it, run:

    onyx license devices confirm LINK

where LINK is the address of this page.
"""


def serve(onyx: Onyx, folder: Folder, mailer: Mailer, host: str, port: int) -> None:
    def send_or_report(letter: Letter) -> None:
        try:
            mailer.send(letter)
        except OnyxError as error:
            onyx.host.notify(str(error))

    # Its own threads: were it to share the requests', their queue would betray a slow send.
    with ThreadPoolExecutor(4) as outbox:
        desk = Desk(folder, mailer.send, lambda it: outbox.submit(onyx.scoped(send_or_report), it))
        try:
            # An access log would hold removal links.
            uvicorn.run(application(onyx, desk), host=host, port=port, access_log=False, ws="none")
        except SystemExit:
            raise OnyxError(f"Could not listen on {host}:{port}.") from None


def application(onyx: Onyx, desk: Desk) -> Starlette:
    actions = [desk.verification, desk.activation, desk.refresh, desk.devices, desk.deactivation]
    actions += [desk.removal, desk.confirmation]
    endpoints = {action.__name__: _endpoint(onyx, action) for action in actions}
    endpoints["recovery"] = _discreet(_endpoint(onyx, desk.recovery))
    routes = [Route(f"/v1/{name}", call, methods=["POST"]) for name, call in endpoints.items()]
    # A browser cannot prove which machine it is on, and mail scanners open every link.
    page = Route("/remove/{secret}", lambda request: PlainTextResponse(_REMOVAL_PAGE))
    return Starlette(routes=[*routes, page])


def _endpoint(onyx: Onyx, action: Callable[[Request], Reply]) -> _Endpoint:
    async def endpoint(http: HttpRequest) -> Response:
        try:
            request = Request(
                await _fields(http), _network(http.client.host if http.client else "")
            )
            return _reply(200, await run_in_threadpool(onyx.scoped(action), request))
        except Denied as denial:
            return _reply(denial.status, {"message": str(denial)})
        except OnyxError as error:
            onyx.host.notify(str(error))
            return _reply(503, {"message": "The licence server had an error. Try again later."})

    return endpoint


def _discreet(recovery: _Endpoint) -> _Endpoint:
    async def endpoint(http: HttpRequest) -> Response:
        floor = asyncio.create_task(asyncio.sleep(_RECOVERY_FLOOR))
        from_onyx = re.fullmatch(r"desktop/\S+", http.headers.get("X-Onyx-Client", ""))
        response = await recovery(http) if from_onyx else _reply(200, {})
        await floor
        return response

    return endpoint


async def _fields(http: HttpRequest) -> dict[str, object]:
    body = b""
    with suppress(ValueError, RecursionError, TimeoutError, ClientDisconnect):
        async with asyncio.timeout(_BODY_DEADLINE):
            async for chunk in http.stream():
                if len(body := body + chunk) > _LARGEST_BODY:
                    raise Denied(413, f"A request may have at most {_LARGEST_BODY:,} bytes.")
        if isinstance(fields := json.loads(body), dict):
            return fields
    raise Denied(400, "The request must be one JSON object.")


def _network(ip: str) -> str:
    """One subscriber has a whole /64 of IPv6."""
    try:
        address = IPv6Address(ip)
    except ValueError:
        return ip
    return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))


def _reply(status: int, fields: Reply) -> Response:
    return JSONResponse({"service": "onyx-license", **fields}, status)
