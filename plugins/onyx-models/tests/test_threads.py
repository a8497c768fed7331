"""Threads beside other programs."""

import os
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_models._engine.threads import Load, partition, thread_count

linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has these controls")


@pytest.mark.parametrize(
    ("most", "cpus", "load", "threads"),
    [(2, 2, 0.3, 2), (2, 2, 0.6, 1), (8, 8, 1, 7), (8, 8, 8, 4), (8, 16, 3, 8), (1, 2, 2, 1)],
)
def test_a_busy_cpu_gets_no_thread_until_half_are_gone(most, cpus, load, threads):
    assert thread_count(most, cpus, load) == threads


@given(st.integers(1, 16), st.integers(1, 2), st.integers(1, 40))
def test_threads_share_a_core_only_if_there_are_too_few(count, width, threads):
    cores = [frozenset(range(n, count * width, count)) for n in range(count)]
    shares = partition(cores, threads)
    assert (len(shares), all(shares)) == (threads, True)
    assert set().union(*shares) == set(range(count * width))
    if threads <= count * width:
        assert sum(map(len, shares)) == count * width
    if threads <= count:
        assert all(any(core <= share for share in shares) for core in cores)


@linux
def test_another_programs_work_counts_as_load():
    cpus = os.sched_getaffinity(0)
    with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as build:
        try:
            load, deadline = Load(cpus), time.monotonic() + 30
            while thread_count(len(cpus) + 1, len(cpus) + 1, load.now()) > len(cpus):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            build.kill()


@linux
def test_the_engine_pins_its_own_threads_apart():
    code = (
        "import os; from onyx_models._engine import threads as t; cpus = os.sched_getaffinity(0);"
        "t.Load.now = lambda self: 0; t.Team(cpus).arrange(len(cpus));"
        "masks = [os.sched_getaffinity(int(n)) for n in os.listdir('/proc/self/task')];"
        "assert sorted(map(sorted, masks)) == [[cpu] for cpu in sorted(cpus)], masks"
    )
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    assert subprocess.run([sys.executable, "-c", code], env=env).returncode == 0
