"""Which models a machine can hold, and which suit it. Pure."""

from typing import Protocol

from onyx_models._hardware import Machine
from onyx_models._store import catalog
from onyx_models._store.catalog import CatalogModel

_WORKING_BYTES = 400_000_000
_USABLE_SHARE = 0.85  # The system and an editor need the rest.


class Sized(Protocol):
    @property
    def size(self) -> int: ...
    @property
    def context(self) -> int: ...
    @property
    def bytes_per_token(self) -> int: ...


def memory_needed(model: Sized, context_size: int) -> int:
    """The weights, the context and the engine's working space together."""
    return model.size + model.bytes_per_token * min(context_size, model.context) + _WORKING_BYTES


def typical_bytes_per_token(size: int) -> int:
    """For a model whose shape is not known before it is downloaded."""
    return size // 40_000


def fits(needed: int, memory: int) -> bool:
    return needed <= memory * _USABLE_SHARE


def misfit(name: str, model: Sized, machine: Machine, context_size: int) -> str:
    """A warning, or nothing if it fits."""
    if fits(needed := memory_needed(model, context_size), machine.all_memory):
        return ""
    return (
        f"{name} needs about {amount(needed)} of memory for its weights and"
        f" {min(context_size, model.context):,} tokens of context, and this machine can spare"
        f" {amount(machine.all_memory * _USABLE_SHARE)}. It may fail to load, or crawl."
        " Choose a smaller model, or lower onyxcode.ai.contextSize."
    )


def recommended(machine: Machine, context_size: int) -> list[CatalogModel]:
    """The default for chat comes first. On a processor alone, a 7B model is too slow to advise."""

    def first(*ranked: tuple[CatalogModel, float]) -> list[CatalogModel]:
        return [m for m, memory in ranked if fits(memory_needed(m, context_size), int(memory))][:1]

    gpu, anywhere = machine.gpu_memory, machine.all_memory
    chat = first((catalog.LARGE_DEFAULT, gpu), (catalog.SMALL_DEFAULT, anywhere))
    # The other roles' models are loaded beside the chat model.
    gpu_share, share = gpu / 2, anywhere / 2
    return [
        *(chat or [catalog.STARTER]),
        *first((catalog.BEST, gpu)),
        *first((catalog.LARGE_COMPLETION, gpu_share), (catalog.SMALL_COMPLETION, share)),
        *first((catalog.LARGE_NEXT_EDIT, gpu_share), (catalog.SMALL_NEXT_EDIT, share)),
    ]


def summary(machine: Machine) -> str:
    gpus = ", ".join(f"{gpu.name} ({amount(gpu.memory)})" for gpu in machine.gpus) or "no GPU"
    cores = f"{machine.cores} core{'s' * (machine.cores != 1)}"
    line = f"This machine: {amount(machine.memory)} of memory, {cores}, {gpus}."
    return f"{line}\n{idle_gpu_advice(machine)}".rstrip()


def idle_gpu_advice(machine: Machine) -> str:
    if not machine.gpus or machine.gpu_memory:
        return ""
    gpu = machine.gpus[0]
    flag = gpu.build_command.split()[0]
    return (
        f"The engine was built without support for your {gpu.name}, so models run on the"
        f" processor. To build it again:\n  {gpu.build_command}\nOr, in a checkout:\n"
        f"  rm -r .venv && .tools/uv/bin/uv cache clean llama-cpp-python && {flag} ./run onyx setup"
    )


def amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
