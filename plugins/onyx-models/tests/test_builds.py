"""Which build of the engine is chosen, and how a prebuilt one is found."""

import httpx2
import pytest
from packaging.requirements import Requirement

from onyx_kernel import OnyxError, installer
from onyx_models._install import builds as choosing
from onyx_models._install import engine, wheels
from onyx_models._install.builds import System, builds

NEEDED = Requirement("llama-cpp-python==1.2")
NVIDIA = {"has_card": True, "cuda_driver": (12, 4)}


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ({}, "cpu"),
        ({"tools": ("c++",)}, "cpu CPU"),
        ({"lacks_avx2": True}, ""),
        ({"lacks_avx2": True, "tools": ("c++",)}, "CPU"),
        ({"is_apple_silicon": True, "tools": ("c++",)}, "metal cpu Metal"),
        ({**NVIDIA, "cuda_runtimes": (12,)}, "cu124 cu123 cpu"),
        ({**NVIDIA, "cuda_runtimes": (13,), "has_vulkan": True}, "vulkan cpu"),
        ({**NVIDIA, "tools": ("c++", "nvcc")}, "CUDA cpu CPU"),
        (
            {"has_card": True, "has_vulkan": True, "tools": ("c++", "glslc")},
            "vulkan Vulkan cpu CPU",
        ),
        (
            {**NVIDIA, "has_vulkan": True, "tools": ("c++",), "cmake_args": "-DGGML_HIP=on"},
            "custom",
        ),
    ],
)
def test_a_gpu_comes_before_the_cpu_and_a_wheel_before_a_compile(system, expected):
    """A wheel is named by its folder, and a compile by its backend."""
    assert [b.wheels or b.backend for b in builds(System(**system))] == expected.split()


def test_a_card_gets_its_wheel_and_one_that_finds_no_gpu_gives_way(scratch, monkeypatch):
    scratch.write(
        {"bin/nvidia-smi": "#!/bin/sh\necho '| Driver Version: 550  CUDA Version: 12.4 |'"}
    )
    (scratch.root / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(scratch.root / "bin"))
    monkeypatch.setenv("ONYX_ENGINE_INDEX", "http://localhost/whl")
    monkeypatch.delenv("CMAKE_ARGS", raising=False)
    monkeypatch.setattr(choosing, "_has_library", {"libcublas.so.12"}.__contains__)
    steps = []
    monkeypatch.setattr(wheels, "download", lambda onyx, variant, *_: variant)
    monkeypatch.setattr(installer, "install", lambda onyx, *words: steps.append(words[-1]))
    monkeypatch.setattr(installer, "uninstall", lambda *_: steps.append("removed"))
    monkeypatch.setattr(engine, "_finish", lambda *_: steps[-1] == "cu123")
    engine.install(scratch.open(), str(NEEDED))
    assert steps == ["cu124", "removed", "cu123"]
    assert scratch.host.notices[-1] == "The CUDA engine is installed, and loads."


def test_only_a_wheel_of_this_name_version_and_platform_is_taken():
    names = [
        "llama_cpp_python-1.3-py3-none-any.whl",
        "llama_cpp_python-1.2-py3-none-plan9_mips.whl",
        "other-1.2-py3-none-any.whl",
        "llama_cpp_python-1.2.tar.gz",
        "../a/llama_cpp_python-1.2-py3-none-any.whl?a=1&amp;b=2",
    ]
    links = [f'<a href="{name}">x</a>' for name in names]
    assert wheels.best_link("".join(links[:-1]), NEEDED) is None
    assert wheels.best_link("".join(links), NEEDED) == names[-1].replace("&amp;", "&")


def serve(onyx, monkeypatch, answer):
    monkeypatch.setenv("ONYX_ENGINE_INDEX", "http://localhost/whl")
    monkeypatch.setattr(
        onyx, "http", lambda _: httpx2.Client(transport=httpx2.MockTransport(answer))
    )
    return onyx


def test_a_wheel_with_the_wrong_hash_is_refused(scratch, monkeypatch, tmp_path):
    page = '<a href="llama_cpp_python-1.2-py3-none-any.whl#sha256=00">x</a>'
    onyx = serve(scratch.open(), monkeypatch, lambda _: httpx2.Response(200, text=page))
    with pytest.raises(OnyxError, match="SHA-256"):
        wheels.download(onyx, "cpu", NEEDED, tmp_path)


def test_an_index_that_does_not_answer_is_told_from_one_with_no_wheel(
    scratch, monkeypatch, tmp_path
):
    def silence(request):
        assert request.extensions["timeout"]["connect"] < 5
        raise httpx2.ConnectTimeout("")

    with pytest.raises(wheels.Unreachable):
        wheels.download(serve(scratch.open(), monkeypatch, silence), "cpu", NEEDED, tmp_path)
