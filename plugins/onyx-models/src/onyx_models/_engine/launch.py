"""Starts the engine, and works out from the settings how it should load a model."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from onyx_kernel import Cancellation, Onyx, OnyxError, Turn
from onyx_kernel.channel import Channel
from onyx_models import _catalog, _hardware, _settings
from onyx_models._engine.messages import AUTO_LAYERS, Options
from onyx_models._store import fit, roles
from onyx_models._store.header import read_header
from onyx_models._store.integrity import check_model
from onyx_models._store.selection import named_model

_WORKER = f"{__package__}.worker"
_LEAST_PARKED_BYTES = 128 << 20
_NATIVE_VARIABLES = (
    "CUDA_VISIBLE",
    "HIP_VISIBLE",
    "ROCR_VISIBLE",
    "GGML_",
    "LLAMA_CPP",
    "OMP_",
    "GOMP_",
)
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "GGML_NO_BACKTRACE": "1",
    # Threads meet after every operation. One that waits for a thread which another program has
    # displaced must soon sleep, or it spins its own share of the processor away.
    "GOMP_SPINCOUNT": "10000",
}


def start_engine(onyx: Onyx, cancellation: Cancellation) -> Channel:
    choice = onyx.settings[_settings.ENGINE]
    shares = choice == "shared" or (choice == "auto" and onyx.owns_process)
    return (shares and shared_engine(onyx, cancellation)) or private_engine(onyx)


def shared_engine(onyx: Onyx, cancellation: Cancellation, *, keep: bool = False) -> Channel | None:
    version, env = _version(onyx), _environment()
    return Channel.share(onyx, _WORKER, "engine", cancellation, version=version, keep=keep, env=env)


def private_engine(onyx: Onyx) -> Channel:
    return Channel.spawn(onyx, _WORKER, "engine", "private", env=_environment())


def _environment() -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in _ENVIRONMENT.items()}


def _version(onyx: Onyx) -> str:
    """All that an engine takes from the client that starts it, and that the others must match.

    It goes by the files themselves, since a rebuild or a `git pull` changes no version number.
    """
    files = sorted([*Path(__file__).parent.rglob("*.py"), *_hardware.native_libraries()])
    stamps = [(found.st_size, found.st_mtime_ns) for found in map(os.lstat, files)]
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_NATIVE_VARIABLES))
    # In a container or a Flatpak, a model's path may name another file.
    mounts = os.readlink("/proc/self/ns/mnt") if os.path.islink("/proc/self/ns/mnt") else ""
    facts = Path(onyx.python).parent.resolve(), stamps, variables, mounts, _hardware.cores()
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def options_for(onyx: Onyx, path: Path, draft: Path | None = None, role: str = "chat") -> Options:
    layers, header = onyx.settings[_settings.GPU_LAYERS], read_header(path, check=False)
    known = _catalog.find(onyx, _catalog.name_of(path.name))
    cache = kv_cache_for(onyx, path, role)
    return Options(
        path=str(path),
        context_size=cache.window,
        quantised_cache=cache.quantised,
        threads=onyx.settings[_settings.THREADS] or _hardware.cores(),
        gpu_layers=layers if isinstance(layers, int) else AUTO_LAYERS,
        cpu_experts=0,
        footprint={
            "layers": [*header.layers],
            "experts": [*header.experts],
            "output": header.output_bytes,
            "cache": cache.bytes_for(header) + header.state_bytes,
        },
        flash_attention=onyx.settings[_settings.FLASH_ATTENTION],
        cache_folder=str(cache_folder(onyx)),
        cache_bytes=onyx.settings[_settings.PROMPT_CACHE] << 20,
        parked_bytes=_parked_bytes(sum(header.layers) + header.output_bytes),
        speculation=onyx.settings[_settings.SPECULATION],
        draft_path=str(draft or ""),
        draft_max=onyx.settings[_settings.DRAFT_MAX],
        sampling=dict(known.sampling) if known else {},
    )


def _parked_bytes(weights: int) -> int:
    """Half of the weights, so that any number of idle clients add at most half to the engine."""
    return min(max(weights // 2, _LEAST_PARKED_BYTES), _hardware.memory() // 8)


def cache_folder(onyx: Onyx) -> Path:
    return onyx.home / "prompt-cache"


def kv_cache_for(onyx: Onyx, path: Path, role: str) -> fit.KvCache:
    """It follows the machine's whole memory, not what is free, so it is the same at each start."""
    header, own = read_header(path, check=False), path.resolve()
    playing = {name: model.path.resolve() for name, model in roles.active(onyx).items()}
    if role == "chat":
        playing["chat"] = own
    taken = header.state_bytes
    for other in set(playing.values()) - {own}:
        with suppress(OnyxError):
            taken += fit.memory_needed(read_header(other, check=False), 0)
    kinds = {"f16": (False,), "q8_0": (True,)}.get(onyx.settings[_settings.KV_CACHE], (False, True))
    if onyx.settings[_settings.FLASH_ATTENTION] == "off" or not header.can_quantise_cache:
        kinds = (False,)
    machine = _hardware.usable_machine(onyx)
    return fit.kv_cache(
        header,
        evolve(machine, gpus=()) if onyx.settings[_settings.GPU_LAYERS] == 0 else machine,
        context_size=onyx.settings[_settings.CONTEXT_SIZE],
        longest=fit.LONGEST_WINDOW if playing.get("chat") == own else fit.USUAL_WINDOW,
        quantised=kinds,
        taken=taken,
    )


def draft_for(onyx: Onyx, turn: Turn) -> Path | None:
    """A draft model only saves time, so one that cannot be had is no reason to stop."""
    name = onyx.settings[_settings.DRAFT_MODEL].strip()
    if not (name and onyx.settings[_settings.SPECULATION] and onyx.settings[_settings.DRAFT_MAX]):
        return None
    try:
        check_model(onyx, turn, path := named_model(onyx, turn, name, _settings.DRAFT_MODEL.key))
    except OnyxError as error:
        turn.cancellation.check()
        turn.host.notify(f"The draft model is not used. {error}")
        return None
    return path
