"""What this machine offers the engine."""

import math
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
from attrs import frozen

from onyx_kernel import Launch, Onyx

_ROOT = Path("/")
_AMD = "0x1002"
_SMALLEST_USEFUL_CARD = 2 << 30  # Below this it is the graphics part of a processor.
_APPLE_GPU_SHARE = 0.67
_BACKENDS = {"NVIDIA": ("cuda", "vulkan"), "AMD": ("hip", "vulkan"), "Apple": ("metal",)}


@frozen
class Gpu:
    maker: str
    name: str
    memory: int
    usable: bool
    """Whether the engine was built for it."""

    @property
    def build_command(self) -> str:
        flag = f"-DGGML_{_BACKENDS[self.maker][0].upper()}=on"
        return f'CMAKE_ARGS="{flag}" onyx plugins install --reinstall onyx-models'


@frozen
class Machine:
    memory: int
    cores: int
    gpus: tuple[Gpu, ...] = ()

    @property
    def gpu_memory(self) -> int:
        return sum(gpu.memory for gpu in self.gpus if gpu.usable)

    @property
    def all_memory(self) -> int:
        """An Apple GPU has no memory of its own."""
        return self.memory + sum(g.memory for g in self.gpus if g.usable and g.maker != "Apple")


def machine(onyx: Onyx) -> Machine:
    built = " ".join(library.name for library in native_libraries())
    gpus = (
        Gpu(maker, name, size, any(f"ggml-{backend}" in built for backend in _BACKENDS[maker]))
        for maker, name, size in (*_nvidia(onyx), *_amd(), *_apple())
    )
    return Machine(memory(), cores(), tuple(gpus))


def usable_machine(onyx: Onyx) -> Machine:
    """As `machine`, without the search for GPUs that this engine could not use."""
    backends = {f"ggml-{backend}" for some in _BACKENDS.values() for backend in some}
    has_backend = any(name in library.name for library in native_libraries() for name in backends)
    return machine(onyx) if has_backend else Machine(memory(), cores())


def memory() -> int:
    limits = _limits("memory.max", "memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *(int(n) for n in limits if n.isdecimal())])


def cores() -> int:
    physical = psutil.cpu_count(logical=False) or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else physical
    shares = [
        *(limit.split() for limit in _limits("cpu.max")),
        *zip(_limits("cpu/cpu.cfs_quota_us"), _limits("cpu/cpu.cfs_period_us"), strict=False),
    ]
    quotas = (math.ceil(int(quota) / int(period)) for quota, period in shares if quota.isdecimal())
    return min(physical, allowed, *quotas)


def native_libraries() -> list[Path]:
    """The engine's libraries, found without loading them."""
    spec = find_spec("llama_cpp")
    return sorted(Path(spec.origin).parent.glob("lib/*")) if spec and spec.origin else []


def _limits(*names: str) -> Iterator[str]:
    """A control group's file, as `FILE` or `CONTROLLER/FILE`, in our group and all above it."""
    lines = [line.split(":", 2) for line in _text(_ROOT / "proc/self/cgroup").splitlines()]
    groups = {controller: Path(path) for _, all_, path in lines for controller in all_.split(",")}
    for controller, _, name in (name.rpartition("/") for name in names):
        group = groups.get(controller, Path("/"))
        for folder in (group, *group.parents):
            if limit := _text(_ROOT.joinpath("sys/fs/cgroup", controller, *folder.parts[1:], name)):
                yield limit


def _nvidia(onyx: Onyx) -> Iterator[tuple[str, str, int]]:
    if not (program := shutil.which("nvidia-smi")):
        return
    query = [program, "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
    with suppress(Exception):  # A driver that is broken or hangs means no GPU.
        said = onyx.run(Launch(query, "hardware", foreign=False), seconds=10).stdout
        for line in said.decode(errors="replace").splitlines():
            name, _, mebibytes = line.rpartition(", ")
            if mebibytes.isdecimal():
                yield "NVIDIA", name, int(mebibytes) << 20


def _amd() -> Iterator[tuple[str, str, int]]:
    for card in sorted(_ROOT.glob("sys/class/drm/card[0-9]/device")):
        size = int(_text(card / "mem_info_vram_total") or 0)
        if _text(card / "vendor") == _AMD and size > _SMALLEST_USEFUL_CARD:
            yield "AMD", _text(card / "product_name") or "AMD GPU", size


def _apple() -> Iterator[tuple[str, str, int]]:
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        yield "Apple", "Apple silicon", int(memory() * _APPLE_GPU_SHARE)


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
