"""The door to the network: an HTTP transport that asks before every request."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast
from urllib.request import getproxies, proxy_bypass

import httpx2

from onyx_kernel._egress import Connection
from onyx_kernel._turn import Cancellation

# A slow model rules out a read time-out, so only probes can notice a peer that has vanished.
_PROBES = {"TCP_KEEPIDLE": 20, "TCP_KEEPALIVE": 20, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 4}
_KEEP_ALIVE = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, k), v)
        for k, v in _PROBES.items()
        if hasattr(socket, k)
    ),
]


def guarded_client(
    ask: Callable[[Connection], object], purpose: str, cancellation: Cancellation
) -> httpx2.Client:
    return httpx2.Client(
        transport=_GuardedTransport(ask, purpose, cancellation),
        follow_redirects=True,
        timeout=httpx2.Timeout(60, connect=10),
        headers={"User-Agent": "onyx"},
    )


class _GuardedTransport(httpx2.BaseTransport):
    """Redirects come through here as requests of their own."""

    def __init__(
        self, ask: Callable[[Connection], object], purpose: str, cancellation: Cancellation
    ) -> None:
        self._ask = ask
        self._purpose = purpose
        self._cancellation = cancellation
        self._routes: dict[str | None, httpx2.HTTPTransport] = {}
        self._open = ExitStack()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        self._cancellation.check()
        target = self._connection(request.url)
        self._ask(target)
        proxy = None if target.is_loopback else _proxy_for(request.url)
        if proxy:
            self._ask(self._connection(httpx2.URL(proxy)))
        if proxy not in self._routes:
            route = httpx2.HTTPTransport(proxy=proxy, socket_options=_KEEP_ALIVE)
            self._routes[proxy] = self._open.enter_context(route)
        request.extensions = {**request.extensions, "trace": self._watch_socket}
        with _cancellable(self._cancellation):
            response = self._routes[proxy].handle_request(request)
        response.stream = _Body(cast(httpx2.SyncByteStream, response.stream), self._cancellation)
        return response

    def close(self) -> None:
        self._open.close()

    def _connection(self, url: httpx2.URL) -> Connection:
        return Connection(
            url.host, url.port or (443 if url.scheme == "https" else 80), self._purpose
        )

    def _watch_socket(self, event: str, info: dict[str, Any]) -> None:
        """Let a cancellation break a read that waits for a slow first token."""
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            connected = info["return_value"].get_extra_info("socket")
            self._open.enter_context(self._cancellation.interrupting(lambda: _break(connected)))


class _Body(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, cancellation: Cancellation) -> None:
        self._stream = stream
        self._cancellation = cancellation

    def __iter__(self) -> Iterator[bytes]:
        with _cancellable(self._cancellation):
            yield from self._stream
        # A body of no stated length ends cleanly when its socket is broken, and would look whole.
        self._cancellation.check()

    def close(self) -> None:
        self._stream.close()


@contextmanager
def _cancellable(cancellation: Cancellation) -> Iterator[None]:
    try:
        yield
    except httpx2.TransportError:
        cancellation.check()
        raise


def _break(connected: socket.socket) -> None:
    with suppress(OSError):
        connected.shutdown(socket.SHUT_RDWR)


def _proxy_for(url: httpx2.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
