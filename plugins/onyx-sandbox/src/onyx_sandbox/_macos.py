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
    writable = {f"WRITABLE_{n}": path for n, path in enumerate(confinement.writable or ())}
    read_only = {f"READ_ONLY_{n}": path for n, path in enumerate(confinement.read_only)}
    hidden = {f"HIDDEN_{n}": path for n, path in enumerate(confinement.hidden)}
    rules = [
        *_ALWAYS,
        *(() if confinement.network else _NO_NETWORK),
        *(() if confinement.writable is None else _NO_WRITING),
        *(f'(allow file-write* (subpath (param "{name}")))' for name in writable),
        *(f'(deny file-write* (subpath (param "{name}")))' for name in read_only),
        *(f'(deny file-read* file-write* (subpath (param "{name}")))' for name in hidden),
    ]
    parameters = [f"-D{name}={path}" for name, path in (writable | read_only | hidden).items()]
    return ["-p", "\n".join(rules), *parameters]
