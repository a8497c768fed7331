"""The last step of `onyx plugins install onyx-models`: tries each build until one loads."""

import shlex
import tempfile
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement

from onyx_kernel import Launch, Onyx, OnyxError, Refused, installer
from onyx_kernel.prerequisites import how_to_install
from onyx_models import _hardware
from onyx_models._install import wheels
from onyx_models._install.builds import Build, System, builds, this_system
from onyx_models._store.fit import idle_gpu_advice

_PROBE = """
import ctypes, llama_cpp
from llama_cpp._ggml import libggml
llama_cpp.llama_backend_init()
find = libggml.ggml_backend_dev_by_type
find.restype = ctypes.c_void_p
print("GPU" if find(1) or find(2) else "CPU")  # A card, or one that shares the processor's memory.
"""
_PROBE_SECONDS = 180


def install(onyx: Onyx, requirement: str, *, reinstall: bool = False) -> None:
    needed = Requirement(requirement)
    if not reinstall and _installed_version(needed) in needed.specifier:
        with suppress(OnyxError):
            _finish(onyx, needed)
            return
    system, use_wheels = this_system(onyx), bool(wheels.index())
    for build in builds(system):
        if build.wheels and not use_wheels:
            continue
        try:
            _try(onyx, build, needed, system, reinstall=reinstall)
        except OnyxError as error:
            use_wheels &= not isinstance(error, wheels.Unreachable | Refused)
            kind = "prebuilt" if build.wheels else "compiled"
            onyx.host.notify(f"No {kind} {build.backend} engine: {error}")
        else:
            onyx.host.notify(f"The {build.backend} engine is installed, and loads.")
            if advice := idle_gpu_advice(_hardware.machine(onyx)):
                onyx.host.notify(advice)
            return
    remedy = "Fix the error above."
    if "c++" not in system.tools:
        remedy = f"It needs a C++ compiler here. {how_to_install('compiler')}"
    raise OnyxError(
        f"The local engine could not be installed. {remedy} Then run"
        " `onyx plugins install onyx-models`. Ollama and other servers work without it."
    )


def _try(onyx: Onyx, build: Build, needed: Requirement, system: System, *, reinstall: bool) -> None:
    replaces = _installed_version(needed) != "0"
    options = ["--no-deps", "--force-reinstall"] if replaces else ["--no-deps"]
    if build.wheels:
        with tempfile.TemporaryDirectory() as folder:
            wheel = wheels.download(onyx, build.wheels, needed, Path(folder))
            installer.install(onyx, *options, str(wheel))
    else:
        onyx.host.notify(f"Compiling the {build.backend} engine. That takes a few minutes, once.")
        lean = Path(__file__).with_name("engine-only.cmake").as_posix()
        flags = ["-DLLAVA_BUILD=OFF", f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={lean}"]
        if build.needs_card:
            flags.append(f"-DGGML_{build.backend.upper()}=on")
        if reinstall or replaces or build.needs_card or system.cmake_args:
            options.append("--no-cache-dir")  # The cache does not tell one build from another.
        env = {"CMAKE_ARGS": f"{shlex.join(flags)} {system.cmake_args}"}
        installer.install(onyx, *options, str(needed), env=env)
    try:
        if not _finish(onyx, needed) and build.needs_card:
            raise OnyxError("It finds no graphics card.")
    except OnyxError:
        installer.uninstall(onyx, needed.name)
        raise


def _finish(onyx: Onyx, needed: Requirement) -> bool:
    """Add the engine's own requirements, and load it. Returns whether it finds a GPU."""
    installer.install(onyx, str(needed))
    launch = Launch([onyx.python, "-P", "-c", _PROBE], "engine", foreign=False)
    ended = onyx.run(launch, seconds=_PROBE_SECONDS)  # In a child, since a bad build can crash.
    if ended.status:
        cause = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OnyxError(f"It does not load: {cause or f'exit status {ended.status}'}")
    return ended.stdout.strip().endswith(b"GPU")


def _installed_version(needed: Requirement) -> str:
    return next((found.version for found in distributions(name=needed.name)), "0")
