"""A script that becomes its command, and leaves a watcher that ends it once Onyx's pipe closes."""

import os
import select
import signal
import sys
import time

_GRACE_SECONDS = 1


def main(argv: list[str]) -> None:
    if os.fork() == 0:
        try:
            os.close(1)
            os.close(2)
            # Asking for nothing but the hang-up leaves the input to the server.
            watch = select.poll()
            watch.register(0, select.POLLHUP)
            watch.poll()
            time.sleep(_GRACE_SECONDS)
        finally:
            os.killpg(0, signal.SIGKILL)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        sys.exit(f"Could not start {argv[0]}: {error.strerror}.")


if __name__ == "__main__":
    main(sys.argv[1:])
