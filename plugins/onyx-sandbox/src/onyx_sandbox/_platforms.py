"""Which sandbox this system has."""

import sys

from onyx_kernel import Confinement, Launch, Onyx, OnyxError, Sandbox, WriteTracker


def sandbox_for(onyx: Onyx, platform: str = sys.platform) -> Sandbox:
    if platform == "linux":
        from onyx_sandbox._linux.bubblewrap import Bubblewrap

        return Bubblewrap(onyx)
    if platform == "darwin":
        from onyx_sandbox._macos import SandboxExec

        return SandboxExec()
    return _NoSandbox()


def write_log(onyx: Onyx) -> WriteTracker:
    from onyx_sandbox._linux.write_log import WriteLog

    return WriteLog(onyx)


class _NoSandbox:
    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        raise OnyxError(
            "Onyx confines programs only on Linux and macOS."
            " On Windows, run it in WSL 2 and install bubblewrap there."
        )
