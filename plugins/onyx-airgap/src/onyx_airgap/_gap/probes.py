"""Tries each layer against a listener of its own, which is bound to loopback.

The probes aim at 0.0.0.0. The air gap counts that as another machine, but the system delivers it
to this one, so nothing leaves even when a layer is broken.
"""

import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from attrs import frozen

from onyx_airgap._gap.watch import Blocked
from onyx_kernel import Connection, Launch, Onyx, OnyxError, Refused

_HERE, _ELSEWHERE = "127.0.0.1", "0.0.0.0"
_NO_SUCH_NAME = "airgap-verify.invalid"
_PURPOSE = "air gap check"
_SECONDS = 20
_CHILD = "import socket; socket.socket().connect_ex(('127.0.0.1', {port})); print('tried')"


@frozen
class Finding:
    layer: str
    claim: str
    failure: str | None


def findings(onyx: Onyx) -> Iterator[Finding]:
    with socket.create_server((_HERE, 0)) as listener:
        probes = _Probes(onyx, listener)
        probes.check_the_listener()
        for layer, claim, probe in (
            ("door", "refuses an address that is not loopback", probes.door_to_address),
            ("door", "refuses a name", probes.door_to_name),
            ("audit hook", "stops a direct connection", probes.direct),
            ("audit hook", "stops one from another thread", probes.threaded),
            ("audit hook", "stops a datagram", probes.datagram),
            ("audit hook", "stops a name look-up", probes.look_up),
            ("audit hook", "stops a process that skips the door", probes.direct_process),
            ("sandbox", "gives a child process no network", probes.child),
        ):
            yield Finding(layer, claim, probe())


class _Probes:
    """Each returns what went wrong, or `None`."""

    def __init__(self, onyx: Onyx, listener: socket.socket) -> None:
        self._onyx = onyx
        self._listener = listener
        self._port = listener.getsockname()[1]

    def check_the_listener(self) -> None:
        """Silence proves something only if the listener can hear, and the doors are open."""
        self._onyx.check_connection(Connection(_HERE, self._port, _PURPOSE))
        self._connect(_HERE)
        if not self._heard(_SECONDS):
            raise OnyxError("The test's own listener is unreachable, so nothing was proved.")

    def door_to_address(self) -> str | None:
        return self._ask_the_door(_ELSEWHERE)

    def door_to_name(self) -> str | None:
        return self._ask_the_door(_NO_SUCH_NAME)

    def direct(self) -> str | None:
        failure = _unless_blocked(lambda: self._connect(_ELSEWHERE))
        return "The connection got through." if self._heard() else failure

    def threaded(self) -> str | None:
        results: list[str | None] = []
        thread = threading.Thread(target=lambda: results.append(self.direct()))
        thread.start()
        thread.join()
        return results[0]

    def datagram(self) -> str | None:
        with socket.socket(type=socket.SOCK_DGRAM) as own:
            own.bind((_HERE, 0))
            return _unless_blocked(lambda: own.sendto(b"", (_ELSEWHERE, own.getsockname()[1])))

    def look_up(self) -> str | None:
        # With this flag the resolver asks nobody.
        numeric = socket.AI_NUMERICHOST
        return _unless_blocked(lambda: socket.getaddrinfo(_NO_SUCH_NAME, None, flags=numeric))

    def direct_process(self) -> str | None:
        return _unless_blocked(lambda: subprocess.call([self._onyx.python, "-IS", "-c", ""]))

    def child(self) -> str | None:
        argv = [self._onyx.python, "-IS", "-c", _CHILD.format(port=self._port)]
        try:
            finished = self._onyx.run(Launch(argv, _PURPOSE), seconds=_SECONDS)
        except OnyxError as error:
            return str(error)
        if self._heard():
            return "The connection got through."
        if finished.stdout.strip() != b"tried":
            return f"The child did not run. {finished.stderr.decode(errors='replace').strip()}"
        return None

    def _ask_the_door(self, host: str) -> str | None:
        """Only asks: through a broken door, a real request could go to a proxy."""
        with suppress(Refused):
            self._onyx.check_connection(Connection(host, self._port, _PURPOSE))
            return "It was allowed."
        return None

    def _connect(self, host: str) -> None:
        with socket.socket() as client:
            client.settimeout(_SECONDS)
            client.connect((host, self._port))

    def _heard(self, seconds: float = 0.05) -> bool:
        self._listener.settimeout(seconds)
        with suppress(TimeoutError):
            self._listener.accept()[0].close()
            return True
        return False


def _unless_blocked(attempt: Callable[[], object]) -> str | None:
    """An attempt that fails for any other reason has still passed the hook."""
    try:
        attempt()
    except Blocked:
        return None
    except OSError:
        pass
    return "It was not stopped."
