"""The air gap's settings."""

from typing import Any

from onyx_airgap._gap.hosts import address_of, canonical, is_host
from onyx_kernel import Scope, Setting


def _hosts(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(host, str) for host in value):
        raise ValueError('must be a list, such as ["gpu-box", "192.168.1.20"]')
    hosts = tuple(canonical(host.strip()) for host in value)
    for host in hosts:
        if not is_host(host) or getattr(address_of(host), "is_unspecified", False):
            raise ValueError(
                f"must list single hosts, with no scheme, port or wildcard, not {host[:80]!r}"
            )
    return hosts


AIR_GAP = Setting(
    "onyx.privacy.airGapMode",
    False,
    "Block every connection that would leave this machine.",
    workspace=Scope.TIGHTEN,
)
ALLOWED_HOSTS = Setting[tuple[str, ...]](
    "onyx.privacy.airGapAllowedHosts",
    (),
    "Host names and addresses that the air gap lets through, such as a model server on your LAN.",
    parse=_hosts,
)
ALL = (AIR_GAP, ALLOWED_HOSTS)
