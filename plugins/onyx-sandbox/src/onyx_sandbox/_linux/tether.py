"""A script that becomes bubblewrap, and leaves a watcher that ends the sandbox with it or Onyx.

`--die-with-parent` cannot do this. It fires when the thread that spawned it ends, and misses a
kill that comes while the sandbox is being built. This runs before every confined program, so it
imports only what is already in the interpreter.
"""

import _signal as signal  # type: ignore[import-not-found]
import os
import select
import sys

HELD_BACK = "ONYX_CONFINED_"
"""Marks a variable meant for the program alone: `LD_PRELOAD` must not reach bubblewrap."""
_PIDFD_OPEN = 434


def main(onyx: str, bwrap: str, *arguments: str) -> None:
    if os.getsid(0) != os.getpid():
        os.setsid()
    group = os.getpid()
    ends = [_end_of(int(pid)) for pid in (onyx, group) if pid]  # A shared worker outlives Onyx.
    # A pipe, since any user can read a command line, and these may be tokens.
    options, feed = os.pipe()
    if os.fork() == 0:
        try:
            os.setpgid(0, 0)
            for descriptor in (0, 1, 2, options):
                os.close(descriptor)
            with open(feed, "wb") as pipe:
                pipe.write(_environment_options())
            select.select(ends, [], [])
        finally:
            # The group holds the sandbox's first process, and all the others die with that one.
            os.killpg(group, signal.SIGKILL)
            os._exit(0)
    os.set_inheritable(options, True)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(bwrap, [bwrap, "--args", str(options), *arguments])


def _end_of(pid: int) -> int:
    """A descriptor that turns readable when the process ends."""
    if hasattr(os, "pidfd_open"):
        return os.pidfd_open(pid)
    import ctypes  # Portable builds of Python leave the call out.

    if (descriptor := int(ctypes.CDLL(None).syscall(_PIDFD_OPEN, pid, 0))) < 0:
        raise OSError("pidfd_open failed")
    return descriptor


def _environment_options() -> bytes:
    return b"".join(
        os.fsencode(f"--unsetenv\0{name}\0--setenv\0{name.removeprefix(HELD_BACK)}\0{value}\0")
        for name, value in os.environ.items()
        if name.startswith(HELD_BACK)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
