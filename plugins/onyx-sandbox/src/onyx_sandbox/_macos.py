"""The `Sandbox` for macOS. It has never been run on a Mac."""

import os
import tempfile
from pathlib import Path

from attrs import evolve

from onyx_kernel import Confinement, Launch, OnyxError
from onyx_sandbox._paths import outermost, real

_PROGRAM = "/usr/bin/sandbox-exec"
_ALWAYS = (
    "(version 1)",
    "(allow default)",
    # These would have another, unconfined, application do the work.
    "(deny appleevent-send lsopen job-creation)",
)
_NO_NETWORK = (
    "(deny network*)",
    '(deny mach-lookup (global-name "com.apple.dnssd.service" "com.apple.nsurlsessiond"))',
)
_NO_SOCKETS = (
    "(deny network-outbound (remote unix-socket))",
    '(deny mach-lookup (global-name "com.apple.SecurityServer"))',
)
_NO_WRITING = (
    "(deny file-write*)",
    '(allow file-write* (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))',
)


class SandboxExec:
    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="onyx-", ignore_cleanup_errors=True)

    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        if not os.path.exists(_PROGRAM):
            raise OnyxError(f"This macOS has no {_PROGRAM}. Run Onyx in a Linux virtual machine.")
        env, writable = dict(launch.env), confinement.writable
        # Nothing can be mounted here, so a stand-in is found only through a variable.
        moved = {str(place): str(path) for place, path in confinement.stand_ins.items() if path}
        env = {name: moved.get(value, value) for name, value in env.items()}
        if writable is not None:
            env["TMPDIR"] = tempfile.mkdtemp(dir=self._temporary.name)
            writable = tuple(map(real, (*writable, Path(env["TMPDIR"]))))
        resolved = evolve(
            confinement,
            writable=writable,
            read_only=tuple(outermost(confinement.read_only)),
            hidden=tuple(outermost(confinement.hidden)),
        )
        return evolve(launch, argv=[_PROGRAM, *options(resolved), "--", *launch.argv], env=env)

    def close(self) -> None:
        self._temporary.cleanup()


def options(confinement: Confinement) -> list[str]:
    """Paths travel as parameters, so no name can add a rule. The last rule that matches wins."""
    in_place = (p for p in confinement.writable or () if confinement.stand_ins.get(p, p) == p)
    writable = {f"WRITABLE_{n}": path for n, path in enumerate(in_place)}
    read_only = {f"READ_ONLY_{n}": path for n, path in enumerate(confinement.read_only)}
    hidden = {f"HIDDEN_{n}": path for n, path in enumerate(confinement.hidden)}
    pinned = {f"PINNED_{n}": path for n, path in enumerate(confinement.pinned)}
    replacing, moved, places = _stand_ins(confinement)
    rules = [
        *_ALWAYS,
        *(() if confinement.network else _NO_NETWORK),
        *(() if confinement.sockets else _NO_SOCKETS),
        *(() if confinement.writable is None else _NO_WRITING),
        *replacing,
        *(f'(allow file-read* file-write* (subpath (param "{name}")))' for name in writable),
        *(f'(deny file-write-unlink (literal (param "{name}")))' for name in pinned),
        *(f'(deny file-write* (subpath (param "{name}")))' for name in read_only),
        *(f'(deny file-read* file-write* (subpath (param "{name}")))' for name in hidden),
        *(f'(deny network-outbound (remote unix-socket (subpath (param "{n}"))))' for n in hidden),
        *moved,
    ]
    paths = writable | read_only | hidden | pinned | places
    return ["-p", "\n".join(rules), *(f"-D{name}={path}" for name, path in paths.items())]


def _stand_ins(confinement: Confinement) -> tuple[list[str], list[str], dict[str, Path]]:
    """The rules that close each place, those that open what stands for it, and their paths."""
    replacing, moved, paths = [], [], {}
    for number, (place, source) in enumerate(sorted(confinement.stand_ins.items())):
        paths[f"PLACE_{number}"] = place
        access = "allow file-read*" if source == place else "deny file-read-data file-write*"
        replacing.append(f'({access} (subpath (param "PLACE_{number}")))')
        if source and source != place:
            paths[f"SOURCE_{number}"] = source
            is_open = confinement.writable is None or place in confinement.writable
            writing = " file-write*" * (is_open and place not in confinement.read_only)
            moved.append(f'(allow file-read*{writing} (subpath (param "SOURCE_{number}")))')
    return replacing, moved, paths
