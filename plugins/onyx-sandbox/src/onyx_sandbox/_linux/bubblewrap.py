"""The `Sandbox` for Linux."""

import os
import shutil
import stat
import threading
from pathlib import Path

from attrs import evolve

from onyx_kernel import Confinement, Launch, Onyx, OnyxError, WriteTracker
from onyx_sandbox._linux import namespaces, relays, tether
from onyx_sandbox._linux.arguments import Layout, options
from onyx_sandbox._linux.loopback import Loopbacks
from onyx_sandbox._linux.write_log import WriteLog
from onyx_sandbox._paths import outermost, real

MOST_HIDDEN = 5_000
_MOST_HIDDEN_BY_BWRAP = 300
_SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin")
_GPUS = ("nvidia*", "dri", "kfd", "dxg", "accel")
_PROBE_SECONDS = 10


class Bubblewrap:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._probe = Launch(["/bin/sh", "-c", ":"], "sandbox", cwd=Path("/"), foreign=False)
        self._loopbacks = Loopbacks(onyx)
        self._probing = threading.Lock()
        self._complaint: str | None = None

    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        bwrap = _find_bwrap(self._onyx.workspace.root)
        if launch is not self._probe:  # The probe comes back here, through the door.
            self._check_it_works(bwrap)
        python = [self._onyx.python, "-I", "-S"]
        is_shared = confinement.loopback and not confinement.network
        keeper = self._loopbacks.keeper(confinement.loopback) if is_shared else None
        start = [*python, tether.__file__, "" if launch.shared else str(os.getpid()), bwrap]
        hidden, early = _to_hide(launch, confinement), []
        if len(hidden) > _MOST_HIDDEN_BY_BWRAP:
            # Bubblewrap must still find the stand-ins, so it covers the folders around them itself.
            around = {f for path in confinement.stand_ins.values() if path for f in path.parents}
            early = [str(path) for path in hidden if path not in around]
            hidden = [path for path in hidden if path in around]
        if early or keeper:
            start = [*python, namespaces.__file__, str(keeper or ""), *early, "--", *start]
        # The logger gives up the right to gain privileges, which a set-uid bubblewrap needs.
        can_log = confinement.logs_writes and not os.stat(bwrap).st_mode & stat.S_ISUID
        if can_log and isinstance(log := self._onyx.find(WriteTracker), WriteLog):
            start = [*log.prefix(), *start]
        layout = self._layout(launch, confinement, hidden)
        words = options(evolve(layout, network=True) if keeper else layout)
        if launch.cwd:
            words += ["--chdir", str(real(launch.cwd))]
        return evolve(
            launch,
            argv=[*start, *words, "--", *launch.argv],
            env={tether.HELD_BACK + name: value for name, value in launch.env.items()},
        )

    def _check_it_works(self, bwrap: str) -> None:
        with self._probing:
            if self._complaint is None:
                self._complaint = self._run_probe()
        if self._complaint:
            raise OnyxError(
                f"{bwrap} cannot make a sandbox here ({self._complaint}). It needs bubblewrap 0.5,"
                " Linux 5.3 and user namespaces: allow them for bwrap in AppArmor, raise the sysctl"
                " user.max_user_namespaces, or start the container with the right to make them."
            )

    def _run_probe(self) -> str:
        strictest = Confinement(network=False, writable=())
        with self._onyx.spawn(self._probe, confine=strictest) as child:
            timer = threading.Timer(_PROBE_SECONDS, child.kill)
            timer.start()
            try:
                said = child.communicate()[1].decode(errors="replace").strip()
            finally:
                timer.cancel()
                timer.join()
        if child.returncode == 0:
            return ""
        return said.rpartition("\n")[2] or f"exit status {child.returncode}"

    def _layout(self, launch: Launch, confinement: Confinement, hidden: list[Path]) -> Layout:
        cwd = real(launch.cwd or Path())
        writable = confinement.writable
        return Layout(
            network=confinement.network,
            writable=writable and tuple(map(real, writable)),
            read_only=tuple(_to_freeze(confinement)),
            hidden_folders=tuple(path for path in hidden if path.is_dir()),
            hidden_files=tuple(path for path in hidden if not path.is_dir()),
            pinned=tuple(path for path in {*map(real, confinement.pinned)} if path.is_dir()),
            stand_ins=confinement.stand_ins,
            needed=(cwd, self._onyx.workspace.root, *_program(launch, cwd)),
            gpus=tuple(sorted(path for name in _GPUS for path in Path("/dev").glob(name))),
        )


def _find_bwrap(project: Path) -> str:
    """The system's, or else one on PATH that the project cannot have put there."""
    elsewhere = (
        folder
        for folder in os.get_exec_path()
        if os.path.isabs(folder)
        and not any(p.is_relative_to(project) for p in (Path(folder), real(Path(folder, "bwrap"))))
    )
    if found := shutil.which("bwrap", path=os.pathsep.join([*_SYSTEM_FOLDERS, *elsewhere])):
        return found
    raise OnyxError("Install bubblewrap, for example with `apt install bubblewrap`.")


def _program(launch: Launch, cwd: Path) -> tuple[Path, Path]:
    """Its folder and its real file. Bubblewrap would report a missing one as a plain exit 1."""
    name = launch.argv[0]
    search = os.pathsep.join(str(cwd / f) for f in os.get_exec_path({**os.environ, **launch.env}))
    if found := shutil.which(str(cwd / name) if os.sep in name else name, path=search):
        return real(Path(found).parent), real(Path(found))
    raise OnyxError(f"There is no program {name}.")


def _to_freeze(confinement: Confinement) -> list[Path]:
    """Not what is hidden, which is frozen anyway, and may be covered before bubblewrap starts."""
    hidden = set(map(real, confinement.hidden)) if confinement.read_only else set()
    return [
        path
        for path in outermost(confinement.read_only)
        if hidden.isdisjoint((path, *path.parents)) and not path.is_char_device()
    ]


def _shows(confinement: Confinement, path: Path) -> bool:
    """False for what a stand-in has covered already."""
    places = dict.fromkeys(confinement.writable or (), True)
    places |= {place: source == place for place, source in confinement.stand_ins.items()}
    return next((places[place] for place in (path, *path.parents) if place in places), True)


def _to_hide(launch: Launch, confinement: Confinement) -> list[Path]:
    """Only what exists: to mount over a missing path, bubblewrap would create it."""
    paths = list(confinement.hidden)
    if not confinement.network:
        paths += relays.resolvers()
    # Offline, Onyx's own programs keep the other sockets: a GPU's driver may need one.
    if not confinement.sockets or (launch.foreign and not confinement.network):
        paths += relays.open_sockets()
    paths = [path for path in map(real, paths) if _shows(confinement, path)]
    # A hidden name may be a link to /dev/null, which must go on working.
    present = [p for p in outermost(paths) if os.path.exists(p) and not p.is_char_device()]
    if len(present) > MOST_HIDDEN:
        raise OnyxError(
            f"{len(present):,} paths are too many to hide: the limit is {MOST_HIDDEN:,}."
            " Hide the folders that hold them instead."
        )
    return present
