"""Which destinations the air gap lets through. Pure: nothing is looked up here."""

import re
from collections.abc import Collection, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

_NAME = re.compile(r"[\w-]+(\.[\w-]+)*\.?")
_LONGEST_NAME = 253
_DNS_PORT = 53
_PROXY_PORTS = {"https": 443, "socks4": 1080, "socks5": 1080, "socks5h": 1080}

Endpoint = tuple[str, int]


def address_of(host: str) -> IPv4Address | IPv6Address | None:
    """`None` for a name. Shorthand such as `127.1` counts as a name."""
    try:
        address = ip_address(host.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def canonical(host: str) -> str:
    return str(address_of(host) or host.lower())


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address.is_loopback if address else host.lower() == "localhost"


def is_host(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and bool(address_of(text) or _NAME.fullmatch(text))


def proxy_endpoints(urls: Iterable[str]) -> set[Endpoint]:
    found = set()
    for url in urls:
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            found.add(
                (_same(parts.hostname or ""), parts.port or _PROXY_PORTS.get(parts.scheme, 80))
            )
        except ValueError:
            continue  # No client could use it either.
    return found


def objection(
    host: str, port: int, allowed: Collection[str], proxies: Collection[Endpoint]
) -> str | None:
    """Why this destination is blocked, or `None` if it passes."""
    if (_same(host), port) in proxies:
        return "is a proxy, which could pass the request on. Name your server in NO_PROXY"
    if canonical(host) in allowed:
        return None
    if not is_loopback(host):
        return "is not a loopback address"
    return "on port 53 is a name server, which passes questions on" if port == _DNS_PORT else None


def _same(host: str) -> str:
    """A proxy on this machine answers under every loopback name."""
    return "localhost" if is_loopback(host) else canonical(host)
