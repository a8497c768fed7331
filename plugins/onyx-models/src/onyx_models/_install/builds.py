"""Which builds of the engine suit this machine, the best first."""

import ctypes
import os
import platform
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from attrs import frozen

from onyx_kernel import Launch, Onyx, OnyxError
from onyx_kernel.prerequisites import has_compiler
from onyx_models import _hardware

_CUDA_WHEELS = ((13, 2), (13, 0), (12, 5), (12, 4), (12, 3), (12, 2), (12, 1), (11, 8))


@frozen
class Build:
    backend: str
    """`CPU`, `Metal`, `CUDA`, `Vulkan`, or `custom` for the user's own `CMAKE_ARGS`."""
    wheels: str = ""
    """Its folder on the index of prebuilt wheels. Without one, it is compiled."""

    @property
    def needs_card(self) -> bool:
        return self.backend in ("CUDA", "Vulkan")


@frozen(kw_only=True)
class System:
    is_apple_silicon: bool = False
    lacks_avx2: bool = False
    has_card: bool = False
    """An NVIDIA or AMD graphics card was found."""
    cuda_driver: tuple[int, int] | None = None
    """The newest CUDA that NVIDIA's driver runs."""
    cuda_runtimes: tuple[int, ...] = ()
    """The major versions of cuBLAS that are here. The wheels do not bring it."""
    has_vulkan: bool = False
    tools: tuple[str, ...] = ()
    """Those present of `c++`, `nvcc` and `glslc`."""
    cmake_args: str = ""


def builds(system: System) -> list[Build]:
    """Any GPU build before any CPU build, and among those a download before a compile."""
    usual = Build("Metal" if system.is_apple_silicon else "CPU")
    wanted: list[Build] = []
    if system.is_apple_silicon:
        wanted += [Build("Metal", "metal"), Build("Metal", "cpu")]  # Both have Metal.
    if driver := system.cuda_driver:
        fitting = [v for v in _CUDA_WHEELS if v <= driver and v[0] in system.cuda_runtimes]
        wanted += [Build("CUDA", "cu{}{}".format(*version)) for version in fitting[:2]]
    if system.has_vulkan:
        wanted.append(Build("Vulkan", "vulkan"))
    if system.cuda_driver and "nvcc" in system.tools:
        wanted.append(Build("CUDA"))
    if system.has_card and system.has_vulkan and "glslc" in system.tools:
        wanted.append(Build("Vulkan"))
    wanted += [usual] if system.is_apple_silicon else [Build("CPU", "cpu"), usual]
    return [
        build
        for build in ([Build("custom")] if system.cmake_args else wanted)
        # Without AVX2 a wheel would load, and crash at the first token.
        if (not system.lacks_avx2 if build.wheels else "c++" in system.tools)
    ]


def this_system(onyx: Onyx) -> System:
    is_windows, driver = sys.platform == "win32", _cuda_driver(onyx)
    simd = np.show_config("dicts")["SIMD Extensions"]
    features = {*simd.get("baseline", ()), *simd.get("found", ())}
    cublas = "cublas64_{}.dll" if is_windows else "libcublas.so.{}"
    may_have_gpu = is_windows or driver or any(Path("/dev/dri").glob("renderD*"))
    return System(
        is_apple_silicon=(sys.platform, platform.machine()) == ("darwin", "arm64"),
        lacks_avx2=platform.machine().lower() in ("x86_64", "amd64")
        and not features & {"AVX2", "X86_V3"},
        has_card=bool(_hardware.machine(onyx).gpus),
        cuda_driver=driver,
        cuda_runtimes=tuple(n for n in (13, 12, 11) if driver and _has_library(cublas.format(n))),
        has_vulkan=bool(may_have_gpu)
        and _has_library("vulkan-1.dll" if is_windows else "libvulkan.so.1"),
        tools=(*["c++"] * has_compiler(), *filter(shutil.which, ("nvcc", "glslc"))),
        cmake_args=os.environ.get("CMAKE_ARGS", "").strip(),
    )


def _cuda_driver(onyx: Onyx) -> tuple[int, int] | None:
    if program := shutil.which("nvidia-smi"):
        with suppress(OnyxError):  # A driver that is broken or hangs means no GPU.
            said = onyx.run(Launch([program], "hardware", foreign=False), seconds=10).stdout
            if found := re.search(rb"CUDA (?:UMD )?Version: *(\d+)\.(\d+)", said):
                return int(found[1]), int(found[2])
    return None


def _has_library(name: str) -> bool:
    if sys.platform == "win32":  # ctypes does not search PATH there.
        return any(Path(folder, name).is_file() for folder in os.get_exec_path())
    with suppress(OSError):
        return bool(ctypes.CDLL(name))
    return False
