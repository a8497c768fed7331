"""Unix sockets are files, so a network namespace leaves them open. Some lead to a network."""

import os
from pathlib import Path

_RESOLVERS = ("/run/systemd/resolve", "/run/nscd", "/run/avahi-daemon", "/run/dbus")
# In a container these are mounted from outside, and the kernel's table does not list them.
_DAEMONS = ("/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock")
_VARIABLES = ("SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST")
_TABLE = Path("/proc/net/unix")


def resolvers() -> list[Path]:
    """The folders through which an ordinary name look-up leaves the machine."""
    return [Path(folder) for folder in _RESOLVERS]


def open_sockets() -> list[Path]:
    rows = (os.fsdecode(line).split(maxsplit=7) for line in _TABLE.read_bytes().splitlines())
    names = {
        *(row[7] for row in rows if len(row) == 8),
        *(os.environ.get(variable, "").removeprefix("unix://") for variable in _VARIABLES),
        *_DAEMONS,
    }
    return [Path(name) for name in sorted(names) if name.startswith("/") and _is_socket(name)]


def _is_socket(name: str) -> bool:
    return os.path.exists(name) and Path(name).is_socket()
