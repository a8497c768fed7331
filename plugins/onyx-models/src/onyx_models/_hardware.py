"""What this machine offers the engine."""

import os
from importlib.util import find_spec
from pathlib import Path

import psutil

_GPU_BACKENDS = ("cuda", "metal", "hip", "vulkan", "sycl")


def cores() -> int:
    physical = psutil.cpu_count(logical=False) or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else physical
    return min(physical, allowed)


def native_libraries() -> list[Path]:
    """The engine's libraries, found without loading them."""
    spec = find_spec("llama_cpp")
    return sorted(Path(spec.origin).parent.glob("lib/*")) if spec and spec.origin else []


def suits_a_large_model() -> bool:
    """On a CPU alone, a 7B model is too slow to be a good default."""
    has_gpu = any(f"ggml-{gpu}" in lib.name for lib in native_libraries() for gpu in _GPU_BACKENDS)
    return has_gpu and psutil.virtual_memory().total >= 15 << 30
