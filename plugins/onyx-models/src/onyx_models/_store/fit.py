"""Which models a machine can hold, with how long a window, and which suit it. Pure."""

from typing import NamedTuple, Protocol

from onyx_models import _catalog
from onyx_models._catalog import CatalogModel
from onyx_models._hardware import Machine

LONGEST_WINDOW, USUAL_WINDOW, _SHORTEST_WINDOW = 32_768, 8192, 4096
_WORKING_BYTES = 400_000_000
_USABLE_SHARE = 0.85  # The system and an editor need the rest.
_QUANTISED_SHARE = 34 / 64
# In main memory a cache is copied when it grows, and when a long prompt is read.
_COPIES = 3


class Sized(Protocol):
    @property
    def size(self) -> int: ...
    @property
    def context(self) -> int: ...
    @property
    def bytes_per_token(self) -> int: ...


class KvCache(NamedTuple):
    window: int
    quantised: bool = False

    def bytes_for(self, model: Sized) -> int:
        share = _QUANTISED_SHARE if self.quantised else 1
        return round(model.bytes_per_token * self.window * share)


def memory_needed(model: Sized, context_size: int) -> int:
    """The weights, the context and the engine's working space. A size of 0 means the usual."""
    window = min(context_size or USUAL_WINDOW, model.context)
    return model.size + KvCache(window).bytes_for(model) + _WORKING_BYTES


def kv_cache(
    model: Sized,
    machine: Machine,
    *,
    context_size: int = 0,
    longest: int = LONGEST_WINDOW,
    quantised: tuple[bool, ...] = (False, True),
    taken: int = 0,
) -> KvCache:
    """The longest window that there is room for, beside `taken` bytes, at 16 bits if they fit.

    Keeping the whole model on the GPU is worth more than any window past the usual one.
    """
    first = min(context_size or longest, model.context or longest)
    shorter = (LONGEST_WINDOW // 2, USUAL_WINDOW, _SHORTEST_WINDOW)
    windows = [first, *(window for window in shorter if window < first and not context_size)]
    choices = [KvCache(window, kind) for window in windows for kind in quantised]
    used = model.size + _WORKING_BYTES + taken
    on_gpu = machine.gpu_memory * _USABLE_SHARE - used
    anywhere = (machine.all_memory * _USABLE_SHARE - used) / _COPIES
    for room, shortest in ((on_gpu, min(first, USUAL_WINDOW)), (anywhere, 0)):
        for choice in choices:
            if choice.window >= shortest and choice.bytes_for(model) <= room:
                return choice
    return choices[-1]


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
        f" {min(context_size or USUAL_WINDOW, model.context):,} tokens of context, and this machine"
        f" can spare {amount(machine.all_memory * _USABLE_SHARE)}. It may fail to load, or crawl."
        " Choose a smaller model, or lower onyxcode.ai.contextSize."
    )


def recommended(machine: Machine, context_size: int) -> list[CatalogModel]:
    """A chat model, then one for each other role that fits beside it.

    Without a GPU only the small ones are quick enough to advise.
    """

    def fit(memory: int, *models: CatalogModel) -> bool:
        return fits(sum(memory_needed(model, context_size) for model in models), memory)

    base, smallest = _catalog.SMALL_COMPLETION, _catalog.SMALL_DEFAULT
    on_gpu = fit(machine.gpu_memory, smallest, base)
    memory = machine.gpu_memory if on_gpu else machine.all_memory
    larger = (_catalog.LARGE_DEFAULT, _catalog.MEDIUM_DEFAULT) if on_gpu else ()
    usual = smallest if fit(memory, smallest) else _catalog.STARTER
    chosen = [next((model for model in larger if fit(memory, model, base)), usual)]
    for large, small in (
        (_catalog.LARGE_COMPLETION, base),
        (_catalog.LARGE_NEXT_EDIT, _catalog.SMALL_NEXT_EDIT),
    ):
        ranked = (large, small) if on_gpu else (small,)
        chosen += [model for model in ranked if fit(memory, *chosen, model)][:1]
    return chosen


def strongest(machine: Machine, context_size: int) -> CatalogModel | None:
    """A chat model for one who would wait longer. A sparse one is usable in main memory too."""
    ranked = (
        (_catalog.BEST_DENSE, machine.gpu_memory),
        (_catalog.BEST_SPARSE, machine.all_memory),
        (_catalog.LARGE_DEFAULT, machine.gpu_memory),
        (_catalog.MEDIUM_DEFAULT, machine.all_memory // 2),
    )
    model = next((m for m, room in ranked if fits(memory_needed(m, context_size), room)), None)
    return None if model in recommended(machine, context_size) else model


def summary(machine: Machine) -> str:
    gpus = ", ".join(f"{gpu.name} ({amount(gpu.memory)})" for gpu in machine.gpus) or "no GPU"
    cores = f"{machine.cores} core{'s' * (machine.cores != 1)}"
    line = f"This machine: {amount(machine.memory)} of memory, {cores}, {gpus}."
    return f"{line}\n{idle_gpu_advice(machine)}".rstrip()


def idle_gpu_advice(machine: Machine) -> str:
    if not machine.gpus or machine.gpu_memory:
        return ""
    gpu = machine.gpus[0]
    return (
        f"The engine was built without support for your {gpu.name}, so models run on the"
        " processor. `onyx plugins install --reinstall onyx-models` looks for a build that fits."
        f" To compile one with your GPU's toolkit:\n  {gpu.build_command}"
    )


def amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
