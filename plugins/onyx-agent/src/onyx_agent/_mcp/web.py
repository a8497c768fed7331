"""Streamable HTTP and SSE, with every request sent by the kernel's guarded client."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import httpx2
from anyio.to_thread import run_sync
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from onyx_agent._mcp.definition import Definition
from onyx_agent._mcp.oauth import oauth_for
from onyx_agent._mcp.process import LONGEST_MESSAGE, TOO_LONG
from onyx_kernel import Cancellation, Onyx, OnyxError

# `Connection` keeps the time limits, and an event stream may be silent for hours.
_TIMEOUT = httpx2.Timeout(30, connect=10, read=None)


@asynccontextmanager
async def web_transport(
    onyx: Onyx, server: Definition, open_url: Callable[[str], Awaitable[None]] | None
) -> AsyncIterator[Any]:
    """With no `open_url`, a server that wants a login fails instead."""
    new_client = partial(httpx2.AsyncClient, transport=_Door(onyx), timeout=_TIMEOUT)
    headers = httpx2.Headers({"User-Agent": "onyx", "Accept-Encoding": "identity"})
    for name, value in server.headers.items():
        if not (name + value).isascii() or not (name + value).isprintable():
            raise OnyxError(f"Its header {name} has a character that is not valid in a header.")
        headers[name] = value
    auth = None if "Authorization" in headers else oauth_for(onyx, server, new_client, open_url)
    client = new_client(headers=headers, auth=auth)
    if server.transport == "sse":
        async with sse_client(server.url, httpx_client_factory=lambda *_, **__: client) as streams:
            yield streams
    else:
        async with client, streamable_http_client(server.url, http_client=client) as streams:
            yield streams


class _Door(httpx2.AsyncBaseTransport):
    """Each request has a client of its own, so that giving it up breaks only its own socket."""

    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = _Exchange(self._onyx)
        try:
            return await exchange.send(request)
        except BaseException:
            await exchange.aclose()
            raise


class _Exchange(httpx2.AsyncByteStream):
    def __init__(self, onyx: Onyx) -> None:
        self._stop = Cancellation()
        self._client = onyx.http("mcp", self._stop)

    async def send(self, request: httpx2.Request) -> httpx2.Response:
        copy = httpx2.Request(
            request.method,
            request.url,
            headers=request.headers,
            content=await request.aread(),
            extensions={"timeout": request.extensions["timeout"]},
        )
        # The SDK decides which redirects to follow, and each comes back here.
        send = partial(self._client.send, copy, stream=True, follow_redirects=False)
        self._answer = answer = await run_sync(send, abandon_on_cancel=True)
        return httpx2.Response(answer.status_code, headers=answer.headers, stream=self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        # The SDK limits each event of a stream.
        is_stream = "event-stream" in self._answer.headers.get("Content-Type", "")
        next_piece = partial(next, self._answer.iter_raw(), b"")
        while piece := await run_sync(next_piece, abandon_on_cancel=True):
            if not is_stream and self._answer.num_bytes_downloaded > LONGEST_MESSAGE:
                raise OnyxError(TOO_LONG)
            yield piece

    async def aclose(self) -> None:
        self._stop.cancel()
        self._client.close()
