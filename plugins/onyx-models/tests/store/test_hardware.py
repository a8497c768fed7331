import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_models import _catalog, _hardware
from onyx_models._hardware import Gpu, Machine
from onyx_models._store import fit

GB = 10**9


@pytest.fixture
def system(scratch, monkeypatch):
    monkeypatch.setattr(_hardware, "_ROOT", scratch.root)
    return scratch.write


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/app\n",
            "sys/fs/cgroup/pod/memory.max": "1000000000\n",
            "sys/fs/cgroup/pod/app/memory.max": "max\n",
            "sys/fs/cgroup/pod/cpu.max": "max 100000\n",
            "sys/fs/cgroup/pod/app/cpu.max": "50000 100000\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/1\n1:cpu,cpuacct:/docker/1\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000000000\n",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
        },
    ],
)
def test_a_containers_limits_count(system, files):
    system(files)
    assert (_hardware.memory(), _hardware.cores()) == (GB, 1)


def test_a_gpu_that_the_engine_was_built_without_comes_with_the_fix(scratch, system, monkeypatch):
    system(
        {
            "bin/nvidia-smi": "#!/bin/sh\necho 'NVIDIA GeForce RTX 4090, 24564'\n",
            "sys/class/drm/card1/device/vendor": "0x1002\n",
            "sys/class/drm/card1/device/mem_info_vram_total": f"{16 * GB}\n",
        }
    )
    (scratch.root / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{scratch.root / 'bin'}{os.pathsep}{os.defpath}")
    monkeypatch.setattr(_hardware, "native_libraries", lambda: [Path("libggml-cpu.so")])
    shown = scratch.run("models", "browse").stdout
    assert "RTX 4090 (25.8 GB), AMD GPU (16.0 GB)" in shown
    assert 'CMAKE_ARGS="-DGGML_CUDA=on" onyx plugins install --reinstall onyx-models' in shown
    monkeypatch.setattr(_hardware, "native_libraries", lambda: [Path("libggml-cuda.so")])
    assert _hardware.machine(scratch.open()).gpu_memory == 24564 << 20
    assert "CMAKE_ARGS" not in scratch.run("models", "browse").stdout


@pytest.mark.parametrize(
    ("memory", "gpu", "usable", "context_size", "default"),
    [
        (64, 0, True, 8192, _catalog.SMALL_DEFAULT),
        (1.5, 0, True, 8192, _catalog.STARTER),
        (16, 8, True, 0, _catalog.MEDIUM_DEFAULT),
        (16, 12, True, 0, _catalog.LARGE_DEFAULT),
        (16, 8, True, 32_768, _catalog.SMALL_DEFAULT),
        (16, 8, False, 8192, _catalog.SMALL_DEFAULT),
    ],
)
def test_the_default_allows_for_weights_and_context(memory, gpu, usable, context_size, default):
    machine = Machine(int(memory * GB), 8, (Gpu("NVIDIA", "card", gpu * GB, usable),))
    assert fit.recommended(machine, context_size)[0] == default


@given(st.integers(2, 256), st.integers(0, 96), st.sampled_from(["NVIDIA", "Apple"]))
def test_what_is_recommended_fits_and_may_be_used_commercially(memory, gpu, maker):
    machine = Machine(memory * GB, 8, (Gpu(maker, "card", min(gpu, memory) * GB, True),))
    for model in fit.recommended(machine, 8192):
        assert model.commercial
        assert not fit.misfit(model.name, model, machine, 8192)


@given(st.integers(6, 96))
def test_the_models_that_are_recommended_for_a_card_fit_on_it_together(gpu):
    advised = fit.recommended(Machine(64 * GB, 8, (Gpu("NVIDIA", "card", gpu * GB, True),)), 0)
    assert [model.role for model in advised[:2]] == ["chat", "completion"]
    assert sum(fit.memory_needed(model, 0) for model in advised) < gpu * GB


def test_the_catalog_has_every_role_and_marks_narrow_licences(scratch, models):
    rows = models("browse")
    assert {row["role"] for row in rows if row["recommended"]} == {"chat", "completion", "nextEdit"}
    narrow = [row["name"] for row in rows if not row["commercial"]]
    assert narrow == ["qwen2.5-coder-3b-instruct", "qwen2.5-coder-3b-base", "codestral-22b"]
    onyx = scratch.open()
    assert all(_catalog.find(onyx, model.name) is model for model in _catalog.CATALOG)
