"""Layers one and three: the air gap's answers at the kernel's door."""

from onyx_airgap._gap import hosts
from onyx_airgap._gap.settings import AIR_GAP, ALLOWED_HOSTS
from onyx_kernel import Confinement, Connection, Launch, Onyx, Verdict


def judge(onyx: Onyx, connection: Connection) -> Verdict | None:
    if not onyx.settings[AIR_GAP]:
        return None
    allowed = onyx.settings[ALLOWED_HOSTS]
    if objection := hosts.objection(connection.host, connection.port, allowed, proxies()):
        return Verdict(
            "deny",
            f"The air gap blocked a connection: {connection.host} {objection}."
            " See `onyx airgap status`.",
        )
    return None


def confine(onyx: Onyx, launch: Launch) -> Confinement | None:
    if not onyx.settings[AIR_GAP]:
        return None
    return Confinement(network=False, required=launch.foreign)


def proxies() -> set[hosts.Endpoint]:
    from urllib.request import getproxies

    return hosts.proxy_endpoints(url for scheme, url in getproxies().items() if scheme != "no")
