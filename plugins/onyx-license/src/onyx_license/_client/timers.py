"""When something was last done, remembered across restarts."""

import time

from attrs import frozen

from onyx_kernel import Onyx, StoredFile


@frozen
class _Times:
    last: dict[str, float]


def last_done(onyx: Onyx, name: str) -> float:
    return (_file(onyx).read() or _Times({})).last.get(name, 0)


def take_turn(onyx: Onyx, name: str, interval: float) -> float:
    """Returns the seconds left to wait. With none left, the interval starts again."""
    file = _file(onyx)
    with file.locked():
        last, now = (file.read() or _Times({})).last, time.time()
        # A time in the future means that the clock was put back, and is no reason to wait.
        if 0 <= (passed := now - last.get(name, 0)) < interval:
            return interval - passed
        file.write(_Times({**last, name: now}))
    return 0


def _file(onyx: Onyx) -> StoredFile[_Times]:
    return StoredFile(onyx.home / "license-timers.json", _Times)
