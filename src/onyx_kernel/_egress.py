"""The ways out of this process: a connection, or a child."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from attrs import field, frozen


@frozen
class Connection:
    """An outgoing connection. `host` is as written in the URL, and has not been resolved."""

    host: str
    port: int
    purpose: str

    @property
    def is_loopback(self) -> bool:
        """True for `localhost` and loopback addresses; false for `0.0.0.0` and other names."""
        from ipaddress import ip_address

        try:
            return self.host.lower() == "localhost" or ip_address(self.host).is_loopback
        except ValueError:
            return False


def _arguments(argv: Iterable[str]) -> tuple[str, ...]:
    if isinstance(argv, str) or not (arguments := tuple(argv)):
        raise ValueError("argv must be a list: the program, then its arguments")
    return arguments


@frozen
class Launch:
    """A child process to start. `env` is added to this process's environment."""

    argv: tuple[str, ...] = field(converter=_arguments)
    purpose: str
    cwd: Path | None = field(default=None, kw_only=True)
    env: Mapping[str, str] = field(factory=dict, kw_only=True)
    withheld: tuple[str, ...] = field(default=(), kw_only=True)
    """Variables of this process's environment that the child does not inherit."""
    foreign: bool = field(default=True, kw_only=True)
    """True if a model or a project chose the program, and false if the plugin did."""
    shared: bool = field(default=False, kw_only=True)
    """Set by `Channel.share`: the child outlives this process, and a sandbox must let it."""


@frozen(kw_only=True)
class Confinement:
    """Sandbox limits for a child. `writable=None` allows all writes, and `()` none.

    If no sandbox is available, the child is refused when `required`, and otherwise runs unconfined.
    """

    network: bool = True
    """False leaves only a private loopback. A `foreign` program also loses the Unix sockets."""
    loopback: str = ""
    """With no network, the children that give the same name share one loopback."""
    sockets: bool = True
    """False closes the machine's Unix sockets, such as ssh-agent's, even with the network open."""
    writable: tuple[Path, ...] | None = None
    read_only: tuple[Path, ...] = ()
    """What cannot be changed, even inside a writable path."""
    hidden: tuple[Path, ...] = ()
    """What cannot be read, even inside a writable path. A link hides its target. At most 5,000."""
    pinned: tuple[Path, ...] = ()
    """Folders that cannot be renamed or removed, although what they hold can change."""
    stand_ins: Mapping[Path, Path | None] = field(factory=dict, hash=False)
    """Bind mounts: what the child sees at a path. `None` gives an empty folder.

    Map a path to itself to keep it visible inside a replaced folder. If writes are limited, a mount
    is writable only if `writable` names its place.
    """
    logs_writes: bool = False
    """Report the files that it changes to the `WriteTracker`, on a system that has one."""
    required: bool = True

    def __and__(self, other: "Confinement") -> "Confinement":
        """The confinement that permits only what both permit."""
        if self.writable is None or other.writable is None:
            writable = other.writable if self.writable is None else self.writable
        else:
            writable = _inside(self.writable, other.writable) + _inside(
                other.writable, self.writable
            )
        return Confinement(
            network=self.network and other.network,
            loopback=self.loopback or other.loopback,
            sockets=self.sockets and other.sockets,
            writable=writable and tuple(dict.fromkeys(writable)),
            read_only=tuple(dict.fromkeys(self.read_only + other.read_only)),
            hidden=tuple(dict.fromkeys(self.hidden + other.hidden)),
            pinned=tuple(dict.fromkeys(self.pinned + other.pinned)),
            stand_ins={**other.stand_ins, **self.stand_ins},
            logs_writes=self.logs_writes or other.logs_writes,
            required=self.required or other.required,
        )


def _inside(paths: tuple[Path, ...], folders: tuple[Path, ...]) -> tuple[Path, ...]:
    # Resolved, or `..` and links would lead out of a folder while seeming to be in it.
    real = [folder.resolve() for folder in folders]
    return tuple(path for path in paths if any(map(path.resolve().is_relative_to, real)))
