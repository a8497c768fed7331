"""How many threads compute each batch, and on which CPUs. Only Linux tells enough to choose.

The threads meet after every operation. So one that shares its core with a build slows all the
others to its pace, and two on one core are far slower than one.
"""

import ctypes
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llama_cpp as llama
from llama_cpp._ctypes_extensions import load_shared_library

_SAMPLE_SECONDS = 0.2
_BUSY_SHARE = 0.45
"""A program that uses this much of a CPU costs more than one thread there would add."""
_USERS_CHOICE = ("OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY")


def thread_count(most: int, cpus: int, load: float) -> int:
    """One for each CPU that other programs leave. On a full machine, the engine takes half."""
    return min(most, max(cpus - int(load + 1 - _BUSY_SHARE), most // 2, 1))


def partition(cores: Sequence[frozenset[int]], threads: int) -> list[set[int]]:
    """Each thread's CPUs. No two threads can meet, and each can move within its share."""
    cpus = sorted(cpu for core in cores for cpu in core)
    if threads > len(cpus):
        return [set(cpus)] * threads
    units = cores if threads <= len(cores) else [frozenset([cpu]) for cpu in cpus]
    return [{cpu for unit in units[n::threads] for cpu in unit} for n in range(threads)]


def use_threads(context: Any, most: int) -> None:
    """Call it before each batch, from the thread that computes."""
    count = team.arrange(most) if (team := _team()) else most
    llama.llama_set_n_threads(context, count, count)


class Load:
    """How many of `cpus` other programs keep busy."""

    def __init__(self, cpus: set[int]) -> None:
        self._names = {f"cpu{cpu}" for cpu in cpus}
        self._sampled_at, self._seconds = time.monotonic(), self._others_seconds()
        self._recent = 0.0

    def now(self) -> float:
        if (elapsed := time.monotonic() - self._sampled_at) >= _SAMPLE_SECONDS:
            before, self._seconds = self._seconds, self._others_seconds()
            self._sampled_at += elapsed
            self._recent = max(self._seconds - before, 0) / elapsed
        if self._recent >= _BUSY_SHARE:
            # What was busy may have finished, as a client has once it waits for its answer.
            running = int(Path("/proc/loadavg").read_text("ascii").split()[3].partition("/")[0])
            self._recent = min(self._recent, max(running - 1, 0))
        return self._recent

    def _others_seconds(self) -> float:
        rows = map(str.split, Path("/proc/stat").read_text("ascii").splitlines())
        ticks = sum(int(n) for name, *times in rows if name in self._names for n in times[:3])
        return ticks / os.sysconf("SC_CLK_TCK") - time.process_time()


class Team:
    """The OpenMP threads that ggml computes with."""

    def __init__(self, cpus: set[int]) -> None:
        self._cpus, self._load = cpus, Load(cpus)
        self._cores = sorted({_core_of(cpu) & cpus for cpu in cpus}, key=min)
        ggml = load_shared_library("ggml-cpu", Path(llama.__file__).with_name("lib"))
        self._parallel, self._number = ggml.GOMP_parallel, ggml.omp_get_thread_num
        self._count = 0

    def arrange(self, most: int) -> int:
        count = thread_count(most, len(self._cpus), self._load.now())
        if count != self._count:
            self._count, shares = count, partition(self._cores, count)

            def settle(_: object) -> None:
                with suppress(OSError):  # The CPU has been taken away since.
                    os.sched_setaffinity(0, shares[self._number()])

            # OpenMP keeps these threads for every later region of the same size.
            self._parallel(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(settle), None, count, 0)
        return count


@cache
def _team() -> Team | None:
    if sys.platform == "linux" and os.environ.keys().isdisjoint(_USERS_CHOICE):
        with suppress(OSError, AttributeError):  # There is no /proc or /sys, or no OpenMP.
            return Team(os.sched_getaffinity(0))
    return None


def _core_of(cpu: int) -> frozenset[int]:
    mask = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings").read_text("ascii")
    bits = int(mask.replace(",", ""), 16)
    return frozenset(n for n in range(bits.bit_length()) if bits >> n & 1)
