"""How a stdio server is started, and what it may see and write."""

import os
from pathlib import Path

from attrs import evolve

from onyx_agent._mcp.definition import Definition
from onyx_kernel import Confinement, Launch, Onyx, Turn


def launch_of(server: Definition) -> Launch:
    return Launch(server.argv, "mcp", cwd=Path(server.cwd), env=server.env)


def is_offline(onyx: Onyx, launch: Launch) -> bool:
    """Whether a plugin would take the network from it. Asking starts and logs nothing."""
    answers = onyx.collect("on_egress", egress=launch)
    return any(isinstance(answer, Confinement) and not answer.network for answer in answers)


def prepared(onyx: Onyx, server: Definition, turn: Turn) -> tuple[Launch, Confinement]:
    launch = launch_of(server)
    if is_offline(onyx, launch):
        # Or npx and uvx would keep trying their registries before they use their caches.
        launch = evolve(launch, env={"npm_config_offline": "true", "UV_OFFLINE": "1", **launch.env})
    return launch, Confinement(required=False)


def identities(paths: tuple[Path, ...]) -> frozenset[tuple[Path, int]]:
    """The sandbox covers a file, not its name: one that is saved anew needs covering again."""
    return frozenset((path, os.stat(path).st_ino) for path in paths if os.path.exists(path))
